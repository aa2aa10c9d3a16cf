import re
from dataclasses import dataclass, field
from typing import ClassVar

from playwright.sync_api import expect

import bulkjobs
from bulkjobs.entrypoints.http import create_app
from tests.integration.console.district import NORTH, downloaded, press, rows, upload
from tests.integration.http.support import serving

MARKUP = '<script>alert("x")</script>'


def test_search_and_select_into_a_job(open_as):
    page = open_as("lead", "/devices")
    page.get_by_label("Search").fill("laptop s")
    page.keyboard.press("Enter")
    expect(rows(page, "Devices")).to_contain_text(["C02S001", "C02S002"])
    assert len(downloaded(page, "Export matches").splitlines()) == 3
    expect(page.get_by_role("button", name="Set location")).to_be_disabled()
    page.get_by_label("Select C02S002").check()
    press(page, "Set location")
    expect(page.locator("#list")).to_have_value("C02S002\n")

    press(page, "All devices")
    page.get_by_label("Exact location").fill("Library")
    with page.expect_navigation():
        press(page, "Search")
    page.get_by_label("Every page").check()
    press(page, "Set location")
    expect(page.locator("#count")).to_have_text("120 devices")
    expect(page.get_by_label("Location", exact=True)).to_be_empty()


def test_each_platform_is_spelt_as_its_maker_does(district):
    platforms = dict(zip(NORTH, bulkjobs.Platform, strict=False))
    district.lead.import_devices(bulkjobs.InventoryRow(s, platform=p) for s, p in platforms.items())
    with district.client("tech") as client:
        pages = [client.get(f"/devices/{serial}").text for serial in platforms]
    assert [re.search(r"Platform</dt><dd><bdi>(\w+)", each)[1] for each in pages] == [
        "iOS", "macOS", "tvOS", "visionOS", "watchOS", "ChromeOS", "Windows", "Linux", "Android",
    ]  # fmt: skip


def test_an_import_is_tried_first_and_keeps_a_manual_room(open_as, district):
    district.lead.run(district.lead.submit(bulkjobs.SetLocation("Gym"), NORTH[:1]).id)
    page = open_as("lead", "/devices/import")
    upload(page, b"colour,size\nred,3\n", "Dry run")
    expect(page.get_by_role("alert")).to_contain_text("serial")
    sheet = b"Serial Number,Site,Room\nC02N001,North,Lab\nNEW0001,East,Hall\nN/A,East,\n"
    upload(page, sheet, "Dry run")
    expect(page.locator("#report")).to_contain_text("New campuses: East")
    expect(rows(page, "Skipped")).to_contain_text(["Placeholder serial"])
    assert district.lead.campuses() == ["North", "South"]

    press(page, "Import this file")
    press(page, "See the devices")
    assert district.lead.device("NEW0001").location == "Hall"
    press(page, "Disagreements")
    expect(rows(page, "Disagreements")).to_have_count(1)
    expect(rows(page, "Disagreements")).to_contain_text("Gym set by a person a sheet says Lab")
    press(page, "C02N001")
    expect(rows(page, "History")).to_contain_text(["Library → Gym"])


def test_the_audit_trail_and_a_deleted_devices_history(open_as, district):
    district.tech.run(district.tech.submit(bulkjobs.SetLocation("Gym"), NORTH[:1]).id)
    district.lead.delete_devices(NORTH[:1])
    page = open_as("lead", "/audit")
    assert b"device.setLocation" in downloaded(page, "Export")
    rows(page, "History").filter(has_text="Library → Gym").get_by_role("link").click()
    expect(page.get_by_text("This device was deleted")).to_be_visible()
    press(page, "Audit trail")
    page.get_by_label("Since").fill("2099-01-01")
    press(page, "Filter")
    expect(page.get_by_role("heading", name="Nothing is recorded")).to_be_visible()


