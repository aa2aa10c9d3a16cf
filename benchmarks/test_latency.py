"""One job of 500 on a running worker, from before it is submitted until it has finished."""

import time
from contextlib import contextmanager

import pytest

from benchmarks.support import daemon, rivals
from benchmarks.support.district import USER, District

SETTLE = 0.3  # seconds, for a worker to be really idle


@pytest.fixture
def district(url):
    with District(url) as district:
        district.add("small", 5_000)
        district.add("large", 100_000)
        district.tidy()
        yield district


@pytest.fixture
def one_job(district):
    @contextmanager
    def contestant():
        serials, jobs = district.serials("small"), []

        def submit_and_wait():
            jobs.append(district.submit("small", serials))
            wait_for(jobs[0][1])

        time.sleep(SETTLE)
        yield submit_and_wait
        district.verify(jobs)

    with daemon.worker(district.url), daemon.watcher(district.url) as wait_for:
        yield contestant


def test_on_an_idle_worker(race, district, one_job):
    @contextmanager
    def by_queue():
        def enqueue_and_wait():
            queue.enqueue(jobs)
            queue.wait()

        # Its targets are stored beforehand, while ours are checked and stored on the clock.
        with district.jobs(["small"], **rivals.NEVER) as jobs:
            time.sleep(SETTLE)
            yield enqueue_and_wait

    rivals.install(district.url)
    with rivals.pgqueuer(district.url, rivals.PER_DEVICE) as queue:
        queue.start()
        seconds = race.run({"ours": one_job, "pgqueuer": by_queue}, rounds=15)
    race.report_ratio(
        "One job of 500, submit to done, over pgqueuer's time",
        seconds["ours"] / seconds["pgqueuer"],
        f"{seconds['ours'] * 1000:.0f} and {seconds['pgqueuer'] * 1000:.0f} ms",
        at_most=0.5,
    )


def test_beside_another_tenants_backlog(race, district, one_job):
    @contextmanager
    def crowded():
        me = district.app.acting_as("large", USER)
        _, backlog = district.submit("large", district.serials("large", 100_000))
        with one_job() as work:
            yield work
        assert me.cancel(backlog.id).stopped > 50_000

    seconds = race.run({"crowded": crowded, "idle": one_job})
    race.report_ratio(
        "One job of 500 beside a backlog of 100,000, over its idle time",
        seconds["crowded"] / seconds["idle"],
        f"{seconds['crowded'] * 1000:.0f} and {seconds['idle'] * 1000:.0f} ms",
        at_most=3,
    )
