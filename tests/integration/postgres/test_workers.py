"""A worker among locks, failing writes and lost connections, and one that is killed."""

import signal

import psycopg
import pytest

from bulkjobs import Restart, SetLocation, SettableClock
from tests.integration.postgres.behind import applied, held_at, on_update, until_held
from tests.support.school import eventually

ROOM = SetLocation("Room 12")
_LISTENER = """SELECT pid FROM pg_stat_activity
               WHERE datname = current_database() AND query LIKE 'LISTEN%'"""


def troubled(school, job):
    """The targets that did not succeed at their first attempt."""
    return {
        each.serial: (each.status, each.attempts, each.error and each.error.code)
        for each in school.me.targets(job.id)
        if (each.status, each.attempts) != ("succeeded", 1)
    }


def test_a_locked_device_costs_only_its_own_target_an_attempt(school):
    serials, clock = school.stock(120), SettableClock()
    school.app = school.connect(clock=clock)
    job = school.me.submit(ROOM, serials)
    with psycopg.connect(school.direct_url) as other:
        other.execute("UPDATE bulkjobs.devices SET name = 'Held' WHERE serial = %s", [serials[70]])
        school.app.run_until_idle()
        assert troubled(school, job) == {serials[70]: ("pending", 1, "transient_failure")}
    clock.advance(seconds=7)
    school.app.run_until_idle()
    assert troubled(school, job) == {serials[70]: ("succeeded", 2, None)}
    assert applied(school, job) == 120


def test_a_locked_job_is_charged_nothing_and_holds_up_no_other(school):
    serials = school.stock(20)
    held, other = school.me.submit(ROOM, serials[:10]), school.me.submit(ROOM, serials[10:])
    with psycopg.connect(school.direct_url) as holder:
        holder.execute("SELECT FROM bulkjobs.jobs WHERE id = %s FOR UPDATE", [held.id])
        school.app.worker().sweep()
    assert (applied(school, held), applied(school, other)) == (0, 10)
    school.app.run_until_idle()
    assert troubled(school, held) == {}


@pytest.mark.parametrize(
    ("state", "cause"), [("40001", "transient_failure"), ("23514", "operation_failed")]
)
def test_a_device_whose_write_fails_fails_alone_after_three_attempts(school, state, cause):
    serials, clock = school.stock(120), SettableClock()
    school.app = school.connect(clock=clock)
    on_update(school, "devices", serials[70], f"RAISE 'Private words' USING ERRCODE = '{state}'")
    job = school.me.submit(ROOM, serials)
    for attempts, status in enumerate(("pending", "pending", "failed"), 1):
        school.app.run_until_idle()
        assert troubled(school, job) == {serials[70]: (status, attempts, cause)}
        clock.advance(seconds=13)
    assert (applied(school, job), school.me.job(job.id).status) == (119, "completed")
    assert "Private" not in str(school.sql("SELECT * FROM bulkjobs.targets"))


def test_a_submission_wakes_a_worker_even_after_its_listener_was_cut_off(school):
    serials = school.stock(3)
    # Notifications need a session of their own, which a pooler does not give.
    with school.working(school.direct_url, interval=3_600):
        for _ in range(2):
            [(listener,)] = eventually(lambda: school.sql(_LISTENER))
            for _ in range(3):
                assert school.finished(school.me.submit(ROOM, serials)).counts.succeeded == 3
            school.sql("SELECT pg_terminate_backend(%s, 10000)", listener)


def test_a_connection_lost_inside_a_slice_charges_nothing(school):
    serials = school.stock(120)
    job = school.me.submit(ROOM, serials)
    with held_at(school, "targets", serials[70]):
        school.enter_context(school.working())
        until_held(school)
        school.sql("""SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
                      WHERE datname = current_database() AND wait_event = 'PgSleep'""")
    school.finished(job)
    assert (applied(school, job), troubled(school, job)) == (120, {})


@pytest.mark.parametrize("table", ["devices", "targets"])
def test_a_worker_killed_inside_a_slice_leaves_no_half_result(school, table):
    serials = school.stock(200)
    job = school.me.submit(ROOM, serials)
    with held_at(school, table, serials[70]):
        worker = school.start("worker")
        until_held(school)
        worker.signal(signal.SIGKILL)
        assert applied(school, job) == 50
    with psycopg.connect(school.direct_url) as waiter:
        waiter.execute("SELECT FROM bulkjobs.jobs FOR UPDATE")  # until its transaction has ended
        assert applied(school, job) in (50, 100)

    successor = school.start("worker")
    school.finished(job)
    assert (applied(school, job), troubled(school, job)) == (200, {})
    assert successor.stops_when_asked()


@pytest.mark.parametrize("table", ["audit", "devices"])
@pytest.mark.parametrize("size", [1, 7])
def test_a_locked_table_is_charged_to_no_device_and_is_logged(school, caplog, table, size):
    job = school.me.submit(ROOM, school.stock(size))
    with psycopg.connect(school.direct_url) as other:
        other.execute(f"LOCK bulkjobs.{table} IN EXCLUSIVE MODE")
        school.app.worker().sweep()
    assert set(troubled(school, job).values()) == {("pending", 0, None)}
    assert [record.job_id for record in caplog.records] == [job.id]
    school.app.run_until_idle()
    assert troubled(school, job) == {}


def test_a_claim_that_fails_is_logged_and_costs_no_attempt(school, caplog):
    macs = school.simulate(3)
    job = school.me.submit(Restart(), [mac.serial for mac in macs])
    with psycopg.connect(school.direct_url) as other:
        other.execute("LOCK bulkjobs.targets IN EXCLUSIVE MODE")
        school.app.worker().sweep()
    assert set(troubled(school, job).values()) == {("pending", 0, None)}
    assert [record.job_id for record in caplog.records] == [job.id]
    school.app.run_until_idle()
    assert [len(mac.received) for mac in macs] == [1, 1, 1]
