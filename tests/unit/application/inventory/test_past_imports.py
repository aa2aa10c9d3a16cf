"""An import is a record, which can be read and undone."""

from bulkjobs import InventoryRow, SetFields
from tests.unit.application.school import LAB, NORTH, SOUTH, refused, serials_of

ROWS = [
    InventoryRow("NEW1", "New", "East", "Hall"),
    InventoryRow("N1", "Renamed", location="Gym"),
    InventoryRow("N2", campus="South"),
    InventoryRow("S1", location="Gym"),
]


def load(school, rows=ROWS, **options):
    return school.boss.import_devices(rows, source="jamf", **options)


def test_the_dry_run_the_report_the_record_and_the_history_tell_the_same_changes(school):
    shown, report = load(school, dry_run=True), load(school, file_name="jamf.csv")
    assert (shown.id, shown.changes) == (None, report.changes)
    assert [(each.serial, each.field, each.after) for each in report.changes] == [
        ("NEW1", "added", None),
        ("N1", "name", "Renamed"),
        ("N1", "location", "Gym"),
        ("N2", "campus", "South"),
        ("S1", "location", "Gym"),
    ]
    assert sorted(school.boss.import_changes(report.id[:8])) == sorted(report.changes)
    record = school.boss.imports().items[0]
    assert record == school.boss.past_import(report.id)
    assert (record.actor, record.source, record.file_name) == ("boss", "jamf", "jamf.csv")
    assert (record.counts["added"], record.counts["changed"], record.counts["moved"]) == (1, 2, 1)
    [added] = school.boss.history("NEW1")
    assert (added.action, added.source, added.import_id) == ("device.add", "jamf", report.id)


def test_a_newer_check_in_alone_is_no_change(school):
    load(school, [InventoryRow("N1", last_seen=school.later(days=-2))])
    trail, seen = school.actions(), school.later(days=-1)
    report = load(school, [InventoryRow("N1", last_seen=seen)])
    assert (report.changed, report.unchanged, report.changes) == (0, 1, [])
    assert (school.boss.device("N1").last_seen, school.actions()) == (seen, trail)


def test_an_undo_leaves_everything_as_it_was_so_that_the_import_can_be_made_again(school):
    before = school.boss.devices(), school.boss.campuses()
    report = load(school)
    shown = school.boss.undo_import(report.id, dry_run=True)
    undone = school.boss.undo_import(report.id, confirm=shown.confirmation)
    assert (undone.changes, undone.left) == (shown.changes, [])
    assert (school.boss.devices(), school.boss.campuses()) == before
    assert school.boss.past_import(report.id).undone_by == undone.id
    with refused("conflict", "left to undo"):
        school.boss.undo_import(report.id)
    assert load(school).changes == report.changes


def test_an_undo_gives_the_lead_back(school):
    load(school, [InventoryRow("N1", location="Gym")])
    wrong = school.boss.import_devices(
        [InventoryRow("N1", location="X")], source="google", prefer=True
    )
    school.boss.undo_import(wrong.id)
    load(school, [InventoryRow("N1", location="Hall")])
    assert school.location("N1") == "Hall"


def test_an_undo_leaves_what_has_changed_since_and_says_so(school):
    report = load(school)
    shown = school.boss.undo_import(report.id, dry_run=True)
    school.run(LAB, ["N1"])
    school.boss.run(school.boss.submit(SetFields({"status": "Spare"}), ["NEW1"]).id)
    with refused("conflict", "Preview it again"):
        school.boss.undo_import(report.id, confirm=shown.confirmation)
    left = school.boss.undo_import(report.id).left
    assert [(each.serial, each.cause) for each in left] == [
        ("N1", "its location changed since"),
        ("NEW1", "it has been used or changed since"),
    ]
    device = school.boss.device("N1")
    assert (device.name, device.location, school.location("S1")) == (None, "Lab", "Store")


def test_undoing_imports_newest_first_walks_all_the_way_back(school):
    reports = [load(school, [InventoryRow("NEW1", campus="North", location=room)]) for room in "AB"]
    for report in reversed(reports):
        school.boss.undo_import(report.id)
    assert serials_of(school.boss.devices()) == [*NORTH, *SOUTH]


def test_reading_and_undoing_follow_the_callers_campuses(school):
    clerk = school.user("clerk", "inventory.manage")
    report, elsewhere = load(school), load(school, [InventoryRow("S2", location="Gym")])
    assert clerk.imports().items[0].counts == {"changed": 1}
    assert set(serials_of(clerk.import_changes(report.id))) == {"N1"}
    with refused("not_found"):
        clerk.undo_import(elsewhere.id)
    assert set(serials_of(clerk.undo_import(report.id).changes)) == {"N1"}
    assert (school.location("N1"), school.location("S1")) == ("Store", "Gym")
    with refused("forbidden"):
        school.tech.imports()


def test_an_undo_takes_back_the_moves_that_its_import_left_held(school):
    load(school, [InventoryRow("N2", name="iPad")])
    report = load(school, [InventoryRow(each, campus="Trust") for each in ("N1", "N2")])
    school.boss.undo_import(report.id)
    assert not school.boss.held_moves().items


def test_an_undo_keeps_a_device_on_which_a_half_undone_import_still_stands(school):
    homes = {"A1": "North", "A2": "South"}
    first = load(school, [InventoryRow(serial, campus=campus) for serial, campus in homes.items()])
    second = load(school, [InventoryRow(serial, location="Gym") for serial in homes])
    school.user("clerk", "inventory.manage").undo_import(second.id)
    undone = school.boss.undo_import(first.id)
    assert (serials_of(undone.changes), serials_of(undone.left)) == (["A1"], ["A2"])


def test_an_undo_keeps_a_device_that_a_stocktake_has_found(school):
    report = load(school)
    school.boss.stocktake("Hall", ["NEW1"])
    assert serials_of(school.boss.undo_import(report.id).left) == ["NEW1"]


def test_an_undo_keeps_a_new_campus_that_another_was_merged_into(school):
    report = load(school)
    school.admin.add_campuses("Annexe")
    school.admin.merge_campuses("Annexe", "East")
    school.boss.undo_import(report.id)
    assert "East" in school.boss.campuses()


def test_an_undo_keeps_a_device_that_a_person_has_pinned_to_its_campus(school):
    report = load(school)
    school.boss.move_devices(["NEW1"], "East")
    assert serials_of(school.boss.undo_import(report.id).left) == ["NEW1"]
