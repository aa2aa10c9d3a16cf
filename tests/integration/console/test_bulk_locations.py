import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

import bulkjobs
from tests.integration.console.district import NORTH, downloaded, post, press, rows
from tests.integration.console.tabs import ChromiumTab


def preview(page, serials, location="Room 12"):
    page.get_by_role("textbox", name="Devices").fill(serials)
    if location:
        page.get_by_label("Location", exact=True).fill(location)
    press(page, "Preview")


def finish(page, district, button):
    press(page, button)
    expect(page.get_by_role("heading", name="Queued")).to_be_visible()
    district.app.run_until_idle()


def test_scan_fix_run_filter_retry_and_export(open_as, district):
    page = open_as("tech")
    press(page, "Bulk location updates")
    expect(page.locator("#list")).to_be_focused()
    tab = ChromiumTab(page)
    for scan in ("C02N001", "co2n002", "C02N003", "C02N001", "NOSUCH9"):
        tab.scan(scan)
    expect(page.locator("#count")).to_have_text("2 devices, 1 repeat, 2 unknown")
    page.get_by_label("Location", exact=True).fill("Lib")
    expect(page.locator("#locations option")).to_have_attribute("value", "Library")
    page.get_by_label("Location", exact=True).fill("Room 12")
    press(page, "Preview")

    expect(page.locator("mark")).to_have_text(["CO2N002", "NOSUCH9"])
    press(page, "Use C02N002")
    expect(page.locator("mark")).to_have_text(["NOSUCH9"])
    press(page, "Drop NOSUCH9")
    expect(page.get_by_text("counted once")).to_contain_text("C02N001")
    press(page, "Update 3 devices")
    expect(page.get_by_role("heading", name="Queued")).to_be_visible()

    district.admin.set_user("tech", revoke=["device.manage"])
    district.app.run_until_idle()
    expect(page.get_by_role("heading", name="Completed with 3 failures")).to_be_visible()
    expect(page.locator("#announcer")).to_have_text("Completed with 3 failures")
    district.admin.set_user("tech", grant=["device.manage"])
    press(page, "3 Failed")
    expect(rows(page, "result")).to_contain_text(["no longer had the permission"] * 3)
    assert downloaded(page, "Export 3 devices").count(b"permission_revoked") == 3

    press(page, "Retry 3 devices")
    expect(page.get_by_role("heading", name="Will be retried")).to_be_visible()
    press(page, "Retry 3 devices")
    expect(page.get_by_role("link", name="3 Pending")).to_be_visible()
    district.app.run_until_idle()
    expect(page.get_by_role("heading", name="Completed", exact=True)).to_be_visible()
    assert [each.serial for each in district.tech.devices(location="Room 12")] == NORTH[:3]
    press(page, "Bulk location updates")
    expect(page.locator("#count")).to_have_text("0 devices")


def test_many_mistakes_are_fixed_with_one_click_each_way(open_as):
    page = open_as("tech", "/new/location")
    preview(page, "SC02N001, SC02N002 NOSUCH9;1.23E+11\nC02N003")
    expect(rows(page, "cannot be used")).to_contain_text(
        ["Use C02N001", "Use C02N002", "Not found in your campuses", "scientific notation"]
    )
    press(page, "Take all 2 suggestions")
    press(page, "Drop all 2")
    expect(rows(page, "Devices")).to_contain_text(NORTH[:3])


def test_an_uploaded_file_can_join_the_list(open_as, district):
    page = open_as("tech", "/new/location")
    sheet = b'Serial Number,Room\nC02N002,"Lab 1, rear"\nC02N003,=1+1\nNOSUCH9,Gym\n'
    page.get_by_label("A location per row").check()
    page.get_by_label("upload").set_input_files(
        {"name": "cart.csv", "mimeType": "text/csv", "buffer": sheet}
    )
    page.locator("#list").fill("C02N001\tGym")
    page.get_by_label("Add to the list").check()
    press(page, "Preview")
    press(page, "Drop NOSUCH9")
    finish(page, district, "Update 3 devices")
    rooms = [district.tech.device(serial).location for serial in NORTH[:3]]
    assert rooms == ["Gym", "Lab 1, rear", "=1+1"]


@pytest.mark.parametrize(("choice", "location"), [("Clear", None), ("Release to sync", "Library")])
def test_a_location_is_cleared_or_released(open_as, district, choice, location):
    district.tech.run(district.tech.submit(bulkjobs.SetLocation("Gym"), ["C02N001"]).id)
    page = open_as("tech", "/new/location")
    page.get_by_label(choice).check()
    expect(page.get_by_label("Location", exact=True)).to_be_hidden()
    preview(page, "C02N001", location=None)
    finish(page, district, "Update 1 device")
    assert district.tech.device("C02N001").location == location


def test_asset_tags_are_set_per_row(open_as, district):
    page = open_as("tech", "/new/asset-tags")
    preview(page, "C02N001,00417\nC02N002,00418", location=None)
    finish(page, district, "Update 2 devices")
    assert district.tech.device("C02N002").asset_tag == "00418"


def test_confirming_acts_on_the_previewed_device_though_its_tag_has_moved(open_as, district):
    page = open_as("tech", "/new/location")
    preview(page, "T-N001")
    expect(rows(page, "Devices")).to_contain_text(["C02N001"])
    swap = {"C02N001": "T-N002", "C02N002": "T-N001"}
    district.lead.run(district.lead.submit(bulkjobs.SetAssetTag(), swap).id)
    finish(page, district, "Update 1 device")
    assert [each.serial for each in district.tech.devices(location="Room 12")] == ["C02N001"]


