"""Freeze a populated database of today's schema, which every later migration must then keep.

Run `python -m tests.integration.postgres.freeze` once for each schema version that is released,
and never again for that version.
"""

import json
from pathlib import Path

import bulkjobs
from tests.integration.postgres.behind import run_program
from tests.integration.postgres.populate import answers, populate
from tests.support.postgres import PostgresServer
from tests.support.school import TENANT, School

FROZEN = Path(__file__).with_name("frozen")


def freeze(school):
    clock = bulkjobs.SettableClock()
    school.app = school.connect(clock=clock)
    token = populate(school, TENANT)
    clock.advance(minutes=1)
    school.app.run_until_idle()  # looks up the receipts

    [(revision,)] = school.sql("SELECT version_num FROM bulkjobs.alembic_version")
    # These two get their one row from the migrations.
    left_out = [f"--exclude-table=bulkjobs.{name}" for name in ("alembic_version", "heartbeat")]
    dump = run_program(
        school, "pg_dump", "--data-only", "--column-inserts", *left_out, school.direct_url
    )
    kept = ("INSERT", "SELECT pg_catalog.setval")
    statements = [line for line in dump.splitlines(keepends=True) if line.startswith(kept)]
    facts = {"at": clock.now().isoformat(), "token": token, "answers": answers(school.app, TENANT)}
    FROZEN.mkdir(exist_ok=True)
    (FROZEN / f"{revision}.sql").write_text("".join(statements), "utf-8")
    (FROZEN / f"{revision}.json").write_text(json.dumps(facts) + "\n")


if __name__ == "__main__":
    with (
        PostgresServer() as server,
        School(server, server.url(server.create_database()), FROZEN) as school,
    ):
        freeze(school)
