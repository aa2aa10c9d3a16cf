"""The sweep: 20 tenants, 100,000 devices, 20 jobs of 500."""

from contextlib import ExitStack, contextmanager
from functools import partial

import pytest

import bulkjobs
from benchmarks.support import rivals
from benchmarks.support.delay import distant
from benchmarks.support.district import JOB_SIZE, District

TENANTS = [f"tenant{number}" for number in range(20)]
TARGETS = len(TENANTS) * JOB_SIZE


def populated(url):
    district = District(url)
    for tenant in TENANTS:
        district.add(tenant, 5_000)
    return district


@pytest.fixture
def district(url):
    with populated(url) as district:
        yield district


@contextmanager
def sweep(district, slice_size=50, app=None):
    for tenant in TENANTS:
        district.app.admin(tenant).configure(limits={"sweep_targets": slice_size})
    with district.jobs(TENANTS):
        district.tidy()
        yield (app or district.app).run_until_idle


@contextmanager
def by_queue(district, queue):
    def drain():
        queue.start()
        queue.wait()

    with district.jobs(TENANTS, **rivals.NEVER) as jobs:
        queue.enqueue(jobs)
        district.tidy()
        yield drain
        queue.pause()


@contextmanager
def by_statement(district, apply):
    with district.jobs(TENANTS, **rivals.NEVER) as jobs:
        district.tidy()
        yield partial(apply, jobs)


def test_beside_a_queue_and_plain_sql(race, district):
    rivals.install(district.url)
    with ExitStack() as stack:

        def queue(tuning):
            return partial(
                by_queue, district, stack.enter_context(rivals.pgqueuer(district.url, tuning))
            )

        statements = stack.enter_context(rivals.plain_sql(district.url))
        seconds = race.run(
            {
                "bulkjobs": partial(sweep, district),
                "pgqueuer, a task per device": queue(rivals.PER_DEVICE),
                "pgqueuer, 50 per task": queue(rivals.CHUNKS_OF_50),
                "pgqueuer, 500 per task": queue(rivals.CHUNKS_OF_500),
                "bulkjobs, slices of 500": partial(sweep, district, 500),
                "one SQL statement per job": partial(by_statement, district, statements),
            },
            rounds=7,
        )
    rates = {name: round(TARGETS / each) for name, each in seconds.items()}
    race.report("Targets a second", "; ".join(f"{n} {r:,}" for n, r in rates.items()), rates=rates)
    for ours, theirs, goal in (
        ("bulkjobs", "pgqueuer, a task per device", 12),
        ("bulkjobs", "pgqueuer, 50 per task", 1),
        ("bulkjobs, slices of 500", "one SQL statement per job", 0.85),
    ):
        detail = f"{rates[ours]:,} and {rates[theirs]:,} a second"
        race.report_ratio(
            f"{ours} over {theirs}", rates[ours] / rates[theirs], detail, at_least=goal
        )


def test_the_upkeep_that_a_sweep_leaves_for_later(race, district):
    def catch_up():
        for tenant in TENANTS:
            district.app.admin(tenant).prune()

    @contextmanager
    def after_a_sweep():
        catch_up()
        with district.jobs(TENANTS):
            district.app.run_until_idle()
        district.tidy()
        yield catch_up

    seconds = race.run({"upkeep": after_a_sweep, "sweep": partial(sweep, district)})
    each = {name: f"{took / TARGETS * 1e6:.0f} µs" for name, took in seconds.items()}
    race.report("The indexes' upkeep for a device", f"{each['upkeep']}; its sweep {each['sweep']}")


def test_in_memory(race):
    district = populated("memory://")

    @contextmanager
    def in_memory():
        jobs = [district.submit(tenant) for tenant in TENANTS]
        yield district.app.run_until_idle
        for tenant, job in jobs:
            assert district.app.acting_as(tenant).job(job.id).counts.succeeded == JOB_SIZE

    seconds = race.run({"memory": in_memory})
    race.report("The same sweep on memory://", f"{TARGETS / seconds['memory']:,.0f} a second")


def test_two_milliseconds_from_the_database(race, server, district):
    rounds = 3
    with distant(server.port, round_trip=0.002) as (port, trips):
        with bulkjobs.connect(district.url.replace(f":{server.port}/", f":{port}/")) as far:
            contestants = {
                "far": partial(sweep, district, app=far),
                "near": partial(sweep, district),
            }
            seconds = race.run(contestants, rounds)
        per_slice = trips.value / ((rounds + 1) * TARGETS / 50)
    race.report(
        "2 ms between worker and database",
        f"{TARGETS / seconds['far']:,.0f} a second, beside {TARGETS / seconds['near']:,.0f} with "
        f"none; {per_slice:.1f} round trips a slice, finding the work included",
    )
