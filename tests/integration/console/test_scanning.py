"""A scanner types a burst of keys and Enter, wherever the focus happens to be."""

import pytest

from bulkjobs.adapters.postgres.devices import PostgresDevices
from tests.integration.console.district import NORTH
from tests.integration.console.tabs import PERSON, SLOW_SCANNER

CONTROLS = """[...document.querySelectorAll(
    "body :is(a, button, input, select, summary, textarea), main"
)].filter(each => each.checkVisibility())"""
STATE = """[...new FormData(document.querySelector("#compose"))]
    .filter(([name]) => name != "list" && name != "file").join()"""


@pytest.mark.parametrize("task", ["location", "command"])
def test_a_scan_reaches_the_list_from_every_control_and_changes_nothing_else(tab_as, task):
    tab = tab_as("lead", f"/new/{task}")
    tab.run("void document.querySelectorAll('details').forEach(each => each.open = true)")
    tab.fill(*(("#location", "Room 14") if task == "location" else ("#choice", "device.lock")))
    tab.fill("#not_before", "2099-07-01T17:00")
    before, count = tab.run(STATE), tab.run(f"{CONTROLS}.length")
    scans = [serial if n % 2 else f"T-{serial[3:]}" for n, serial in enumerate(NORTH[:count])]
    for number, scan in enumerate(scans):
        tab.run(f"{CONTROLS}[{number}].focus()")
        tab.scan(scan)
    assert count > 25
    assert tab.value("#list").split() == scans
    assert tab.run(STATE) == before
    assert tab.run("document.querySelector('#compose').checkValidity()")
    tab.shows("#count", f"{count} devices")


def test_the_room_is_typed_and_each_scan_is_answered(tab_as):
    tab = tab_as("tech", "/new/location")
    tab.focus("#location")
    tab.keys("Room 14", PERSON)
    tab.scan("T-N001")
    tab.shows("#answer .good", "T-N001 Laptop N001 · Library · North")
    tab.scan("C02N001", end="\n\n")
    tab.shows("#answer .warn", "Repeat")
    tab.scan("C02S001", end="\t")
    tab.shows("#answer .bad", "Unknown: not found in your campuses")
    tab.scan("C02N002", SLOW_SCANNER)
    tab.shows("#count", "2 devices, 1 repeat, 1 unknown")
    tab.keys(" East\n", PERSON)
    assert tab.value("#location") == "Room 14 East"
    assert tab.value("#list").split() == ["T-N001", "C02N001", "C02S001", "C02N002"]


def test_a_scan_does_not_replace_a_selection_or_split_a_line(tab_as):
    tab = tab_as("tech", "/new/location")
    tab.fill("#list", "C02N001\nC02N002")
    for start, end, scan in ((0, 15, "C02N003"), (3, 3, "C02N004")):
        tab.focus("#list")
        tab.run(f"document.querySelector('#list').setSelectionRange({start}, {end})")
        tab.scan(scan)
    assert tab.value("#list").split() == NORTH[:4]


def test_a_scan_on_the_preview_confirms_nothing_and_is_kept(tab_as, district):
    tab = tab_as("tech", "/new/location?location=Gym")
    tab.scan("C02N001")
    tab.press("button.large")
    tab.focus(".primary[value=confirm]")
    tab.scan("C02N002")
    tab.shows("#scanned-since:not([hidden])")
    tab.press("#scanned-since button")
    tab.shows(".primary[value=confirm]", "Update 2 devices")
    assert district.tech.jobs().items == []


def test_a_serial_and_then_its_new_tag_are_scanned_in_turn(tab_as, district):
    tab = tab_as("tech", "/new/asset-tags")
    for scan in ("C02N001", "00417", "C02N002", "00418"):
        tab.scan(scan)
    tab.press("button.large")
    tab.press(".primary[value=confirm]")
    district.app.run_until_idle()
    assert [district.tech.device(each).asset_tag for each in NORTH[:2]] == ["00417", "00418"]


def test_a_stocktake_fills_in_as_it_is_scanned(tab_as, district, monkeypatch):
    district.put_in("Room 9", NORTH[:3])
    tab = tab_as("tech", "/new/stocktake")
    tab.fill("#location", "library")
    tab.shows("#tally", "117 Missing")
    tab.fill("#location", "room 9")
    tab.focus("#location")
    tab.shows("#tally", "0 Found 3 Missing 0 Strays 0 Unknown")
    with monkeypatch.context() as patch:
        patch.delattr(PostgresDevices, "page")  # a scan reads no more than the room
        for scan in ("T-N001", "C02N002", "C02N050", "NOSUCH9"):
            tab.scan(scan)
        tab.shows("#tally", "2 Found 1 Missing 1 Strays 1 Unknown")
    tab.shows("#earlier .warn", "C02N050 Stray: Laptop N050 · Library")
    assert district.tech.device("C02N001").verified_at is None

    tab.press("[value=record]")
    tab.shows("[role=status].notice", "2 devices found in “Room 9”")
    tab.reload()
    tab.shows("#stocktake [value=strays]", "Set 1 to “Room 9”")
    tab.press("[value=strays]")
    tab.press(".primary[value=confirm]")
    district.app.run_until_idle()
    assert district.tech.device("C02N050").location == "Room 9"
    assert [bool(district.tech.device(each).verified_at) for each in NORTH[:3]] == [1, 1, 0]
    assert [each.action for each in district.lead.audit()].count("inventory.stocktake") == 1
