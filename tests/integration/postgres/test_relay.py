"""A slice's commit takes the start of the next along."""

import math

import psycopg
import pytest

from bulkjobs import Restart, SetLocation
from bulkjobs.adapters.postgres import database
from bulkjobs.adapters.postgres.pipeline import Pipeline
from bulkjobs.domain.inventory.campuses import Campus
from bulkjobs.ports.storage import Gate
from tests.integration.postgres.behind import applied, on_update
from tests.support.school import TENANT

ROOM = SetLocation("Room 12")
_OPEN = """SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
           AND application_name = 'bulkjobs' AND xact_start IS NOT NULL"""


@pytest.fixture(autouse=True)
def _runs_never_end_by_the_clock(monkeypatch):
    monkeypatch.setattr(database, "_PLANS_LAST", math.inf)


def jobs_in(school, tenants, size):
    """Each tenant's own, on devices of its own."""
    jobs = []
    for tenant in (f"school{number}" for number in range(tenants)):
        me = school.found(tenant)
        school.app.admin(tenant).configure(limits={"max_targets": size})
        jobs.append(me.submit(ROOM, school.stock(size, tenant, tenant)))
    return jobs


@pytest.mark.parametrize("tenants", [1, 7])
def test_a_slice_costs_one_round_trip(school, monkeypatch, tenants):
    jobs, trips, send = jobs_in(school, tenants, 1_487), [], Pipeline.send
    monkeypatch.setattr(Pipeline, "send", lambda self: trips.append(1) or send(self))
    school.app.run_until_idle()
    assert [applied(school, job) for job in jobs] == [1_487] * tenants
    assert 30 * tenants <= len(trips) <= 35 * tenants + 16


def test_one_sweep_takes_one_slice_of_each_tenant_and_leaves_nothing_open(school):
    jobs = jobs_in(school, 7, 123)
    school.app.worker(concurrency=2).sweep()
    assert [applied(school, job) for job in jobs] == [50] * 7
    assert school.sql(_OPEN) == [(0,)]


def test_a_worker_that_stops_rolls_back_what_it_had_begun(school):
    jobs, slices = jobs_in(school, 3, 487), []

    def stop_at_the_second(*done):
        slices.append(done)
        if len(slices) == 2:
            worker._halt()

    worker = school.app.worker(concurrency=1, observer=stop_at_the_second)
    worker.run_until_idle()
    assert sorted(applied(school, job) for job in jobs) == [0, 50, 50]
    assert school.sql(_OPEN) == [(0,)]


def test_a_slice_that_fails_at_its_commit_costs_the_next_tenant_nothing(school):
    jobs = jobs_in(school, 3, 123)
    on_update(school, "devices", "SCHOOL100070", "RAISE 'No' USING ERRCODE = '23514'")
    school.app.worker(concurrency=1).run_until_idle()
    assert [applied(school, job) for job in jobs] == [123, 122, 123]
    assert school.sql("SELECT max(attempts) FROM bulkjobs.targets") == [(1,)]


def test_a_commit_stands_although_the_next_slice_cannot_begin(school):
    jobs_in(school, 1, 3)
    storage = school.admin.context.storage
    [due] = storage.due_work().jobs
    with psycopg.connect(school.direct_url) as other, storage.begin(TENANT, Gate.WORK) as uow:
        other.execute("LOCK bulkjobs.targets")
        uow.campuses.save(Campus("East"))
        assert uow.commit(then=due) is None
    assert school.sql("SELECT tenant_id FROM bulkjobs.campuses WHERE name = 'East'") == [(TENANT,)]


def test_a_command_does_not_wait_for_a_run_of_local_slices_to_end(school):
    macs, order = school.simulate(3), []
    jobs_in(school, 2, 4_987)
    worker = school.app.worker(concurrency=1, observer=lambda job, *_: order.append(job.remote))
    school.me.submit(Restart(), [mac.serial for mac in macs])
    worker.run_until_idle()
    assert order.index(True) < 100 < len(order)


def test_a_run_does_not_keep_the_last_connection_from_others(school, monkeypatch):
    jobs_in(school, 1, 3)
    storage = school.admin.context.storage
    [due] = storage.due_work().jobs
    with storage.begin(TENANT, Gate.WORK) as uow, uow.commit(then=due) as begun:
        monkeypatch.setattr(database, "POOL_SIZE", 1)
        assert begun.commit(then=due) is None
