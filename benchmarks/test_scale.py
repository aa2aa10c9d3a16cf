"""A target should cost the same whatever else the database holds."""

from contextlib import ExitStack, contextmanager
from functools import partial

import pytest

from benchmarks.support import daemon
from benchmarks.support.district import JOB_SIZE, District
from tests.support.postgres import OWNER

JOBS = 10  # of 500, one after another, so that one transaction runs at a time in every case


@pytest.fixture
def districts(server):
    """Two alike, each in a database of its own. A test makes the second one large."""
    with ExitStack() as stack:
        names = [stack.enter_context(server.database(OWNER)) for _ in range(2)]
        small, large = (stack.enter_context(District(server.url(each, OWNER))) for each in names)
        small.add("school", 5_000)
        yield small, large


@contextmanager
def sweep(district, jobs=JOBS, size=JOB_SIZE):
    serials = district.serials("school", jobs * size)
    submitted = [district.submit("school", serials[index::jobs]) for index in range(jobs)]
    yield district.app.run_until_idle
    district.verify(submitted)


def compare(race, what, small, large, jobs=JOBS, size=JOB_SIZE):
    small.tidy()
    large.tidy()
    contestants = {"large": partial(sweep, large, jobs, size), "small": partial(sweep, small)}
    seconds = race.run(contestants, rounds=5 if size == JOB_SIZE else 3)
    costs = seconds["large"] / (jobs * size), seconds["small"] / (JOBS * JOB_SIZE)
    detail = f"{costs[0] * 1e6:.0f} and {costs[1] * 1e6:.0f} µs"
    race.report_ratio(f"Cost per target, {what}", costs[0] / costs[1], detail, at_most=1.3)


def test_one_job_of_100_000(race, districts):
    small, large = districts
    large.add("school", 100_000)
    compare(race, "in one job of 100,000", small, large, jobs=1, size=100_000)
    with (
        daemon.worker(large.url) as worker,
        daemon.watcher(large.url) as wait_for,
        large.jobs(["school"], 100_000) as [(_, job)],
    ):
        wait_for(job, every=0.1)
        peak = daemon.peak_megabytes(worker.pid)
    race.report_ratio("A worker's peak MB in that job", peak, "resident", at_most=200)


def test_a_million_devices_and_finished_targets(race, districts):
    small, large = districts
    large.add("school", 1_000_000)
    admin = large.app.admin("school")
    admin.configure(limits={"sweep_targets": 2_000})
    for _ in range(10):
        large.submit("school", large.serials("school", 100_000))
    large.app.run_until_idle()
    admin.configure(limits={"sweep_targets": None})
    compare(race, "among a million devices and finished targets", small, large)


def test_2_000_idle_tenants(race, districts):
    small, large = districts
    large.add("school", 5_000)
    for number in range(2_000):
        large.add(f"idle{number}", 5)
        large.submit(f"idle{number}", large.serials(f"idle{number}", 5))
    large.app.run_until_idle()
    compare(race, "beside 2,000 idle tenants", small, large)
