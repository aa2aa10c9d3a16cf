"""Each button is offered only when it can do what it says, and the page says what it did."""

from playwright.sync_api import expect

import bulkjobs
from tests.integration.console.district import MACS, NORTH, post, press, rows


def test_retrying_an_erase_is_as_grave_as_sending_one(open_as, district, settle):
    district.enrol_macs("error", "error")
    job = district.lead.submit(bulkjobs.Erase(queue_offline=True), MACS[:2], expect=2)
    settle()
    page = open_as("lead")
    expect(rows(page, "need a look")).to_contain_text(["Completed with 2 failures"])
    for typed, answer in (("20", "You expected 20 devices"), ("2", "released 2 devices")):
        page.goto(f"{district.url}/jobs/{job.id}/retry")
        expect(page.locator("form.bad")).to_contain_text("The serial check is skipped")
        page.get_by_label("Type the number of devices").fill(typed)
        page.locator("button.danger").click()
        expect(page.locator("main > .notice")).to_contain_text(answer)
    page.goto(f"{district.url}/jobs/{job.id}?done=retry&released=9")
    expect(page.locator("main > .notice")).to_have_count(0)


def test_commands_at_the_server_cannot_be_recalled(open_as, district, settle):
    district.enrol_macs("offline", "offline")
    job = district.lead.submit(bulkjobs.Restart(), MACS[:2])
    settle()
    page = open_as("lead", f"/jobs/{job.id}")
    expect(page.locator("#summary")).to_contain_text("2 commands are at the MDM server, and cannot")
    page.goto(f"{district.url}/jobs/{job.id}/cancel")
    expect(page.get_by_role("heading", level=1)).to_have_text("Nothing can be cancelled")
    expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)


def test_a_cancelled_job_does_not_advise_a_retry(open_as, district, settle):
    district.enrol_macs("error", "not_now")
    job = district.lead.submit(bulkjobs.Restart(), MACS, waves=[2])
    settle()
    district.lead.cancel(job.id)
    summary = open_as("lead", f"/jobs/{job.id}").locator("#summary")
    expect(summary).to_contain_text("lead cancelled it")
    expect(summary).not_to_contain_text("retry", ignore_case=True)


def test_an_undo_of_nothing_is_not_offered_and_the_later_job_is_named(open_as, district, clock):
    job = district.tech.run(district.tech.submit(bulkjobs.SetLocation("Gym"), NORTH[:2]).id)
    page = open_as("tech", f"/jobs/{job.id}/undo")
    clock.advance(minutes=1)
    later = district.put_in("Lab", NORTH[:2])
    press(page, "Undo 2 devices")
    expect(page.locator("#news")).to_be_visible()
    district.app.run_until_idle()
    assert district.tech.device(NORTH[0]).location == "Lab"
    for path in (f"/jobs/{job.id}", f"/jobs/{job.id}/undo"):
        page.goto(district.url + path)
        expect(page.locator("main")).to_contain_text(f"Job {later.id[:8]} of lead")
        expect(page.locator("main :is(button, .button)", has_text="Undo")).to_have_count(0)


def test_approvals_state_the_threshold_and_what_became_of_each_decision(open_as, district):
    district.enrol_macs()
    district.admin.add_user("head", grant=["job.approve"], all_campuses=True)
    page = open_as("head", "/approvals")
    expect(page.locator(".lead")).to_contain_text("Approval is off")
    district.admin.configure(limits={"erase_approval_above": 2})
    job = district.lead.submit(bulkjobs.Erase(queue_offline=True), MACS[:3], expect=3)
    press(page, "Home")
    press(page, "Decide")
    expect(page.locator(".lead")).to_contain_text("past 2 devices in 24 hours")
    expect(page.get_by_text("The serial check is skipped")).to_be_visible()
    press(page, "Reject")
    expect(rows(page, "decided")).to_contain_text(["Rejected by head"])
    open_as("lead", f"/jobs/{job.id}")
    expect(page.get_by_role("heading", name="Rejected by head")).to_be_visible()

    job = district.lead.submit(bulkjobs.Erase(), MACS[3:6], expect=3)
    open_as("head", "/approvals")
    district.lead.cancel(job.id)
    press(page, "Approve for 3 devices")
    expect(page.get_by_role("alert")).to_be_visible()
    assert district.lead.job(job.id).approver is None


def test_a_form_with_no_decision_neither_approves_nor_rejects(district):
    district.enrol_macs()
    district.admin.add_user("head", grant=["job.approve"], all_campuses=True)
    district.admin.configure(limits={"erase_approval_above": 2})
    job = district.lead.submit(bulkjobs.Erase(), MACS[:3], expect=3)
    with district.client("head") as client:
        for fields in ({}, {"decision": "Approve"}):
            assert post(client, f"/approvals/{job.id}", **fields).status_code == 422
    assert district.lead.job(job.id).hold == "approval"


def test_an_uncertain_command_of_anybodys_is_resolved_from_the_home_page(open_as, district, settle):
    district.enrol_macs()
    district.fleet.mishaps.append(bulkjobs.Mishap.REQUEST_LOST)
    district.lead.submit(bulkjobs.Restart(), MACS[:1])
    settle()
    district.admin.set_user("tech", grant=["device.command"])
    page = open_as("tech")
    press(page, "Resolve MAC01")
    page.get_by_label("It ran").check()
    page.get_by_label("How you know").fill("Saw it")
    press(page, "Record it")
    press(page, "Home")
    expect(page.get_by_role("heading", name="Nothing needs you")).to_be_visible()
