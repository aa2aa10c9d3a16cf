"""Fields, disagreements, and what a selection leads to."""

from playwright.sync_api import expect

import bulkjobs
from bulkjobs.application.inventory import read_devices
from tests.integration.console.district import NORTH, downloaded, press, rows, upload


def test_ticks_last_across_pages_and_searches_and_can_be_all_but_some(open_as):
    page = open_as("tech", "/devices")
    expect(page.locator("#matching")).to_have_text("120 devices")
    page.get_by_label("Every page").check()
    page.get_by_label("Select C02N001").uncheck()
    press(page, "Next")
    expect(page.locator(".pager")).to_contain_text("101–120 of 120")  # noqa: RUF001
    page.get_by_label("Select C02N120").uncheck()
    press(page, "Previous")
    expect(page.locator("#selected")).to_have_text("118 selected (all but 2)")
    press(page, "Set location")
    expect(page.locator("#list")).to_have_value("\n".join(NORTH[1:119]) + "\n")

    press(page, "All devices")
    page.get_by_label("Select C02N007").check()
    page.get_by_label("Search").fill("N11")
    press(page, "Search")
    expect(page.locator("#matching")).to_have_text("10 devices")
    page.get_by_label("This page").check()
    expect(page.locator("#selected")).to_have_text("11 selected (1 not on this page)")
    press(page, "Clear")
    expect(page.get_by_role("button", name="Set location")).to_be_disabled()


def test_a_search_in_two_parts_numbers_its_rows_and_leads_back(open_as, district, monkeypatch):
    monkeypatch.setattr(read_devices, "SEARCHED_AT_ONCE", 50)
    district.lead.import_devices([bulkjobs.InventoryRow(NORTH[7], name="N-cart")])
    page = open_as("tech", "/devices?search=n")
    pager = page.locator(".pager")
    expect(page.locator("#matching")).to_have_text("1+ devices")
    page.get_by_label("Every page").check()
    page.get_by_label(f"Select {NORTH[7]}").uncheck()
    expect(page.get_by_role("button", name="Set location")).to_be_enabled()
    for button, shown in (("Next", "2–101"), ("Next", "102–120"), ("Previous", "2–101")):  # noqa: RUF001
        press(page, button)
        expect(pager).to_contain_text(f"{shown} of 120")
    expect(page.locator("#selected")).to_have_text("119 selected (all but 1)")

    page = open_as("tech", "/devices?search=n-cart")
    press(page, "Next")
    expect(page.locator(".pager")).to_contain_text("There are no more.")
    press(page, "Previous")
    expect(page.get_by_label(f"Select {NORTH[7]}")).to_be_visible()


def test_a_hand_out_of_rooms_and_pupils_is_one_job_and_one_undo(open_as, district):
    page = open_as("tech", "/new/fields")
    upload(page, b"Serial,Room,Assigned to,Shoe size\nC02N001,Gym,Pupil 1,4\nC02N002,,Pupil 2,5\n")
    press(page, "Use values per row")
    expect(page.get_by_text("Columns not read: Shoe size")).to_be_visible()
    press(page, "Update 2 devices")
    expect(page.get_by_role("heading", name="Queued")).to_be_visible()
    district.app.run_until_idle()
    expect(rows(page, "result")).to_contain_text(["Location: Library → Gym", "none → Pupil 2"])
    press(page, "Undo 2 devices")
    press(page, "Undo 2 devices")
    expect(page.locator("#news")).to_be_visible()
    district.app.run_until_idle()
    device = district.tech.device("C02N001")
    assert (device.location, device.assigned_to) == ("Library", None)


def test_any_field_is_set_and_cleared(open_as, district):
    for choice, status in (("One value", "In repair"), ("Clear", None)):
        page = open_as("tech", "/devices/C02N001")
        press(page, "Set a field")
        page.get_by_label("Field").select_option("Status")
        page.get_by_label("Value", exact=True).fill("In repair")
        page.get_by_label(choice).check()
        press(page, "Preview")
        press(page, "Update 1 device")
        expect(page.get_by_role("heading", name="Queued")).to_be_visible()
        district.app.run_until_idle()
        assert district.tech.device("C02N001").status == status


def test_disagreements_are_kept_or_released_by_field_and_source(open_as, district):
    district.put_in("Gym", NORTH[:3])
    for source, row in (("jamf", {"location": "Lab"}), ("google", {"name": "Other"})):
        listed = [
            bulkjobs.InventoryRow(serial, "Laptop", **{"location": "Lab"}) for serial in NORTH[:3]
        ]
        district.lead.import_devices([each._replace(**row) for each in listed], source=source)
    page = open_as("tech", "/disagreements?source=jamf")
    expect(rows(page, "Disagreements").first).not_to_contain_text("google")
    assert len(downloaded(page, "Export").splitlines()) == 4
    press(page, "Location")
    page.get_by_label("Select C02N001").check()
    page.get_by_label("Select C02N002").check()
    press(page, "Keep ours")
    expect(rows(page, "Devices")).to_contain_text(["“Gym”, though jamf says “Lab”"] * 2)
    press(page, "Keep ours on 2 devices")
    expect(page.locator("#news")).to_have_text("Kept our value on 2 devices.")

    page.goto(f"{district.url}/disagreements?source=jamf&field=location")
    expect(page.locator("#matching")).to_have_text("1 device")
    page.get_by_label("This page").check()
    press(page, "Release to sync")
    press(page, "Update 1 device")
    press(page, "C02N003")
    district.app.run_until_idle()
    expect(rows(page, "Sources").filter(has_text="Name")).to_contain_text(
        "Other differs Laptop leads"
    )
    assert [district.tech.device(each).location for each in NORTH[:3]] == ["Gym", "Gym", "Lab"]


def test_a_selection_is_moved_retired_or_deleted(open_as, district):
    page = open_as("lead", "/devices")

    def select(serials, action):
        press(page, "All devices")
        for serial in serials:
            page.get_by_label(f"Select {serial}").check()
        press(page, action)

    select(NORTH[:2], "Move")
    page.get_by_label("Campus", exact=True).select_option("South")
    press(page, "Preview")
    expect(rows(page, "Devices")).to_contain_text(["North → South"] * 2)
    press(page, "Move 2 devices")
    expect(page.locator("#news")).to_have_text("Moved 2 devices to “South”.")

    select(NORTH[2:4], "Retire")
    press(page, "Retire 2 devices")
    expect(rows(page, "Evidence")).to_contain_text(["no connector can query it"] * 2)
    assert len(downloaded(page, "Export the evidence").splitlines()) == 3

    select(NORTH[4:7], "Delete")
    page.get_by_label("Type the number of devices").fill("2")
    press(page, "Delete 3 devices")
    expect(page.get_by_role("alert")).to_contain_text("You expected 2 devices")
    page.get_by_label("Type the number of devices").fill("3")
    press(page, "Delete 3 devices")
    expect(page.locator("#news")).to_have_text("Deleted 3 devices.")
    assert district.tech.devices().items[0].serial == NORTH[7]
