"""The import does what its report showed, and says truly what became of it."""

import pytest
from playwright.sync_api import expect

import bulkjobs
from tests.integration.console.district import NORTH, downloaded, press, rows, upload


def test_an_import_is_listed_with_its_changes_and_undone(open_as, district):
    page = open_as("lead", "/devices/import")
    upload(
        page, b"serial,campus,room\nC02N001,North,Lab\nC02N002,North,Lab\nNEW1,North,", "Dry run"
    )
    expect(rows(page, "Changes")).to_contain_text(["Location: Library → Lab"] * 2)
    press(page, "Import this file")
    press(page, "See its record")
    assert len(downloaded(page, "Export").splitlines()) == 4
    press(page, "Undo")
    expect(page.get_by_text("This deletes 1 device that it added")).to_be_visible()
    district.put_in("Gym", NORTH[:1])
    page.get_by_label("Type the number").fill("1")
    press(page, "Undo 3 devices")
    expect(page.get_by_role("alert")).to_contain_text("Preview it again")
    expect(rows(page, "Left as they are")).to_contain_text(["C02N001"])
    page.get_by_label("Type the number").fill("2")
    press(page, "Undo 2 devices")
    expect(page.get_by_role("alert")).to_contain_text("You expected 2")
    page.get_by_label("Type the number").fill("1")
    press(page, "Undo 2 devices")
    expect(page.locator("#news")).to_contain_text("undone on 2 devices")
    assert [district.lead.device(each).location for each in NORTH[:2]] == ["Gym", "Library"]
    page.goto(f"{district.url}/imports")
    expect(rows(page, "Imports")).to_contain_text(["1 removed, 1 changed", "cart undone"])


def test_a_field_with_no_header_under_columns_is_left_out(open_as, district):
    page = open_as("lead", "/devices/import")
    page.get_by_text("More options").click()
    page.get_by_label("Columns").fill("status=\nlocation=Hall")
    upload(page, b"serial,status,hall\nC02N001,Online,Lab\n", "Dry run")
    press(page, "Import this file")
    expect(page.get_by_role("heading", name="Imported")).to_be_visible()
    device = district.lead.device("C02N001")
    assert (device.location, device.status) == ("Lab", None)


def test_a_held_move_is_on_the_home_page_until_it_is_allowed(open_as, district):
    district.lead.import_devices([bulkjobs.InventoryRow("C02N001", campus="Trust")], source="mis")
    page = open_as("lead")
    press(page, "See the held moves")
    expect(page.get_by_role("heading", level=2)).to_contain_text("North → Trust")
    press(page, "import it again")
    page.get_by_text("More options").click()
    page.get_by_label("Source", exact=True).fill("mis")
    upload(page, b"serial,campus\nC02N001,Trust\n", "Dry run")
    press(page, "Try it with these moves allowed")
    expect(rows(page, "Moves between campuses")).to_have_count(1)
    press(page, "Import this file")
    expect(page.get_by_role("heading", name="Imported")).to_be_visible()
    press(page, "Home")
    expect(page.get_by_role("heading", name="Nothing needs you")).to_be_visible()
    assert district.lead.device("C02N001").campus == "Trust"


def test_the_report_of_a_file_that_is_no_longer_chosen_is_not_shown(open_as):
    page, held = open_as("lead", "/devices/import"), []
    page.route("**/devices/import", lambda route: held.append(route), times=1)
    upload(page, b"serial,campus\nFIRST1,North\n", "Dry run")
    expect(page.get_by_text("Reading the file")).to_be_visible()
    upload(page, b"serial,campus\nSECOND2,North\n", "Dry run")
    expect(rows(page, "New devices")).to_contain_text(["SECOND2"])
    with page.expect_request_finished():
        held[0].continue_()
    press(page, "Import this file")
    expect(page.get_by_role("heading", name="Imported")).to_be_visible()
    expect(rows(page, "New devices")).to_contain_text(["SECOND2"])


@pytest.mark.parametrize("fault", ["cut", "504"])
def test_an_import_with_no_answer_may_have_happened(open_as, fault):
    page = open_as("lead", "/devices/import")
    upload(page, b"serial,campus\nNEW1,North\n", "Dry run")
    expect(rows(page, "New devices")).to_have_count(1)
    page.route(
        "**/devices/import",
        lambda route: route.abort() if fault == "cut" else route.fulfill(status=504, body="Late"),
    )
    press(page, "Import this file")
    expect(page.get_by_role("alert")).to_contain_text("may or may not have been imported")
    press(page, "Dry run")
    expect(page.get_by_role("alert")).to_contain_text("a dry run changes nothing")
