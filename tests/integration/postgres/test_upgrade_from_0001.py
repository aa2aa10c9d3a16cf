"""What 0.2 must work out from a database that 0.1 wrote, with open jobs and a past."""

from collections import Counter
from unicodedata import normalize
from unittest.mock import ANY

import pytest

import bulkjobs
from bulkjobs import ClearPasscode, Mood, Platform, RemoveProfile, ShutDown, SimulatedDevice
from bulkjobs.application.jobs.views import Counts
from tests.integration.postgres.freeze import thaw
from tests.support.school import TENANT


@pytest.fixture
def jobs(empty):
    """Their ids, by their keys."""
    facts = thaw(empty, "0001-eventful")
    empty.app.upgrade()
    empty.fleet.add(
        *(SimulatedDevice(f"MAC{n}", f"udid-{n}", platform=Platform.MACOS) for n in range(8)),
        SimulatedDevice("IPAD", "abcd-1"),
    )
    return facts["jobs"]


def test_the_past_is_told_as_it_would_be_today(empty, jobs):
    me = empty.me
    cancel = me.job(jobs["cancelled"]).cancel
    assert (cancel.by, cancel.stopped, cancel.not_recalled) == ("boss", 1, 1)
    deleted = me.job(jobs["deleted"])
    assert (deleted.counts.hidden, deleted.all_succeeded) == (1, True)
    [settled] = me.targets(jobs["resolved"])
    assert (settled.resolved.by, settled.resolved.note) == ("ada", "It is still on")
    assert [pin.state for pin in me.pins("MAC7")] == ["unknown"]
    assert me.retire_devices(["MAC7"]).items[0].check == "unchecked"
    assert me.device("CLOCK").last_seen is None


def test_its_commands_hold_later_ones_to_todays_rules(empty, jobs):
    me = empty.me
    assert me.retry(jobs["old name"]).released == 0
    with pytest.raises(bulkjobs.Refusal, match="may still have a copy queued"):
        me.submit(ShutDown(), ["MAC3"])
    empty.fleet.devices["udid-4"].mood = Mood.OFFLINE
    removal = me.run(me.submit(RemoveProfile("wifi"), ["MAC4"]).id)
    assert me.targets(removal.id).items[0].error.code == "earlier_command"


def test_its_open_jobs_run_and_a_token_under_another_spelling_is_found(empty, jobs):
    empty.me.submit(ClearPasscode(), ["IPAD"])
    for wait in (0, 7 * 24 * 3_600, 60):
        empty.clock.advance(seconds=wait)
        empty.app.run_until_idle()
    assert empty.me.job(jobs["scheduled"]).all_succeeded
    assert empty.me.job(jobs["later"]).all_succeeded
    assert empty.fleet.devices["abcd-1"].received[0].unlock_token == b"the unlock token"


def test_its_values_moves_and_undos_are_as_they_would_be_today(empty, jobs):
    me = empty.me
    assert me.campuses() == ["North", "École"]
    assert [each.serial for each in me.devices(campus="École")] == ["A3", "E1", "E2"]
    assert (me.device("A3").location, me.device("A3").campus_owner) == ("Room 7", "manual")
    assert me.job(me.job(jobs["tag"]).undone_by).undoes == jobs["tag"]
    for key, room in (("b", "Room A"), ("a", "Store")):
        me.run(me.undo(jobs[key]).id)
        assert me.device("A1").location == room
    rows = [bulkjobs.InventoryRow(serial, None, "North", "Gym") for serial in ("A1", "A2", "A3")]
    me.import_devices(rows, source="jamf")
    devices = [me.device(row.serial) for row in rows]
    assert [(each.campus, each.location) for each in devices] == [
        ("North", "Gym"), ("North", "Bin"), ("École", "Gym"),
    ]  # fmt: skip


