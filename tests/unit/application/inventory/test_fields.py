"""Jobs on any field, on several at once, and on tags, which stay unique."""

from dataclasses import fields

import pytest

from bulkjobs import (
    DeviceView,
    Entry,
    InventoryRow,
    ReleaseField,
    SetAssetTag,
    SetFields,
    SetLocation,
)
from bulkjobs.domain.inventory.fields import FIELDS, JOB_FIELDS
from tests.unit.application.school import LAB, NORTH, refused, serials_of

HAND_OUT = {
    "N1": {"location": "Room 1", "assigned_to": "Pupil 1"},
    "N2": {"location": "", "assigned_to": "Pupil 2", "notes": "Line 1\nLine 2"},
    "N3": {"location": None},
}


def undo(school, job):
    return school.tech.run(school.tech.undo(job.id).id)


def tags(school, serials=NORTH):
    return [school.boss.device(serial).asset_tag for serial in serials]


def test_every_field_is_in_a_row_and_in_a_view():
    assert set(FIELDS) <= set(InventoryRow._fields) & {each.name for each in fields(DeviceView)}


@pytest.mark.parametrize("name", JOB_FIELDS)
def test_a_field_is_set_found_cleared_released_and_undone(school, name):
    def held():
        device = school.tech.device("N1")
        return getattr(device, name), getattr(device, f"{name}_owner")

    school.sync("N1", **{name: "Synced"})
    school.run(SetFields({name: "Mine"}), ["N1"])
    assert held() == ("Mine", "manual")
    assert serials_of(school.tech.devices(**{name: "MINE"})) == ["N1"]
    assert serials_of(school.tech.devices(field=name)) == ["N1"]
    school.run(SetFields({name: None}), ["N1"])
    assert held() == (None, "manual")
    released = school.run(ReleaseField(name), ["N1"])
    assert held() == ("Synced", "sync")
    undo(school, released)
    assert held() == (None, "manual")
    assert [each.after for each in school.tech.history("N1") if each.field == name][:4] == [
        None, "Synced", None, "Mine",
    ]  # fmt: skip


def test_only_sources_give_a_model_and_only_a_move_a_campus():
    for make in (
        lambda: SetFields({"model": "X"}),
        lambda: ReleaseField("campus"),
        lambda: SetFields({}),
    ):
        with refused("invalid_input"):
            make()


def test_a_hand_out_of_rooms_and_pupils_is_one_job_and_one_undo(school):
    before = school.tech.devices()
    [first, second, blank] = school.tech.preview(SetFields(), HAND_OUT).items
    assert (first.changes["location"].before, first.changes["assigned_to"].after) == (
        "Store",
        "Pupil 1",
    )
    assert (list(second.changes), blank.unchanged) == (["assigned_to", "notes"], True)
    job = school.run(SetFields(), HAND_OUT)
    assert (job.input, job.all_succeeded) == (
        {"fields": ["location", "assigned_to", "notes"]},
        True,
    )
    assert school.target(job).result["changes"]["location"] == {
        "before": "Store",
        "after": "Room 1",
    }
    device = school.tech.device("N2")
    assert (device.location, device.location_owner, device.notes) == (
        "Store",
        "sync",
        "Line 1\nLine 2",
    )
    undone = undo(school, job)
    assert (undone.counts.total, school.job(job).undone_by) == (2, undone.id)
    assert school.tech.devices() == before


def test_the_last_intent_wins_field_by_field(school):
    old = school.tech.pause(school.tech.submit(SetFields(), HAND_OUT).id)
    school.run(SetFields({"assigned_to": "Later"}), ["N1"])
    school.tech.run(school.tech.resume(old.id).id)
    device = school.tech.device("N1")
    assert (device.location, device.assigned_to) == ("Room 1", "Later")
    assert school.target(old).result["superseded"] == ["assigned_to"]
    assert school.tech.job(old.id).partly_superseded == 1
    [finding] = school.tech.diagnose(old.id).findings
    assert (finding.code, finding.count) == ("partly_superseded", 1)


def test_every_bad_cell_comes_in_one_refusal(school):
    rows = [
        Entry("N1", {"location": "#N/A", "status": "x" * 201}, 2),
        Entry("N2", {"status": "Spare"}, 3),
        Entry("n2", {"status": "Lost", "notes": "2030-01-07"}, 4),
    ]
    with refused("invalid_input") as refusal:
        school.tech.submit(SetFields(), rows)
    problems = refusal.value.details["problems"]
    assert [(each["line"], each["field"]) for each in problems] == [
        (2, "location"),
        (2, "status"),
        (4, "status"),
    ]


