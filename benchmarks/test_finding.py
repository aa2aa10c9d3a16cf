"""A first page should cost about the same in a large tenant, job or trail as in a small one."""

from contextlib import ExitStack, contextmanager
from functools import partial

import bulkjobs
from benchmarks.support.district import USER, District, serial
from tests.support.postgres import OWNER

PAGE, READS = 50, 10
INSIDE = "a search inside a serial"  # which reads every device, and has no target
MODELS = {"5CD": "Chromebook 11", "C02": "MacBook Air", "DMP": "iPad", "R9Y": "Galaxy Tab"}


def row(number):
    """Rooms of 30, and serials that begin alike for each model, as a maker's do."""
    prefix = list(MODELS)[number % len(MODELS)]
    return bulkjobs.InventoryRow(
        prefix + serial(number)[3:],
        name=f"Device {number:07}",
        campus=f"Campus {number // 30 % 10}",
        location=f"Room {number // 30:05}",
        asset_tag=f"T{number:07}",
        model=MODELS[prefix],
        assigned_to=f"pupil{number:07}@example.org",
        status="Lost" if number % 997 == 0 else "Deployed",
    )


def questions(last):
    """About the last device, which no order of reading comes to early."""
    return {
        "a search for a serial": {"search": last.serial},
        "a search for the start of a serial": {"search": last.serial[:6]},
        "a search for the last maker's serials": {"search": "R9Y"},
        "a search for the start of a tag": {"search": last.asset_tag[:-1]},
        "a search for the start of a name": {"search": last.name[:-2]},
        "a search for the start of a room": {"search": last.location[:-1]},
        "a search for what every name starts with": {"search": "device"},
        "a location": {"location": last.location},
        "a tag": {"asset_tag": last.asset_tag},
        "a person": {"assigned_to": last.assigned_to},
        "a rare status": {"status": "lost"},
        "a common status": {"status": "deployed"},
        "the model with the last serials": {"model": "Galaxy Tab"},
        "a campus": {"campus": last.campus},
        INSIDE: {"search": last.serial[-6:]},
    }


@contextmanager
def pair_of_districts(server):
    with ExitStack() as stack:
        names = [stack.enter_context(server.database(OWNER)) for _ in range(2)]
        yield [stack.enter_context(District(server.url(name, OWNER))) for name in names]


@contextmanager
def reading(read):
    answers = []
    yield lambda: answers.extend(read() for _ in range(READS))
    assert all(getattr(answer, "items", answer) for answer in answers)


def compare(race, large, small, suffix, at_most):
    """Both hold the same reads by name."""
    pairs = {
        (name, size): partial(reading, reads[name])
        for name in large
        for size, reads in (("large", large), ("small", small))
    }
    seconds = race.run(pairs, rounds=3)
    for name in large:
        ours, other = (seconds[name, size] / READS for size in ("large", "small"))
        detail = f"{ours * 1e3:.1f} and {other * 1e3:.1f} ms"
        if name == INSIDE:
            race.report(f"{name}, {suffix}", detail)
        else:
            race.report_ratio(f"{name}, {suffix}", ours / other, detail, at_most=at_most)


def test_among_a_million_devices(race, server):
    def reads(district, size):
        district.add("school", 0)
        for start in range(0, size, 250_000):
            rows = map(row, range(start, min(size, start + 250_000)))
            district.app.admin("school").mirror_devices(rows)
        district.tidy()
        devices = partial(district.app.acting_as("school", USER).devices, limit=PAGE)
        return {name: partial(devices, **each) for name, each in questions(row(size - 1)).items()}

    with pair_of_districts(server) as (large, small):
        compare(race, reads(large, 1_000_000), reads(small, 10_000), "1,000,000 over 10,000", 3)


def test_of_a_job_ten_times_the_size(race, server):
    def reads(district, size):
        """The last 60 targets fail, since the technician loses their campus meanwhile."""
        district.add("school", 0)
        admin, boss = district.app.admin("school"), district.app.acting_as("school", USER)
        serials = [serial(number) for number in range(size)]
        admin.mirror_devices(
            bulkjobs.InventoryRow(each, campus="South" if n >= size - 60 else "North")
            for n, each in enumerate(serials)
        )
        admin.add_user("both", grant=["device.manage"], campuses=["North", "South"])
        tech = district.app.acting_as("school", "both")
        for number in range(size // 100):
            tech.run(tech.submit(bulkjobs.SetLocation(f"Room {number}"), serials[:10]).id)
        job = tech.submit(bulkjobs.SetLocation("Lab"), serials)
        admin.set_user("both", campuses=["North"])
        district.app.run_until_idle()
        admin.set_user("both", campuses=["North", "South"])
        district.tidy()
        return {
            "A technician's job": partial(tech.job, job.id),
            "Its targets": partial(tech.targets, job.id, limit=PAGE),
            "Its failed targets": partial(tech.targets, job.id, status="failed", limit=PAGE),
            "The job list": partial(tech.jobs, limit=PAGE),
            "The jobs with failures": partial(tech.jobs, status="failed", limit=PAGE),
            "The audit trail since a time": partial(boss.audit, since=job.created_at, limit=PAGE),
        }

    with pair_of_districts(server) as (large, small):
        compare(race, reads(large, 73_000), reads(small, 7_300), "at ten times the size", 1.5)