def test_its_values_and_results_are_found_through_todays_indexes(empty):
    jobs = thaw(empty, "0001-eventful")["jobs"]
    empty.sql("""UPDATE bulkjobs.devices SET name = 'İzmir Ω', asset_tag = 'Ç-1', location = 'ÉTAGE'
                 WHERE serial = 'A3'""")
    empty.app.upgrade()
    me = empty.me
    for wanted in ({"name": "izmir ω"}, {"asset_tag": "ç-1"}, {"location": "étage"}):
        assert [each.serial for each in me.devices(**wanted)] == ["A3"]
    assert [each.serial for each in me.devices(platform="ios")] == ["IPAD"]
    for job_id in jobs.values():
        statuses = Counter(each.status for each in me.targets(job_id))
        assert me.job(job_id).counts == Counts(statuses.total(), **statuses, hidden=ANY)
        for status, many in statuses.items():
            assert len(me.targets(job_id, status=status).items) == many


def test_an_undo_that_was_waiting_runs_and_restores_todays_spelling(empty):
    jobs = thaw(empty, "0001-eventful")["jobs"]
    empty.sql(f"""
        UPDATE bulkjobs.jobs SET operation = 'device.undoLocation', not_before = NULL,
            input = '{{"job_id": "{jobs["b"]}"}}' WHERE id = '{jobs["later"]}';
        UPDATE bulkjobs.targets SET argument = 'Room\u00a0A' WHERE job_id = '{jobs["later"]}';
        UPDATE bulkjobs.targets SET result = replace(result::text, 'Room A', 'Room\u00a0A')::json
        WHERE serial IN ('A1', 'A2')""")
    empty.app.upgrade()
    empty.clock.advance(days=8)
    empty.app.run_until_idle()
    me = empty.me
    assert (me.device("A1").location, me.job(jobs["b"]).undone_by) == ("Room A", jobs["later"])
    me.run(me.undo(me.history("A2").items[0].job_id).id)
    assert me.device("A2").location == "Room A"
    me.run(me.undo(jobs["a"]).id)
    assert me.device("A1").location == me.device("A2").location == "Store"


def test_a_device_that_was_moved_twice_is_released_to_where_it_was_imported(empty):
    thaw(empty, "0001-eventful")
    empty.sql("""
        INSERT INTO bulkjobs.audit (tenant_id, at, actor, action, field, serial, before, after)
        SELECT tenant_id, at, actor, action, field, serial, after, before FROM bulkjobs.audit
        WHERE action = 'device.move';
        UPDATE bulkjobs.devices SET campus = 'North' WHERE serial = 'A3'""")
    empty.app.upgrade()
    assert empty.me.release_campus(["A3"]).items[0].campus == "North"


def test_a_superuser_can_upgrade_a_plain_owners_database_for_both(empty):
    thaw(empty, "0001-eventful")
    superuser = empty.connect(empty.direct_url)
    superuser.upgrade()
    for app in (empty.app, superuser):
        assert app.acting_as(TENANT).device("MAC4").waiting
        assert all(check.ok for check in app.doctor() if "security" in check.name)


def test_its_whole_trail_is_found_through_every_filter(empty, jobs):
    me, trail = empty.me, empty.me.audit().items
    [(stored,)] = empty.sql(f"SELECT count(*) FROM bulkjobs.audit WHERE tenant_id = '{TENANT}'")
    assert len(trail) == stored == sum(each.entries for each in me.audit_summary()) > 50
    assert list(bulkjobs.every(lambda **page: me.audit(**page | {"limit": 7}))) == trail
    for name in ("actor", "action", "job_id"):
        for value in {getattr(entry, name) for entry in trail} - {None}:
            assert me.audit(**{name: value}).items == [
                e for e in trail if getattr(e, name) == value
            ]
    for campus in me.campuses():
        its = [entry for entry in trail if normalize("NFC", entry.campus or "") == campus]
        assert me.audit(campus=campus).items == its
    middle = trail[len(trail) // 2].at
    assert me.audit(since=middle).items == [entry for entry in trail if entry.at >= middle]
    assert me.audit(until=middle).items == [entry for entry in trail if entry.at < middle]
    assert me.audit(import_rows=False).items == trail  # 0.1 wrote one entry for a whole import


def test_its_first_user_administers_it_and_nobody_supervises(empty, jobs):
    new = {"tenant.admin", "job.supervise"}
    users = empty.me.admin().users()
    assert {user.name: user.permissions & new for user in users} == {
        "ada": set(),
        "boss": {"tenant.admin"},
        "eve": set(),
    }
