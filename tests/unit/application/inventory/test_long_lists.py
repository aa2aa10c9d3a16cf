"""A list is merged a batch at a time, and all but its moves are stored before its end is known."""

from functools import partial

import pytest

from bulkjobs import InventoryRow
from bulkjobs.application.inventory import importing
from tests.unit.application.school import NORTH, SOUTH, refused, serials_of

NEW = [f"NEW{number}" for number in range(7, 0, -1)]


@pytest.fixture(autouse=True)
def _small_batches(monkeypatch):
    monkeypatch.setattr(importing, "_AT_ONCE", 2)


def rows(**values):
    return [InventoryRow(serial, campus="North", **values) for serial in NEW]


@pytest.mark.parametrize("dry_run", [True, False])
def test_a_tag_clashes_across_batches_and_with_what_was_there(school, dry_run):
    school.boss.import_devices([InventoryRow("N1", asset_tag="OLD")])
    tags = {"NEW7": "A", "NEW1": "a", "NEW4": "old", "NEW5": "B", "S1": "B", "NEW2": "C"}
    listed = [InventoryRow(serial, asset_tag=tag) for serial, tag in tags.items()]
    report = school.boss.import_devices(listed, campus="North", dry_run=dry_run)
    assert [each.serials for each in report.tag_clashes] == [
        ["NEW1", "NEW7"],
        ["NEW4", "N1"],
        ["NEW5", "S1"],
    ]


def test_a_list_that_is_refused_at_its_end_leaves_nothing(school):
    shown = school.boss.import_devices(rows(name="Shown"), dry_run=True)
    trail = school.boss.audit()
    with refused("conflict"):
        school.boss.import_devices(rows(name="Other"), confirm=shown.confirmation)
    assert serials_of(school.boss.devices()) == [*NORTH, *SOUTH]
    assert list(school.boss.audit()) == list(trail)
    assert school.boss.import_devices(rows(name="Shown"), confirm=shown.confirmation).added == 7


def test_every_batch_is_in_the_record_and_in_its_undo(school):
    report = school.boss.import_devices([*rows(), InventoryRow("S1", "Renamed")], source="jamf")
    assert (report.added, report.changed, len(report.changes)) == (7, 1, 8)
    school.boss.undo_import(report.id)
    assert serials_of(school.boss.devices()) == [*NORTH, *SOUTH]


def test_updates_in_several_batches_with_moves_among_them_are_shown_stored_and_undone(school):
    def places():
        return {each.serial: (each.campus, each.location) for each in school.boss.devices()}

    school.boss.import_devices(rows(location="Store"), source="jamf")
    before, campuses = places(), {"NEW2": "South", "NEW5": "Trust"}
    listed = [InventoryRow(each, None, campuses.get(each, "North"), "Hall") for each in NEW]
    load = partial(school.boss.import_devices, listed, source="jamf")
    shown = load(dry_run=True)
    with refused("conflict"):
        load(confirm=shown.confirmation, allow_moves=True)
    assert places() == before

    done = load(confirm=shown.confirmation)
    assert done.changes == shown.changes
    assert (done.changed, done.moved, serials_of(done.held_moves)) == (7, 1, ["NEW5"])
    assert sorted(school.boss.import_changes(done.id)) == sorted(done.changes)
    moved = dict.fromkeys(NEW, ("North", "Hall")) | {"NEW2": ("South", "Hall")}
    assert places() == before | moved
    school.boss.undo_import(done.id)
    assert (places(), school.boss.held_moves().items) == (before, [])


def test_a_new_campus_is_spelt_as_in_its_first_row(school):
    listed = [InventoryRow("Z9", campus="East High"), InventoryRow("A1", campus="EAST HIGH")]
    assert school.boss.import_devices(listed).new_campuses == ["East High"]


def test_a_column_that_the_source_may_not_supply_spells_no_campus(school):
    school.admin.set_source("jamf", fields=["name"])
    listed = [InventoryRow("A1", "Cart", campus="EAST HIGH")]
    report = school.boss.import_devices(listed, source="jamf", campus="East High")
    assert report.new_campuses == ["East High"]
