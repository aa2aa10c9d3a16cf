"""What is yet to happen, and what became of a decision."""

from bulkjobs import Erase, Restart, SetFields, SetLocation, SetName
from tests.unit.application.school import LAB, refused, serials_of


def test_a_preview_names_the_scheduled_job_that_will_overwrite_a_device(school):
    rows = {"N1": {"location": "Gym"}, "N2": {"location": "Lab"}, "N3": {"status": "Spare"}}
    later = school.boss.submit(SetFields(), rows, not_before=school.later(days=1))
    preview = school.tech.preview(LAB, ["N1", "N2", "N3", "N4"])
    assert [item.overwritten_by for item in preview.items] == [later.id, None, None, None]
    [warning] = preview.warnings
    assert f"Job {later.id[:8]} of boss" in warning
    assert "on 1 device" in warning
    assert not school.tech.preview(LAB, ["N1"], not_before=school.later(days=2)).warnings


def test_a_preview_says_that_its_start_time_has_passed(school):
    [warning] = school.tech.preview(LAB, ["N1"], not_before=school.later(hours=-1)).warnings
    assert "has passed, so the job starts at once" in warning


def test_a_pending_target_has_its_coming_value(school):
    start = school.later(days=1)
    rooms = school.tech.submit(SetLocation(), {"N1": "Gym", "N2": "Hall"}, not_before=start)
    names = school.tech.submit(SetName(), {"N1": "Front desk"}, not_before=start)
    assert school.target(rooms, "N2").coming == {"location": "Hall"}
    assert school.target(names).coming == {"name": "Front desk"}
    school.wait(days=1)
    assert school.target(rooms, "N2").coming == {}


def test_an_approver_sees_the_threshold_and_what_became_of_their_own_decisions(school):
    assert school.tech.approval_threshold() is None
    school.limit(erase_approval_above=0)
    assert school.tech.approval_threshold() == 0
    head, jobs = school.user("head", "job.approve"), []
    for serial, decide in (("N1", head.approve), ("N2", head.reject), ("N3", school.boss.reject)):
        jobs.append(decide(school.tech.submit(Erase(queue_offline=True), [serial], expect=1).id))
        school.settle()
    assert [(job.id, job.status) for job in head.decisions()] == [
        (jobs[1].id, "cancelled"),
        (jobs[0].id, "completed"),
    ]
    assert len(head.decisions(limit=1).items) == 1
    with refused("forbidden"):
        school.tech.decisions()


def test_uncertain_commands_are_listed_for_whoever_could_resolve_them(school):
    for serial in ("N1", "N2"):
        school.lose(Restart(), serial)
        school.wait(seconds=1)
    assert serials_of(school.boss.uncertain()) == ["N1", "N2"]
    assert serials_of(school.boss.uncertain(limit=1)) == ["N1"]
    assert school.user("south", "device.command", campuses=["South"]).uncertain() == []
