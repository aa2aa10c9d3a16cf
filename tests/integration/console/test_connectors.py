"""Write-back, the choice of a connector, and connectors' health."""

from datetime import timedelta

from playwright.sync_api import expect

import bulkjobs
from tests.integration.console.district import MACS, NORTH, press, rows


def test_a_move_shows_what_reached_each_connector_and_leads_to_the_retry(open_as, district, settle):
    google = district.connect("google", NORTH[:5], ["location"])
    district.connect("jamf", NORTH[4:6], ["location"])
    google.records["google-C02N002"].mood = bulkjobs.Mood.ERROR
    job = district.tech.submit(bulkjobs.SetLocation("Gym"), NORTH[:7])
    page = open_as("tech", f"/jobs/{job.id}")
    settle()
    expect(page.locator("#written")).to_have_text("7 moved; 4 in Google, 1 failed; 2 in Jamf")
    press(page, "See what did not reach google")
    expect(rows(page, "result")).to_contain_text(["C02N002"])
    google.records["google-C02N002"].mood = bulkjobs.Mood.WELL
    press(page, "Retry 1 device")
    press(page, "Retry 1 device")
    expect(page.locator("#news")).to_be_visible()
    settle()
    expect(rows(page, "result")).to_contain_text(["Location is now Gym"] * 5)
    assert [len(each.received) for each in google.records.values()] == [1, 2, 1, 1, 1]


def test_a_disagreement_is_written_back_to_its_source(open_as, district, settle):
    district.put_in("Gym", NORTH[:1])
    google, jamf = (
        district.connect(n, NORTH[:1], ["location"], location="Lab") for n in ("google", "jamf")
    )
    page = open_as("tech", "/disagreements?field=location")
    page.get_by_label("Source", exact=True).fill("Jamf")  # as a phone's keyboard begins it
    with page.expect_navigation():
        press(page, "Search")
    page.get_by_label("This page").check()
    press(page, "Write back")
    expect(rows(page, "Devices")).to_contain_text(["Lab → Gym"])
    press(page, "Write back 1 device")
    expect(page.get_by_role("heading", level=1)).to_have_text("Write back to jamf")
    settle()
    rooms = [record.row.location for each in (google, jamf) for record in each.records.values()]
    assert rooms == ["Lab", "Gym"]


def test_a_grave_command_that_two_connectors_could_send_asks_which(open_as, district):
    for name in ("google", "other"):
        district.connect(name, NORTH[:1])
    page = open_as("lead", "/new/command")
    page.locator("#list").fill("C02N001")
    page.get_by_label("Command").select_option(label="Wipe users")
    expect(page.get_by_role("option", name="Deprovision")).to_have_count(0)
    press(page, "Preview")
    expect(page.get_by_role("alert")).to_contain_text("google, other")
    page.get_by_label("Through").select_option("google")
    press(page, "Preview")
    page.get_by_label("Type the number of devices").fill("1")
    page.keyboard.press("Enter")
    expect(page.locator("#about")).to_contain_text("Through google")
    assert district.lead.jobs().items[0].operation == "device.wipeUsers"


def test_chromebooks_are_moved_to_a_unit_and_deprovisioned(open_as, district, settle):
    google = district.connect("google", NORTH[:3], like="google", platform="chromeos")
    page = open_as("lead", "/new/command")
    page.locator("#list").fill("C02N001\nT-N002")
    page.get_by_label("Command").select_option(label="Move to an organisational unit")
    page.get_by_label("Organisational unit").fill("Leavers")
    press(page, "Preview")
    expect(page.get_by_role("alert")).to_contain_text("whole path")
    page.get_by_label("Organisational unit").fill("/Leavers")
    press(page, "Preview")
    press(page, "Send to 2 devices")
    expect(page.locator("#about")).to_contain_text("/Leavers")
    settle()

    press(page, "Send a command")
    page.locator("#list").fill("C02N002")
    page.get_by_label("Command").select_option(label="Deprovision")
    press(page, "Preview")
    expect(page.locator(".meta")).to_contain_text("retiring_device")
    press(page, "Edit the list")
    page.get_by_label("Reason").select_option(label="Upgrade transfer")
    press(page, "Preview")
    page.get_by_label("Type the number of devices").fill("2")
    press(page, "Deprovision 1 device")
    expect(page.get_by_role("alert")).to_be_visible()
    page.get_by_label("Type the number of devices").fill("1")
    press(page, "Deprovision 1 device")
    expect(page.locator("#about")).to_be_visible()
    settle()
    move, end = bulkjobs.MoveOrgUnit("/Leavers"), bulkjobs.Deprovision("upgrade_transfer")
    sent = [[each.operation for each in record.received] for record in google.records.values()]
    assert sent == [[move], [move, end], []]


def test_a_sick_connector_is_shown_with_a_step_that_the_reader_can_take(open_as, district, clock):
    district.enrol_macs()
    job = district.lead.submit(bulkjobs.Restart(), MACS[:1])
    district.admin.set_user("tech", grant=["job.supervise"])
    page = open_as("tech")
    expect(rows(page, "Connectors")).to_contain_text(["No known trouble"])
    district.admin.set_connector("mdm", push_expires=clock.now() - timedelta(days=1))
    page.reload()
    expect(page.locator(".notice.bad")).to_contain_text("push certificate of mdm expired")
    expect(page.get_by_text("Nothing needs you")).to_have_count(0)
    with district.client("tech") as tech, district.client("lead") as lead:
        for path in ("/", f"/jobs/{job.id}"):
            his, hers = tech.get(path).text, lead.get(path).text
            assert ("Ask your administrator." in his, "/admin" in his) == (True, False)
            assert ("Ask your administrator." in hers, "See the connector" in hers) == (False, True)
        for path in ("/admin/connectors", "/admin/connectors/mdm"):
            assert "Needs attention" in lead.get(path).text
