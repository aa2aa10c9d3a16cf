"""People who act while workers are at work, or while others do the same."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import pytest

from bulkjobs import Code, InventoryRow, JobView, Lock, Mood, SetLocation, SetName
from tests.integration.postgres.behind import applied, held_at, someone_waits_for_a_lock, until_held
from tests.support.school import TENANT, at_once, eventually

ROOM = SetLocation("Room 12")


@pytest.fixture
def tech(school):
    school.admin.add_campuses("North", "South")
    school.admin.add_user("tech", grant=["device.manage"], campuses=["North"])
    return school.app.acting_as(TENANT, "tech")


def interrupt(school, me, serials, interruption):
    """Run a job, and interrupt its second slice. Returns it, and its effects as of that return."""
    school.admin.configure(limits={"sweep_targets": 10})
    job = me.submit(ROOM, serials)

    def interrupt_and_count():
        interruption(job)
        return applied(school, job)

    with ThreadPoolExecutor() as threads, ExitStack() as workers:
        with held_at(school, "devices", serials[15]):
            for _ in range(2):
                workers.enter_context(school.working())
            until_held(school)
            count = threads.submit(interrupt_and_count)
            eventually(lambda: count.done() or someone_waits_for_a_lock(school))
        count.result()
        eventually(lambda: not school.app.pulse().pending)
    return job, count.result()


def causes(school, job):
    return dict(
        school.sql(
            "SELECT cause, count(*) FROM bulkjobs.targets WHERE job_id = %s GROUP BY 1", job.id
        )
    )


def test_no_effect_commits_once_cancel_has_returned(school, tech):
    job, count = interrupt(school, tech, school.stock(500), lambda job: tech.cancel(job.id))
    assert 20 <= count == applied(school, job)
    assert causes(school, job) == {None: count, "cancelled": 500 - count}


@pytest.mark.parametrize(
    ("revoke", "cause"),
    [
        (lambda admin: admin.set_user("tech", revoke=["device.manage"]), "permission_revoked"),
        (lambda admin: admin.set_user("tech", active=False), "user_inactive"),
        (lambda admin: admin.set_user("tech", campuses=["South"]), "out_of_scope"),
        (lambda admin: admin.configure(assets=False), "module_disabled"),
    ],
    ids=["permission", "user", "campus", "module"],
)
def test_no_effect_ignores_a_revocation_that_has_committed(school, tech, revoke, cause):
    job, count = interrupt(school, tech, school.stock(100), lambda job: revoke(school.admin))
    assert count == applied(school, job) == 20
    assert causes(school, job) == {None: 20, cause: 80}


def test_no_effect_ignores_a_move_that_has_committed(school, tech):
    serials = school.stock(100)
    job, count = interrupt(
        school, tech, serials, lambda job: school.me.move_devices(serials[12:], "South")
    )
    assert count == applied(school, job) == 20
    assert causes(school, job) == {None: 20, "out_of_scope": 80}
    assert tech.job(job.id).counts.total == 12


def test_a_job_finishes_although_its_devices_are_deleted_under_it(school, tech):
    serials = school.stock(100)
    job, _ = interrupt(school, tech, serials, lambda job: school.me.delete_devices(serials[12:90]))
    view = tech.job(job.id)
    assert (view.status, view.counts.total, applied(school, job)) == ("completed", 22, 22)


def test_an_import_costs_a_running_job_nothing(school, tech):
    serials = school.stock(300)
    school.admin.configure(limits={"sweep_targets": 10})
    job = tech.submit(ROOM, serials)
    rows = [InventoryRow(serial, "Renamed", "North", "Attic") for serial in serials]
    with ThreadPoolExecutor() as threads, held_at(school, "devices", serials[-1]):
        importing = threads.submit(school.me.import_devices, rows)
        until_held(school)
        for _ in range(5):
            school.app.worker().sweep()
    with school.working():
        school.me.import_devices([row._replace(location="Cellar") for row in rows])
        school.finished(job, tech)

    assert importing.result().changed == applied(school, job) == 300
    assert {target.attempts for target in tech.targets(job.id)} == {1}
    assert {device.synced_location for device in tech.devices()} == {"Cellar"}


def test_a_command_and_its_receipt_go_on_beside_an_import_that_then_moves_its_device(school):
    [mac], serials = school.simulate(1), school.stock(30)
    school.admin.add_campuses("South")
    rows = [InventoryRow(serial, "Renamed") for serial in serials]
    rows.append(InventoryRow(mac.serial, campus="South"))
    with ThreadPoolExecutor() as threads, held_at(school, "devices", serials[-1]):
        importing = threads.submit(school.me.import_devices, rows)
        until_held(school)
        waiting = threads.submit(school.admin.add_user, "late")
        eventually(lambda: someone_waits_for_a_lock(school))
        job = school.me.wait(school.me.submit(Lock(), [mac.serial]).id, timeout=20)
        assert (job.all_succeeded, importing.done(), waiting.done()) == (True, False, False)
    assert importing.result().moved == 1
    assert [target.campus for target in school.me.targets(job.id)] == ["South"]
    assert school.me.history(mac.serial).items[0].after == "South"


def test_resolving_a_rename_does_not_deadlock_with_an_import_that_holds_its_device(school):
    [mac], [moved] = school.simulate(1), school.stock(1)
    school.admin.add_campuses("South")
    mac.mood = Mood.OFFLINE
    school.me.run(school.me.submit(SetName(), {mac.serial: "Ours"}).id)
    resolve = partial(school.me.resolve, [mac.serial], ran=True, note="Seen on its screen")
    rows = [InventoryRow(mac.serial, location="Attic"), InventoryRow(moved, campus="South")]
    with ThreadPoolExecutor() as threads, held_at(school, "devices", mac.serial):
        importing = threads.submit(school.me.import_devices, rows)
        until_held(school)
        resolving = threads.submit(lambda: (resolve(dry_run=True), resolve()))
        eventually(lambda: resolving.done() or someone_waits_for_a_lock(school))
    assert importing.result().moved == 1
    assert "An import is running" in str(resolving.exception())
    resolve()
    device = school.me.device(mac.serial)
    assert (device.name, device.location) == ("Ours", "Attic")


def test_overlapping_jobs_end_as_the_last_one_meant_under_three_workers(school):
    serials = school.stock(200)
    school.admin.configure(limits={"sweep_targets": 7})
    with school.working(), school.working(), school.working():
        jobs = [
            school.me.submit(SetLocation(f"Room {n}"), serials[:: -1 if n % 2 else 1])
            for n in range(5)
        ]
        views = [school.finished(job) for job in jobs]
    assert {device.location for device in school.me.devices()} == {"Room 4"}
    assert not any(view.counts.failed for view in views)
    effects = Counter(item.job_id for item in school.me.audit() if item.serial and item.job_id)
    assert effects == Counter({view.id: view.counts.succeeded for view in views})


def submit_at_once(school, operations, **options):
    """From a connection each, as several servers would."""
    serials = school.stock(5)
    people = [school.connect().acting_as(TENANT) for _ in operations]
    outcomes = at_once(
        [
            partial(me.submit, operation, serials, **options)
            for me, operation in zip(people, operations, strict=True)
        ]
    )
    return Counter(each.id if isinstance(each, JobView) else each for each in outcomes)


def test_requests_that_race_with_one_key_get_one_job_and_use_up_no_limit(school):
    school.admin.configure(limits={"creations_per_minute": 1, "max_open_jobs": 1})
    outcomes = submit_at_once(school, [ROOM] * 8, key="cart-7")
    [job] = school.me.jobs()
    assert outcomes == {job.id: 8}


def test_requests_that_race_with_one_key_and_other_content_are_refused(school):
    outcomes = submit_at_once(school, [SetLocation(f"Room {n}") for n in range(8)], key="cart-7")
    [job] = school.me.jobs()
    assert outcomes == {job.id: 1, Code.KEY_REUSED: 7}


@pytest.mark.parametrize(
    ("limit", "code"),
    [("creations_per_minute", Code.RATE_LIMITED), ("max_open_jobs", Code.TOO_MANY_OPEN_JOBS)],
)
def test_a_limit_holds_against_racing_submitters(school, limit, code):
    school.admin.configure(limits={limit: 3})
    outcomes = submit_at_once(school, [ROOM] * 12)
    assert outcomes == {code: 9, **{job.id: 1 for job in school.me.jobs()}}


def test_the_open_limit_holds_when_retries_race(school):
    serials = school.stock(2)
    jobs = [school.me.submit(ROOM, serials) for _ in range(8)]
    school.admin.configure(assets=False)
    school.app.run_until_idle()
    school.admin.configure(assets=True, limits={"max_open_jobs": 2})
    outcomes = at_once([partial(school.me.retry, job.id) for job in jobs])
    assert outcomes.count(Code.TOO_MANY_OPEN_JOBS) == 6
    assert school.app.pulse().pending == 4
