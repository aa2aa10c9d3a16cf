"""Several sources feed one inventory, and do not fight."""

from itertools import permutations

import pytest

from bulkjobs import InventoryRow, Query, ReleaseField, ReleaseLocation, SetFields, SimulatedDevice
from tests.unit.application.school import LAB, NORTH, refused, serials_of


def say(school, source, serial="N1", *, options=None, **facts):
    return school.boss.import_devices(
        [InventoryRow(serial, **facts)], source=source, **options or {}
    )


def test_the_first_source_leads_and_the_others_only_disagree(school):
    say(school, "jamf", location="Gym", name="iPad 1")
    report = say(school, "snipe-it", location="Hall", name="iPad 1", status="Deployed")
    device = school.tech.device("N1")
    assert (device.location, device.status, report.disagreed) == ("Gym", "Deployed", 1)
    assert device.leaders == {"name": "jamf", "location": "jamf", "status": "snipe-it"}
    assert device.sources["snipe-it"]["location"] == "Hall"
    [found] = device.disagreements
    assert (found.field, found.source, found.ours, found.theirs) == (
        "location",
        "snipe-it",
        "Gym",
        "Hall",
    )
    for narrowed, serials in (
        ({"disagree": True}, ["N1"]),
        ({"field": "location", "source": "snipe-it"}, ["N1"]),
        ({"field": "name"}, []),
        ({"source": "jamf"}, []),
    ):
        assert serials_of(school.tech.devices(**narrowed)) == serials


def test_repeating_each_sources_import_in_any_order_changes_nothing(school):
    words = {"google": ("North", "A"), "jamf": ("South", "B"), "snipe-it": ("Trust", "C")}
    for source, (campus, room) in words.items():
        say(school, source, campus=campus, location=room)
    before = school.boss.devices(), school.actions()
    for order in permutations(words):
        for source in order:
            campus, room = words[source]
            assert not say(school, source, campus=campus, location=room).changes
    assert (school.boss.devices(), school.actions()) == before


def test_a_field_follows_its_leader_until_another_is_preferred(school):
    say(school, "jamf", location="Gym")
    say(school, "google", location="Hall")
    say(school, "jamf", location="Lab")
    assert school.location("N1") == "Lab"
    say(school, "google", location="Hall", options={"prefer": True})
    say(school, "jamf", location="Attic")
    assert school.location("N1") == "Hall"
    with refused("invalid_input", "named source"):
        say(school, None, location="Hall", options={"prefer": True})


def test_a_plain_sheet_takes_no_lead_and_the_leaders_old_word_does_not_revert_it(school):
    say(school, "jamf", location="Gym")
    say(school, None, location="Hall")
    say(school, "jamf", location="Gym")
    assert school.location("N1") == "Hall"
    school.tech.run(school.tech.undo(school.run(LAB, ["N1"]).id).id)
    assert school.location("N1") == "Hall"
    say(school, "jamf", location="Attic")
    assert school.location("N1") == "Attic"


@pytest.mark.parametrize("release", [ReleaseLocation(), ReleaseField("location")], ids=repr)
def test_a_release_takes_the_leaders_word(school, release):
    say(school, "jamf", location="Gym")
    school.run(LAB, ["N1"])
    say(school, "jamf", location="Attic")
    say(school, "google", location="Hall")
    say(school, None, location="Cellar")
    assert (school.location("N1"), school.tech.device("N1").synced_location) == ("Lab", "Cellar")
    assert school.tech.preview(release, ["N1"]).items[0].after == "Attic"
    school.run(release, ["N1"])
    assert (school.location("N1"), school.tech.device("N1").location_owner) == ("Attic", "sync")


def test_a_row_older_than_its_sources_last_is_only_counted(school):
    say(school, "jamf", location="Gym", last_seen=school.later(days=-9))
    assert say(school, "jamf", location="Gym", last_seen=school.later(days=-1)).changed == 0
    report = say(school, "jamf", location="Last year", last_seen=school.later(days=-5))
    assert (report.stale, report.unchanged, school.location("N1")) == (1, 0, "Gym")
    assert say(school, "google", name="iPad", last_seen=school.later(days=-5)).changed == 1


def test_a_source_supplies_people_only_when_told_to(school):
    facts = {"assigned_to": "A pupil", "notes": "Cracked\r\nscreen", "model": "iPad 9"}
    say(school, "google", **facts)
    device = school.tech.device("N1")
    assert (device.assigned_to, device.notes, device.sources) == (
        None,
        None,
        {"google": {"model": "iPad 9"}},
    )
    say(school, "google", **facts, options={"fields": ["notes"]})
    school.admin.set_source("google", fields=["assigned-to"])
    say(school, "google", **facts | {"model": "iPad 10"})
    device = school.tech.device("N1")
    assert (device.assigned_to, device.notes, device.model) == (
        "A pupil",
        "Cracked\nscreen",
        "iPad 9",
    )


def test_a_saved_campus_map_serves_every_import_and_a_given_one_lasts_one_run(school):
    school.admin.set_source("google", campus_map={"/Pupils": "South"})
    say(school, "google", "A1", campus="/Pupils/9")
    say(school, "google", "A2", campus="/Staff", options={"campus_map": {"/Staff": "North"}})
    assert [school.boss.device(each).campus for each in ("A1", "A2")] == ["South", "North"]
    assert school.admin.sources()[0].campus_map == {"/Pupils": "South"}