def test_undoing_jobs_newest_first_walks_all_the_way_back(school):
    jobs = [school.run(SetLocation(room), ["N1"]) for room in "ABC"]
    assert school.tech.preview_undo(jobs[0].id).items[0].superseded_by == jobs[2].id
    for job, room in zip(reversed(jobs), ("B", "A", "Store"), strict=True):
        undo(school, job)
        assert school.location("N1") == room
    assert school.tech.device("N1").location_owner == "sync"


def test_a_job_whose_undo_was_undone_stands_in_the_way_again(school):
    first, second = (school.run(SetLocation(room), ["N1"]) for room in "AB")
    undo(school, undo(school, second))
    assert (school.location("N1"), school.job(second).undone_by) == ("B", None)
    assert school.outcomes(undo(school, first)) == ["cancelled: superseded"]
    assert school.job(first).undone_by is None


def test_a_job_is_undone_again_when_its_redo_is(school):
    undone = undo(school, job := school.run(SetLocation("A"), ["N1"]))
    undo(school, undo(school, undone))
    assert (school.job(job).undone_by, school.job(undone).undone_by) == (undone.id, None)


def test_a_tag_for_two_devices_is_refused_without_naming_one_out_of_sight(school):
    school.sync("N4", asset_tag="t4")
    school.sync("S1", asset_tag="T5")
    with refused("invalid_input") as refusal:
        school.tech.submit(SetAssetTag(), {"N1": "T4", "N2": "T5", "N3": "T6", "N4": "t6"})
    problems = refusal.value.details["problems"]
    assert {each["serial"]: each["reason"].split(" on ")[1] for each in problems} == {
        "N1": "N4", "N2": "a device of another campus", "N3": "N4", "N4": "N3",
    }  # fmt: skip
    with refused("invalid_input", "would also be on"):
        school.tech.submit(SetFields({"asset_tag": "T9"}), ["N1", "N2"])


def test_devices_that_already_share_a_tag_may_keep_it(school):
    for serial in ("N1", "N2"):
        school.sync(serial, asset_tag="T1")
    assert school.run(SetAssetTag(), {"N1": "t1", "N2": "T1"}).all_succeeded


def test_tags_can_go_round_in_a_ring_larger_than_a_slice_and_back(school):
    school.limit(sweep_targets=3)
    serials = school.enrol_many(11)
    school.run(SetAssetTag(), {serial: f"T{number}" for number, serial in enumerate(serials)})
    before = tags(school, serials)
    job = school.tech.submit(
        SetAssetTag(), dict(zip(serials, before[1:] + before[:1], strict=True))
    )
    school.app.worker().sweep()
    assert tags(school, serials) == before[1:] + before[:1]
    undo(school, job)
    assert tags(school, serials) == before


def test_half_of_a_swap_is_not_made(school):
    school.run(SetAssetTag(), {"N1": "T1", "N2": "T2"})
    job = school.tech.submit(SetAssetTag(), {"N1": "T2", "N2": "T1", "N3": "T3"})
    school.boss.move_devices(["N2"], "South")
    school.work()
    assert (tags(school), school.outcomes(job)) == (
        ["T1", "T2", "T3", None],
        ["failed: tag_taken", "succeeded"],
    )
    school.boss.move_devices(["N2"], "North")
    school.tech.run(school.tech.retry(job.id).id)
    assert tags(school) == ["T2", "T1", "T3", None]


def test_of_two_jobs_that_give_one_tag_the_second_fails(school):
    school.tech.submit(SetAssetTag(), {"N1": "T1"})
    assert school.outcomes(school.run(SetAssetTag(), {"N2": "T1"})) == ["failed: tag_taken"]


def test_a_refusal_at_a_limit_says_who_can_raise_it(school):
    school.limit(max_targets=1, creations_per_minute=1)
    with refused(
        "too_many_serials", "administrator or the operator can raise the limit max_targets"
    ):
        school.tech.submit(LAB, NORTH)
    school.tech.submit(LAB, ["N1"])
    with refused("rate_limited", "can raise the limit creations_per_minute"):
        school.tech.submit(LAB, ["N1"])
