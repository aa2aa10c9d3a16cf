"""How soon a command answers, beside a Python that only imports what it cannot do without."""

import subprocess
import sys
from contextlib import contextmanager
from functools import partial

import pytest

from benchmarks.support.bytecode import keep_bytecode
from benchmarks.support.daemon import BULKJOBS
from benchmarks.support.district import USER, District
from benchmarks.support.web import serving

DRIVERS = "sqlalchemy, psycopg"


@pytest.fixture(autouse=True)
def _compiled(monkeypatch, tmp_path):
    keep_bytecode(monkeypatch, tmp_path)


@contextmanager
def process(command, check):
    outputs = []
    yield lambda: outputs.append(subprocess.check_output(command, text=True))
    assert check(outputs[0])


def compare(race, arguments, check, imports, goal, what, where=None):
    seconds = race.run(
        {
            "ours": partial(process, [BULKJOBS, *arguments], check),
            "bare": partial(process, [sys.executable, "-c", f"import {imports}"], "".__eq__),
        },
        rounds=15,
    )
    race.report_ratio(
        f"`bulkjobs {what}`{f' {where},' if where else ''} over `import {imports}`",
        seconds["ours"] / seconds["bare"],
        f"{seconds['ours'] * 1000:.0f} and {seconds['bare'] * 1000:.0f} ms",
        at_most=goal,
    )


def test_help(race):
    compare(race, ["--help"], lambda output: "set-location" in output, "click", 4, "--help")


@pytest.fixture
def school(url):
    """A check that an output lists its ten jobs, and a token."""
    with District(url) as district:
        district.add("school", 5_000)
        jobs = [district.submit("school")[1] for _ in range(10)]
        district.app.run_until_idle()
        token = district.app.admin().create_token(USER).token
    return lambda output: all(job.id[:8] in output for job in jobs), token


def test_jobs_list(race, url, school):
    arguments, (lists_all, _) = ["jobs", "list", "--database", url], school
    compare(race, arguments, lists_all, DRIVERS, 1.3, "jobs list")


def test_jobs_list_over_http(race, url, school, monkeypatch):
    """In half of what it took on the database in 0.1, which was at best 1.5 times the imports."""
    lists_all, token = school
    monkeypatch.setenv("BULKJOBS_TOKEN", token)
    with serving(url) as address:
        monkeypatch.setenv("BULKJOBS_URL", address)
        compare(
            race, ["jobs", "list"], lists_all, DRIVERS, 1.5 / 2, "jobs list", "through a server"
        )