def test_a_move_into_a_new_campus_is_held_until_allowed_and_the_rest_goes_ahead(school):
    rows = [InventoryRow("N1", campus="Trust", location="Gym"), InventoryRow("A1", campus="Trust")]
    for newly_held in (1, 0):
        report = school.boss.import_devices(rows, source="snipe-it")
        assert (serials_of(report.held_moves), report.newly_held) == (["N1"], newly_held)
        assert (school.tech.device("N1").location, report.moved) == ("Gym", 0)
    assert [(each.serial, each.wanted) for each in school.boss.held_moves()] == [("N1", "Trust")]
    assert school.boss.import_devices(rows, source="snipe-it", allow_moves=True).moved == 1
    assert not school.boss.held_moves().items


def test_a_held_move_goes_ahead_once_a_person_has_added_its_campus(school):
    assert say(school, "jamf", campus="East").held_moves
    assert "East" not in school.boss.campuses()
    school.admin.add_campuses("East")
    assert say(school, "jamf", campus="East").moved == 1


@pytest.mark.parametrize(
    ("size", "moving", "is_held"),
    [(60, 50, False), (60, 51, True), (1_041, 52, False), (1_039, 52, True)],
)
@pytest.mark.parametrize("source", [None, "jamf"])
def test_many_moves_that_are_also_a_large_share_are_held(school, source, size, moving, is_held):
    serials = [f"M{number}" for number in range(size)]
    school.admin.mirror_devices(InventoryRow(serial, campus="North") for serial in serials)
    rows = [
        InventoryRow(s, campus="South" if n < moving else "North") for n, s in enumerate(serials)
    ]
    report = school.boss.import_devices(rows, source=source)
    assert (report.moved, len(report.held_moves)) == ((0, moving) if is_held else (moving, 0))
    assert school.admin.mirror_devices(rows).moved == (moving if is_held else 0)


def test_an_unattended_sync_holds_moves_too_and_records_them_once(school):
    school.fleet.add(SimulatedDevice("N1", "udid-N1", "Team 7"))
    for _ in range(3):
        school.wait(minutes=61)
    assert school.tech.device("N1").campus == "North"
    assert [each.counts["held_moves"] for each in school.boss.imports() if each.source] == [1]


def test_a_persons_move_stands_until_it_is_released(school):
    say(school, "jamf", campus="North")
    school.boss.move_devices(["N1", "N2"], "South")
    assert say(school, "jamf", campus="North").kept == school.sync("N2", campus="North").kept == 1
    assert serials_of(school.tech.devices()) == ["N3", "N4"]
    school.boss.release_campus(["N1", "N2"])
    assert serials_of(school.tech.devices()) == NORTH


def test_rows_that_repeat_a_serial_are_merged_with_the_enrolled_or_latest_first(school):
    rows = [
        InventoryRow("A1", "Pending", "North", asset_tag="T7", line=2),
        InventoryRow("a1", "Enrolled", udid="udid-a1", line=3),
        InventoryRow("A2", location="Old", campus="North", last_seen=school.later(days=-9), line=4),
        InventoryRow("A2", location="New", last_seen=school.later(days=-1), line=5),
    ]
    assert [each.line for each in school.boss.import_devices(rows).skipped] == [2, 4]
    first, second = map(school.boss.device, ("A1", "A2"))
    assert (first.name, first.asset_tag, second.location) == ("Enrolled", "T7", "New")


def test_two_files_with_different_udids_do_not_take_turns(school):
    say(school, "jamf", udid="first")
    say(school, "kandji", udid="second")
    school.fleet.add(second := SimulatedDevice("N1", "second"))
    say(school, "jamf", udid="first")
    school.run(Query(), ["N1"])
    assert len(second.received) == 1


def test_texts_that_look_the_same_are_the_same_on_every_route(school):
    say(school, None, "A1", campus="E\u0301cole", location="Room\u00a07")
    say(school, None, "A2", campus="\u00c9cole", location=" Room\n 7\u200b")
    school.run(SetFields({"location": "Room\t7"}), ["N1"])
    school.run(SetFields({"location": "İzmir"}), ["N2"])
    assert school.boss.campuses() == ["North", "South", "École"]
    assert serials_of(school.boss.devices(location="room\u00a07")) == ["A1", "A2", "N1"]
    for spelling in ("İzmir", "izmir", "İZMİR"):
        assert serials_of(school.boss.devices(location=spelling)) == ["N2"]
        assert serials_of(school.boss.devices(search=spelling[:3])) == ["N2"]


def test_an_import_reports_a_tag_that_it_leaves_on_two_devices(school):
    school.sync("S1", asset_tag="t1")
    clerk = school.user("clerk", "inventory.manage")
    rows = [
        InventoryRow(serial, asset_tag=tag)
        for serial, tag in zip(NORTH, ["T1", "T2", "T2", "T3"], strict=True)
    ]
    clashes = clerk.import_devices(rows).tag_clashes
    assert [(each.asset_tag, each.serials) for each in clashes] == [
        ("T1", ["N1"]),
        ("T2", ["N2", "N3"]),
    ]


def test_a_row_that_agrees_with_its_device_still_takes_a_lead_that_is_free(school):
    first = say(school, "jamf", location="Store")
    say(school, "google", location="Store")
    school.boss.undo_import(first.id)
    say(school, "google", location="Store")
    assert school.tech.device("N1").leaders == {"location": "google"}


def test_a_sheet_that_agrees_with_a_manual_value_is_recorded_beside_it(school):
    school.run(LAB, ["N1"])
    say(school, None, location="Lab")
    assert school.tech.device("N1").synced_location == "Lab"


def test_a_row_that_agrees_with_a_device_out_of_sight_is_skipped_all_the_same(school):
    row = InventoryRow("S1", location="Store", last_seen=school.later(days=-1))
    assert school.user("clerk", "inventory.manage").import_devices([row]).skipped
    assert school.boss.device("S1").last_seen is None