def test_markup_stays_text_and_every_page_fits_a_phone(open_as, district):
    serial = "A/<B>?#&'\"1"
    district.lead.import_devices([bulkjobs.InventoryRow(serial, MARKUP, MARKUP, "W" * 200, MARKUP)])
    job = district.lead.run(district.lead.submit(bulkjobs.SetLocation(MARKUP), [serial]).id)
    page = open_as("lead")
    page.set_viewport_size({"width": 360, "height": 700})

    def check():
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.locator("body script")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    for path in ("/jobs", f"/jobs/{job.id}", f"/jobs/{job.id}/undo", "/audit", "/devices"):
        page.goto(district.url + path)
        check()
    press(page, serial)
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    check()
    page.get_by_role("button", name="Set location").click()
    page.get_by_label("Location", exact=True).fill(MARKUP)
    press(page, "Preview")
    expect(rows(page, "Devices")).to_contain_text([serial])
    check()
    press(page, "Menu")
    press(page, "Jobs")
    expect(page.get_by_role("heading", level=1)).to_have_text("Jobs")


def test_every_control_has_a_name(open_as):
    page = open_as("lead")
    links = page.get_by_role("navigation", name="Main").get_by_role("link")
    for address in links.evaluate_all("links => links.map(link => link.href)"):
        page.goto(address)
        page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
        lines = {line.strip(" -:") for line in page.locator("body").aria_snapshot().splitlines()}
        assert not lines & {"textbox", "combobox", "checkbox", "radio", "button", "link", "table"}


@dataclass(frozen=True)
class Shelve(bulkjobs.LocalOperation):
    name: ClassVar[str] = "device.shelve"

    shelf: int
    is_high: bool = True
    aisle: str = field(default_factory=lambda: "A")

    def edit(self, current, argument):
        return bulkjobs.Edit(f"{'High' if self.is_high else 'Low'} {self.aisle}{self.shelf}")


@dataclass(frozen=True)
class Stack(bulkjobs.LocalOperation):
    name: ClassVar[str] = "device.stack"

    is_high: bool = False
    is_locked: bool = field(default_factory=lambda: True)
    is_dry: bool | None = None
    metres: float = 1.5

    def edit(self, current, argument):
        return bulkjobs.Edit(f"{self.is_high} {self.is_locked} {self.is_dry} {self.metres}")


def test_a_form_shows_each_operations_own_defaults_and_can_change_them(
    page, district, database_url, clock
):
    with (
        bulkjobs.connect(database_url, clock=clock, operations=[Shelve, Stack]) as host,
        serving(create_app(host)) as url,
    ):
        page.goto(district.link("tech", url=url))
        press(page, "Other changes")
        page.locator("#list").fill("C02N001")
        page.locator("#choice").select_option(Stack.name)
        expect(page.get_by_role("checkbox", name="Is high")).not_to_be_checked()
        press(page, "Preview")
        expect(rows(page, "Devices")).to_contain_text(["Library → False True None 1.5"])
        page.go_back()
        page.get_by_role("checkbox", name="Is high").check()
        page.get_by_label("Is locked").select_option("No")
        page.get_by_label("Is dry").select_option("No")
        page.get_by_label("Metres").fill("0.25")
        press(page, "Preview")
        expect(rows(page, "Devices")).to_contain_text(["Library → True False False 0.25"])


def test_a_hosts_own_operation_gets_a_form(page, district, database_url, clock):
    with (
        bulkjobs.connect(database_url, clock=clock, operations=[Shelve]) as host,
        serving(create_app(host)) as url,
    ):
        page.goto(district.link("tech", url=url))
        press(page, "Other changes")
        page.locator("#list").fill("C02N001")
        page.get_by_label("Shelf").fill("7")
        press(page, "Preview")
        expect(rows(page, "Devices")).to_contain_text(["Library → High A7"])
        page.go_back()
        page.get_by_label("Is high").select_option("No")
        page.get_by_label("Shelf").fill("-1")
        press(page, "Preview")
        expect(rows(page, "Devices")).to_contain_text(["Library → Low A-1"])
