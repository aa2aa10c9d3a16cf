"""Start-up time is import time, so a command loads only what it needs."""

import subprocess
import sys

import pytest

SCRIPT = """
import sys
from bulkjobs.entrypoints.cli import main
assert main(sys.argv[1:]) == 0
print(*sys.modules)
"""
NOT_FOR_A_LIST = {
    "alembic", "apprise", "cryptography", "fastapi", "httpx2", "pydantic", "rich", "yaml",
    "sqlalchemy.dialects.postgresql",
    "bulkjobs.adapters.memory.fleet",
    "bulkjobs.application.inventory",
    "bulkjobs.application.jobs.submit",
    "bulkjobs.application.remote",
    "bulkjobs.application.worker",
    "bulkjobs.entrypoints.files.lists",
    "bulkjobs.entrypoints.files.reports",
}  # fmt: skip


def loaded_by(*arguments):
    return set(
        subprocess.check_output([sys.executable, "-c", SCRIPT, *arguments], text=True).split()
    )


def test_the_help_loads_no_command():
    assert loaded_by("--help") & {*NOT_FOR_A_LIST, "bulkjobs.application"} == set()


@pytest.mark.usefixtures("district")
def test_a_list_loads_only_its_own_use_case(cli):
    cli("set-location Lab ZZ001")
    loaded = loaded_by("jobs", "list")
    assert "bulkjobs.application.jobs.read_jobs" in loaded
    assert loaded & NOT_FOR_A_LIST == set()
