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


@pytest.fixture(autouse=True)
def _compiled(monkeypatch, tmp_path):
    keep_bytecode(monkeypatch, tmp_path)


@contextmanager
def process(command, check):
    outputs = []
    yield lambda: outputs.append(subprocess.check_output(command, text=True))
    assert check(outputs[0])


def compare(race, arguments, check, imports, goal, what):
    seconds = race.run(
        {
            "ours": partial(process, [BULKJOBS, *arguments], check),
            "bare": partial(process, [sys.executable, "-c", f"import {imports}"], "".__eq__),
        },
        rounds=7,
    )
    race.report_ratio(
        f"`bulkjobs {what}` over `import {imports}`",
        seconds["ours"] / seconds["bare"],
        f"{seconds['ours'] * 1000:.0f} and {seconds['bare'] * 1000:.0f} ms",
        at_most=goal,
    )


def test_help(race):
    compare(race, ["--help"], lambda output: "set-location" in output, "click", 4, "--help")


def test_jobs_list(race, url):
    with District(url) as district:
        district.add("school", 5_000)
        jobs = [district.submit("school")[1] for _ in range(10)]
        district.app.run_until_idle()

    def lists_all(output):
        return all(job.id[:8] in output for job in jobs)

    arguments = ["jobs", "list", "--database", url]
    compare(race, arguments, lists_all, "sqlalchemy, psycopg", 1.5, "jobs list")


def test_jobs_list_over_http(race, url, monkeypatch):
    with District(url) as district:
        district.add("school", 5_000)
        jobs = [district.submit("school")[1] for _ in range(10)]
        district.app.run_until_idle()
        monkeypatch.setenv("BULKJOBS_TOKEN", district.app.admin().create_token(USER).token)

    def lists_all(output):
        return all(job.id[:8] in output for job in jobs)

    command = [BULKJOBS, "jobs", "list"]
    with serving(url) as address:
        monkeypatch.setenv("BULKJOBS_URL", address)
        seconds = race.run(
            {
                "server": partial(process, command, lists_all),
                "database": partial(process, [*command, "--database", url], lists_all),
            },
            rounds=15,
        )
    race.report_ratio(
        "`bulkjobs jobs list` through a server, over the same on the database",
        seconds["server"] / seconds["database"],
        f"{seconds['server'] * 1000:.0f} and {seconds['database'] * 1000:.0f} ms",
        at_most=0.5,
    )