def test_a_double_click_makes_one_job(open_as, district):
    page = open_as("tech", "/new/location")
    preview(page, "C02N001")
    expect(rows(page, "Devices")).to_have_count(1)
    form = page.evaluate("Object.fromEntries(new FormData(document.querySelector('main form')))")
    del form["csrf"]
    with district.client("tech") as client, ThreadPoolExecutor() as threads:
        clicks = threads.map(lambda _: post(client, "/new/location", step="confirm", **form), "ab")
        assert len({answer.headers["Location"] for answer in clicks}) == 1
    page.get_by_role("button", name="Update 1 device").dblclick()
    expect(page).to_have_url(re.compile("/jobs/"))
    assert len(district.tech.jobs().items) == 1


def test_a_confirmation_that_an_outage_left_in_doubt_makes_one_job(open_as, district, monkeypatch):
    def submit_and_lose_the_answer(*arguments, **options):
        monkeypatch.undo()
        bulkjobs.Session.submit(*arguments, **options)
        raise bulkjobs.Refusal(bulkjobs.Code.UNAVAILABLE, "The database went away.")

    page = open_as("tech", "/new/location")
    preview(page, "C02N001")
    monkeypatch.setattr(bulkjobs.Session, "submit", submit_and_lose_the_answer)
    press(page, "Update 1 device")
    press(page, "Continue")
    expect(page).to_have_url(re.compile("/jobs/"))
    assert len(district.tech.jobs().items) == 1


def test_refusals_and_reloads_keep_the_list(open_as, district):
    district.admin.configure(limits={"creations_per_minute": 1})
    district.tech.submit(bulkjobs.SetLocation("Gym"), ["C02N009"])
    page = open_as("tech", "/new/location")
    preview(page, "C02N001\nC02N002\n", location=None)
    expect(page.get_by_role("alert")).to_contain_text("The location is empty")
    page.reload()
    expect(page.locator("#list")).to_have_value("C02N001\nC02N002\n")

    page.get_by_label("Location", exact=True).fill("Room 12")
    press(page, "Preview")
    press(page, "Update 2 devices")
    expect(page.get_by_role("alert")).to_contain_text("You can start 1 job a minute")
    press(page, "Edit the list")
    expect(page.locator("#list")).to_have_value("C02N001\nC02N002\n")
    expect(page.get_by_label("Location", exact=True)).to_have_value("Room 12")


@pytest.mark.parametrize("ending", ["expiry", "cookies cleared"])
def test_an_ended_sign_in_keeps_the_list(open_as, district, clock, ending):
    page = open_as("tech", "/new/location")
    clock.advance(hours=13) if ending == "expiry" else page.context.clear_cookies()
    preview(page, "C02N001\nC02N002")
    expect(page.get_by_role("heading", name="Your work is kept")).to_be_visible()
    page.context.new_page().goto(district.link("tech"))
    press(page, "Continue")
    finish(page, district, "Update 2 devices")
    assert district.tech.device("C02N002").location == "Room 12"


def test_everything_to_press_on_a_phone_has_room_for_a_thumb(open_as):
    page = open_as("tech", "/new/location")
    page.set_viewport_size({"width": 360, "height": 700})
    heights = (
        "all => all.map(each => each.getBoundingClientRect().height).filter(tall => tall > 20)"
    )
    targets = page.locator("button, .button, summary, select, label:has(input)")
    assert min(targets.evaluate_all(heights)) >= 43.5
    preview(page, "SC02N001")
    expect(page.get_by_role("button", name="Use C02N001")).to_be_visible()
    assert min(targets.evaluate_all(heights)) >= 43.5


def test_the_form_works_without_scripts(browser, district):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(district.link("tech"))
        press(page, "Bulk location updates")
        preview(page, "C02N001")
        finish(page, district, "Update 1 device")
    assert district.tech.device("C02N001").location == "Room 12"


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ({"list": " "}, "No serials were given"),
        ({"waves": "five"}, "whole number"),
        ({"stop_at": "nan"}, "from 0% to under 100%"),
        ({"deadline": "2030-01-01T10:00", "zone": "../Mars"}, "is not a time"),
        ({"fix": "[[1]]"}, "The form was damaged"),
        ({"step": "confirm", "previewed": "{"}, "The form was damaged"),
        ({"choice": "device.erase"}, "not open to you"),
    ],
)
def test_bad_input_is_explained_beside_the_list(district, fields, advice):
    form = {"list": "C02N001", "location": "Gym"} | fields
    with district.client("tech") as client:
        answer = post(client, "/new/location", **form)
    assert answer.status_code == 422
    assert advice in answer.text
    assert f"{form['list']}</textarea>" in answer.text


def test_a_files_refusal_names_no_flag_and_says_how_to_fix_the_file(open_as):
    page = open_as("tech", "/new/location")
    sheet = {"name": "cart.csv", "mimeType": "text/csv", "buffer": b"Kit,Room\nC02N001,Gym\n"}
    page.locator("#file").set_input_files(sheet)
    preview(page, "")
    expect(page.get_by_role("alert")).to_contain_text("Head the right one 'Serial number'")
    expect(page.get_by_role("alert")).to_contain_text("“Columns” under “How to read the list”")
    expect(page.get_by_role("alert")).not_to_contain_text("--")


def test_two_columns_pasted_under_the_wrong_choice_are_kept_as_they_were(open_as):
    page = open_as("tech", "/new/location")
    preview(page, "C02N001\tRoom 5\nC02N002\tGym")
    press(page, "Use a location per row")
    expect(rows(page, "Devices")).to_contain_text(["Room 5", "Gym"])
