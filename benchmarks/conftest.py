"""One server for the whole run, and the table of figures at its end."""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path

import pytest

from benchmarks.support.race import Figure, Race
from tests.support.postgres import OWNER, PostgresServer

FIGURES = pytest.StashKey[list[Figure]]()


@pytest.fixture(scope="session")
def server():
    """Over loopback TCP, with fsync and synchronous commits on."""
    with PostgresServer(tcp=True, settings={"shared_buffers": "512MB"}) as started:
        yield started


@pytest.fixture(autouse=True)
def _own_spool(monkeypatch, tmp_path):
    """Or each server would leave one in the user's data folder."""
    monkeypatch.setenv("BULKJOBS_SPOOL", str(tmp_path / "spool"))


@pytest.fixture
def url(server):
    """An empty database, as its plain owner, so that row-level security binds every contestant."""
    with server.database(OWNER) as name:
        yield server.url(name, OWNER)


@pytest.fixture
def race(request):
    benchmark = partial(request.getfixturevalue, "benchmark")  # which warns if it goes unused
    return Race(benchmark, request.config.stash.setdefault(FIGURES, []))


def pytest_terminal_summary(terminalreporter, config):
    if not (figures := config.stash.get(FIGURES, [])):
        return
    terminalreporter.section("figures")
    for figure in figures:
        terminalreporter.write_line(f"| {figure.what} | {figure.measured} | {figure.outcome} |")
    folder = Path(config.rootpath, ".benchmarks")
    folder.mkdir(exist_ok=True)
    (folder / "figures.json").write_text(json.dumps(list(map(asdict, figures)), indent=1))
