"""The console says what happened, and does what was confirmed."""

from playwright.sync_api import expect

import bulkjobs
from bulkjobs.application.remote.receipts import record_events
from bulkjobs.domain.jobs.answers import Answer
from bulkjobs.domain.remote.messages import Receipt
from tests.integration.console.district import MACS, NORTH, downloaded, press, rows


def test_devices_that_moved_out_of_sight_spoil_the_success(open_as, district):
    job = district.tech.submit(bulkjobs.SetLocation("Gym"), NORTH[:10])
    district.lead.move_devices(NORTH[:4], "South")
    district.app.run_until_idle()
    page = open_as("tech", f"/jobs/{job.id}")
    summary = page.locator("#summary.warn")
    expect(summary).to_contain_text("6 of 10 devices succeeded (60%)")
    expect(summary).to_contain_text("Ask someone who can see them")
    expect(summary.locator(".bar .succeeded")).to_have_attribute("width", "60.0%")
    expect(rows(page, "result").first).to_contain_text(
        "Laptop N005 T-N005 Gym North", use_inner_text=True
    )
    page.goto(f"{district.url}/jobs")
    expect(page.locator(".badge.warn")).to_have_text("Completed with 4 out of sight")
    expect(page.locator(".progress")).to_have_text("6 of 10")


def test_a_cancel_that_came_too_late_is_shown_and_the_job_is_not_green(open_as, district, settle):
    district.enrol_macs()
    job = district.lead.submit(bulkjobs.Erase(), MACS[:3], expect=3)
    page = open_as("lead", f"/jobs/{job.id}/cancel")
    settle()
    press(page, "Cancel 3 devices")
    summary = page.locator("#summary.warn")
    expect(summary).to_contain_text("Completed despite the cancel")
    expect(summary).to_contain_text("lead asked to cancel it")
    expect(summary).to_contain_text("It was too late to stop any")


def test_a_lapsed_approval_is_shown(open_as, district, clock):
    district.enrol_macs()
    district.admin.configure(limits={"erase_approval_above": 1})
    job = district.lead.submit(bulkjobs.Erase(), MACS[:2], expect=2)
    clock.advance(days=4)
    district.app.run_until_idle()
    page = open_as("lead", f"/jobs/{job.id}")
    expect(page.locator("#summary")).to_contain_text("The request for approval lapsed")


def test_a_retry_leaves_the_devices_that_failed_while_its_page_was_open(open_as, district, settle):
    district.enrol_macs(*["error"] * 4)
    erase = bulkjobs.Erase(queue_offline=True)
    job = district.lead.submit(erase, MACS[:4], expect=4, waves=[1], stop_at=50)
    settle()
    page = open_as("lead", f"/jobs/{job.id}/retry")
    district.lead.resume(job.id)
    settle()
    page.get_by_label("Type the number of devices").fill("1")
    press(page, "Retry 1 device")
    expect(page.locator("#news")).to_contain_text("released 1 device. It left 3 alone")
    district.lead.resume(job.id)
    settle()
    assert [len(district.fleet.devices[each].received) for each in MACS[:4]] == [2, 1, 1, 1]


def test_unanswered_commands_are_filtered_exported_and_settled(open_as, district, settle):
    district.enrol_macs("not_now", "offline", "error")
    job = district.lead.submit(bulkjobs.Lock(), MACS[:5])
    settle()
    page = open_as("lead", f"/jobs/{job.id}")
    press(page, "3 Not succeeded")
    expect(page.locator(".tile[aria-current]")).to_contain_text("Not succeeded")
    expect(rows(page, "result")).to_contain_text(MACS[:3])
    assert len(downloaded(page, "Export 3 devices").splitlines()) == 4
    press(page, "Resolve 2 unanswered")
    page.get_by_label("MAC02").check()
    page.get_by_label("It ran").check()
    page.get_by_label("How you know").fill("It asks for a PIN")
    press(page, "Record it")
    expect(page.get_by_role("link", name="2 Not succeeded")).to_be_visible()

    district.admin.add_user("head", grant=["device.command", "device.lock"], all_campuses=True)
    open_as("head", "/devices/MAC01")
    expect(rows(page, "Open commands")).to_contain_text(["still holds the command"])
    press(page, "Resolve lock")
    page.get_by_label("It did not run").check()
    page.get_by_label("How you know").fill("It is in use")
    press(page, "Record it")
    expect(rows(page, "History").first).to_contain_text("It is in use")
    press(page, "Reveal PIN")
    expect(page.get_by_text("the device may have this PIN")).to_be_visible()


def test_a_command_that_ran_out_of_order_is_shown_on_both_jobs_and_the_device(
    open_as, district, settle
):
    district.enrol_macs()
    ipad = bulkjobs.SimulatedDevice("IPAD", "IPAD", "North", platform=bulkjobs.Platform.IOS)
    district.fleet.add(ipad)
    district.admin.sync_connector("mdm")
    ipad.mood, jobs = bulkjobs.Mood.NOT_NOW, []
    for operation in (bulkjobs.DisableLostMode(), bulkjobs.EnableLostMode("Call us")):
        jobs.append(district.lead.submit(operation, ["IPAD"]))
        settle()
    for order in reversed(ipad.received):
        receipt = Receipt("IPAD", order.command_id, Answer.ACKNOWLEDGED)
        record_events(district.admin.context, "lincoln", "mdm", [receipt])
    for job in jobs:
        page = open_as("lead", f"/jobs/{job.id}")
        expect(page.locator("#summary.warn")).to_contain_text("Completed out of order")
        expect(rows(page, "result")).to_contain_text(["Send the later command"])
    press(page, "IPAD")
    expect(page.locator(".notice")).to_contain_text("later command (“Enable Lost Mode”)")
    press(page, "Jobs")
    expect(page.locator(".badge.warn")).to_have_text(["Completed out of order"] * 2)


def test_a_device_that_was_not_checked_retires_with_a_note_and_leaves_the_list(open_as, district):
    district.enrol_macs()
    page = open_as("lead", "/devices/MAC01")
    press(page, "Retire")
    expect(rows(page, "cannot be used")).to_contain_text(["no query in 30 days"])
    press(page, "Edit the list")
    page.get_by_role("checkbox", name="Retire unchecked").check()
    page.get_by_role("textbox", name="Note").fill("Drive shredded")
    press(page, "Preview")
    press(page, "Retire 1 device")
    expect(page.locator("#news")).to_be_visible()
    page.goto(f"{district.url}/devices/retired")
    expect(rows(page, "Evidence")).to_contain_text(["retired unchecked“Drive shredded”"])

    page.goto(f"{district.url}/devices?search=MAC")
    expect(rows(page, "Devices")).to_have_count(11)
    assert b"MAC01" in downloaded(page, "Export matches")
    page.goto(f"{district.url}/devices?search=MAC01")
    expect(page.get_by_text("Retired: MAC01")).to_be_visible()


def test_the_form_says_which_commands_need_supervision(open_as, district):
    district.enrol_macs()
    page = open_as("lead", "/new/command")
    notes = page.get_by_text("only if they are supervised").filter(visible=True)
    for command, count in (("Restart", 2), ("Lock", 0)):
        page.get_by_label("Command").select_option(label=command)
        expect(notes).to_have_count(count)


def test_an_import_is_refused_if_it_would_no_longer_do_what_its_dry_run_showed(
    open_as, district, tmp_path
):
    (path := tmp_path / "list.csv").write_text("serial,room\nC02N001,Lab\n")
    page = open_as("lead", "/devices/import")
    page.locator("#file").set_input_files(path)
    press(page, "Dry run")
    expect(page.get_by_text("nothing has changed yet")).to_be_visible()
    district.put_in("Gym", ["C02N001"])
    press(page, "Import this file")
    expect(page.get_by_role("alert")).to_contain_text("Preview it again")
    assert district.lead.device("C02N001").location == "Gym"


def test_an_undo_that_leaves_a_field_to_a_later_job_says_so(open_as, district):
    me, hand_out = district.lead, {"location": "Room 1", "assigned_to": "Pupil"}
    district.admin.configure(limits={"sweep_targets": 2})
    first = me.run(me.submit(bulkjobs.SetFields(hand_out), NORTH[:7]).id)
    me.run(me.submit(bulkjobs.SetFields({"assigned_to": "Later"}), NORTH[1:4]).id)
    page = open_as("lead", f"/jobs/{me.run(me.undo(first.id).id).id}")
    expect(page.get_by_role("heading", name="Completed with 3 only partly changed")).to_be_visible()
    expect(page.get_by_text("A later job has changed some of these fields")).to_be_visible()
    marked = rows(page, "The result for each device").filter(has_text="left to a later job")
    expect(marked).to_contain_text(NORTH[1:4])
    expect(marked).to_contain_text(["Assigned to: left to a later job"] * 3)
    expect(marked).to_have_count(3)
