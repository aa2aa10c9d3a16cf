"""Campuses are renamed, merged and removed, and whatever names them follows."""

import pytest

from bulkjobs import InventoryRow
from tests.unit.application.school import LAB, NORTH, SOUTH, refused, serials_of


def test_after_a_rename_grants_jobs_sources_and_the_trail_follow(school):
    auditor = school.user("auditor", "audit.read")
    rows = [InventoryRow("N1", campus="North", location="Gym")]
    earlier = school.boss.import_devices(rows, source="jamf")
    school.admin.set_source("google", campus_map={"/N": "North"})
    job, trail = school.tech.submit(LAB, ["N2"]), auditor.audit().items
    school.admin.rename_campus("north", "Lincoln High")
    assert auditor.audit().items == trail
    school.work()
    assert (school.job(job).all_succeeded, school.tech.campuses()) == (True, ["Lincoln High"])
    assert school.admin.sources()[0].campus_map == {"/N": "Lincoln High"}
    report = school.boss.import_devices(
        [*rows, InventoryRow("NEW1", campus="North")], source="jamf"
    )
    assert (report.added, report.moved, report.held_moves, report.new_campuses) == (1, 0, [], [])
    assert school.boss.undo_import(earlier.id).left == []
    assert (school.location("N1"), school.tech.device("N1").leaders) == ("Store", {})


def test_a_merge_gives_the_users_of_either_campus_the_whole(school):
    southerner = school.user("south", campuses=["South"])
    with refused("conflict", "Merge"):
        school.admin.rename_campus("South", "NORTH")
    school.admin.merge_campuses("South", "North")
    assert serials_of(southerner.devices()) == serials_of(school.tech.devices()) == [*NORTH, *SOUTH]
    assert school.boss.campuses() == ["North"]


def test_a_former_name_can_be_given_to_a_new_campus(school):
    school.admin.merge_campuses("South", "North")
    school.admin.add_campuses("South")
    school.sync("NEW1", campus="South")
    assert school.boss.device("NEW1").campus == "South"


@pytest.mark.parametrize("is_removed", [False, True])
def test_a_campus_that_takes_an_old_name_gets_none_of_its_history(school, is_removed):
    old = school.user("old", "audit.read", "inventory.manage", campuses=["South"])
    earlier = school.boss.import_devices([InventoryRow("S1", location="Gym")])
    school.boss.delete_devices(SOUTH)
    trail = old.audit().items
    if is_removed:
        school.admin.remove_campus("South")
    else:
        school.admin.rename_campus("South", "Annex")
        school.admin.rename_campus("Annex", "Old South")
    school.wait(minutes=1)
    school.admin.add_campuses("South")
    new = school.user("new", "audit.read", "inventory.manage", campuses=["South"])
    school.sync("NEW1", campus="South")
    assert serials_of(new.audit()) == serials_of(school.boss.audit(campus="South")) == ["NEW1"]
    assert [each.entries for each in new.audit_summary()] == [1]
    assert old.audit().items == ([] if is_removed else trail)
    assert [each.counts for each in new.imports()] == [{"added": 1}]
    for read, wanted in ((new.history, "S1"), (new.past_import, earlier.id)):
        with refused("not_found"):
            read(wanted)
    assert is_removed or old.history("S1").items


def test_nor_that_of_a_campus_that_went_with_its_imports_undo(school):
    auditor = school.user("auditor", "audit.read", campuses=["South"])
    school.boss.import_devices([InventoryRow("W1", campus="West")])
    school.boss.undo_import(school.boss.imports().items[0].id)
    school.wait(minutes=1)
    school.admin.rename_campus("South", "West")
    assert set(serials_of(auditor.audit())) == set(SOUTH)


def test_only_an_empty_campus_is_removed(school):
    school.retire(*SOUTH)
    with refused("conflict", "has devices"):
        school.admin.remove_campus("South")
    school.boss.move_devices(NORTH, "South")
    school.admin.remove_campus("North")
    assert (school.boss.campuses(), school.tech.rights().campuses) == (["South"], frozenset())
