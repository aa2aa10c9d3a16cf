"""Reaching behind the product: its tables, triggers on them, and PostgreSQL's own programs."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support.school import eventually

_SESSIONS = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND "


def tenant_tables(school):
    query = """SELECT table_name FROM information_schema.columns
               WHERE table_schema = 'bulkjobs' AND column_name = 'tenant_id' ORDER BY 1"""
    return [name for (name,) in school.sql(query)]


def on_update(school, table, serial, statements):
    school.sql(f"""
        CREATE FUNCTION public.trap() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN {statements}; RETURN NEW; END $$;
        CREATE TRIGGER trap BEFORE UPDATE ON bulkjobs.{table}
        FOR EACH ROW WHEN (NEW.serial = '{serial}') EXECUTE FUNCTION public.trap()""")


@contextmanager
def held_at(school, table, serial):
    """Whoever updates this row stays inside that statement until the block ends."""
    wait = "WHILE NOT pg_try_advisory_xact_lock_shared(1) LOOP PERFORM pg_sleep(0.01); END LOOP"
    on_update(school, table, serial, wait)
    school.sql("SELECT pg_advisory_lock(1)")
    try:
        yield
    finally:
        school.sql("SELECT pg_advisory_unlock(1)")


def until_held(school):
    eventually(lambda: school.sql(_SESSIONS + "wait_event = 'PgSleep'"))


def someone_waits_for_a_lock(school):
    return bool(school.sql(_SESSIONS + "wait_event_type = 'Lock'"))


def applied(school, job):
    """How many devices have the job's effect, provenance, audit row and result. None has some."""
    rows = school.sql(
        """SELECT location = %s, location_manual AND location_stamp_job = job_id,
                  (SELECT count(*) FROM bulkjobs.audit AS a
                   WHERE (a.tenant_id, a.job_id, a.serial) = (t.tenant_id, t.job_id, t.serial)),
                  t.status = 'succeeded'
           FROM bulkjobs.targets AS t JOIN bulkjobs.devices USING (tenant_id, serial)
           WHERE job_id = %s""",
        job.input["location"],
        job.id,
    )
    whole, untouched = (True, True, 1, True), (False, False, 0, False)
    assert set(rows) <= {whole, untouched}
    return rows.count(whole)


def run_program(school, program, *arguments, **environ):
    """One of the server's own version."""
    [(folder,)] = school.sql("SELECT setting FROM pg_config WHERE name = 'BINDIR'")
    command = [Path(folder, program), *arguments]
    done = subprocess.run(command, env=os.environ | environ, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout
