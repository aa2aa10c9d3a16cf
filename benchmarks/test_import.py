"""Importing a CSV file, beside a bare COPY of it into a table with the same indexes."""

import itertools
import statistics
import subprocess
import time
from contextlib import contextmanager
from functools import partial

import psycopg
import pytest

import bulkjobs
from benchmarks.support import daemon
from benchmarks.support.district import USER, rows
from bulkjobs.entrypoints.files.importing import import_file
from tests.support.postgres import OWNER

_BARE_TABLE = """
    CREATE TABLE bare (LIKE bulkjobs.devices INCLUDING ALL) WITH (fillfactor = 70);
    ALTER TABLE bare ALTER tenant_id SET DEFAULT 'school'"""


def csv_of(size, *, tags=False):
    header = "serial,name,campus,location" + ",asset_tag" * tags
    lines = (
        f"{row.serial},{row.name},{row.campus},{row.location}" + f",T{number:06}" * tags
        for number, row in enumerate(rows(range(size)))
    )
    return "\n".join(itertools.chain([header], lines)).encode()


@contextmanager
def new_school(server):
    with server.database(OWNER) as name, bulkjobs.connect(url := server.url(name, OWNER)) as app:
        app.init("school", USER)
        yield url, app.acting_as()


@contextmanager
def by_import(server, data, source=None, *, again=False, cpu=None):
    """`cpu` collects this process's own seconds, which a busy machine disturbs less."""

    def load():
        started = time.process_time()
        reports.append(import_file(me, data, source=source))
        if cpu is not None:
            cpu.append(time.process_time() - started)

    with new_school(server) as (_, me):
        reports = []
        if again:
            import_file(me, data, source=source)
        yield load
        assert (reports[0].unchanged if again else reports[0].added) == data.count(b"\n")


@contextmanager
def by_copy(server, data):
    def load():
        columns = data[: data.index(b"\n")].decode()
        statement = f"COPY bare ({columns}) FROM STDIN (FORMAT csv, HEADER)"
        with connection.cursor().copy(statement) as copy:
            copy.write(data)

    with new_school(server) as (url, _), psycopg.connect(url, autocommit=True) as connection:
        connection.execute(_BARE_TABLE)
        yield load
        assert connection.execute("SELECT count(*) FROM bare").fetchone() == (data.count(b"\n"),)


@pytest.mark.parametrize("tags", [False, True], ids=["plain", "tags"])
@pytest.mark.parametrize("source", [None, "jamf"])
def test_import(race, server, source, tags):
    data, cpu = csv_of(100_000, tags=tags), {"first": [], "again": []}
    seconds = race.run(
        {
            "first": partial(by_import, server, data, source, cpu=cpu["first"]),
            "copy": partial(by_copy, server, data),
            "again": partial(by_import, server, data, source, again=True, cpu=cpu["again"]),
        },
        rounds=3,
    )
    what = f"100,000{' with tags' * tags}{' from a source' * bool(source)}"
    for title, ours, other, goal in (
        (f"Importing {what} over a bare COPY", "first", "copy", 3),
        (f"Importing {what} again over the first time", "again", "first", 0.6),
    ):
        detail = f"{seconds[ours]:.2f} and {seconds[other]:.2f} s"
        detail += f"; {statistics.median(cpu[ours]):.2f} s of Python"
        race.report_ratio(title, seconds[ours] / seconds[other], detail, at_most=goal)


def test_growth(race, server):
    sizes = {"large": 100_000, "small": 10_000}
    seconds = race.run({k: partial(by_import, server, csv_of(n)) for k, n in sizes.items()})
    detail = f"{seconds['large']:.2f} and {seconds['small']:.2f} s"
    ratio = seconds["large"] / seconds["small"]
    race.report_ratio("Importing 100,000 over importing 10,000", ratio, detail, at_most=12)


def peak_of_command(url, path, source="jamf"):
    command = [daemon.BULKJOBS, "devices", "import", path, "--source", source, "--database", url]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        peak = 0
        while process.poll() is None:
            peak = daemon.peak_megabytes(process.pid) or peak
            time.sleep(0.01)
    assert process.returncode == 0
    return peak


def test_memory(race, server, tmp_path):
    path = tmp_path / "devices.csv"
    path.write_bytes(csv_of(100_000))
    with new_school(server) as (url, _):
        peak = peak_of_command(url, path)
    race.report_ratio("The command's peak MB for 100,000", peak, "resident", at_most=300)

    path.write_bytes(csv_of(500_000))
    with new_school(server) as (url, _):
        first, again = (peak_of_command(url, path) for _ in range(2))
        second = peak_of_command(url, path, "google")
        path.write_bytes(path.read_bytes().replace(b",Store", b",Hall"))
        changed = peak_of_command(url, path)
    detail = (
        f"resident; {first:.0f} the first time, {second:.0f} from a second source, "
        f"and {changed:.0f} with every room changed"
    )
    race.report_ratio("The command's peak MB for 500,000 again", again, detail, at_most=400)
