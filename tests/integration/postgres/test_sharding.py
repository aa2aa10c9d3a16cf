"""As much of what Citus needs as plain PostgreSQL can show."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import bulkjobs
from bulkjobs.adapters.postgres import citus, schema
from bulkjobs.container import Container
from bulkjobs.domain.inventory.campuses import Campus
from bulkjobs.ports.faults import CommitUnknown
from bulkjobs.ports.storage import Gate
from tests.support.postgres import PostgresServer
from tests.support.school import TENANT, School

_KEYS_WITHOUT_THE_TENANT = """
    SELECT indexrelid::regclass::text FROM pg_index
    JOIN pg_class ON pg_class.oid = indrelid AND relnamespace = 'bulkjobs'::regnamespace
    JOIN pg_attribute ON attrelid = indrelid AND attname = 'tenant_id'
    WHERE indisunique AND attnum <> ALL (indkey)"""


def test_without_citus_the_command_gives_the_cure_and_changes_nothing():
    with PostgresServer() as server:
        command = [sys.executable, "-m", "bulkjobs", "db", "distribute", "--database", server.url()]
        outcome = subprocess.run(command, capture_output=True, text=True)
        with bulkjobs.connect(server.url()) as app, pytest.raises(bulkjobs.Refusal, match="set up"):
            app.tenants()
    assert outcome.returncode == 1
    assert "CREATE EXTENSION citus" in " ".join(outcome.stderr.split())


def test_data_in_memory_is_not_sharded():
    with bulkjobs.connect("memory://") as app, pytest.raises(bulkjobs.Refusal, match="Citus"):
        app.distribute()


def test_every_unique_key_holds_the_tenant(school):
    assert school.sql(_KEYS_WITHOUT_THE_TENANT) == []


def test_no_policy_is_restrictive_since_a_shard_would_take_it_for_permissive(school):
    assert school.sql("SELECT polname FROM pg_policy WHERE NOT polpermissive") == []


def test_no_bulk_insert_takes_its_tenant_from_a_parameter():
    for path in Path(citus.__file__).parent.glob("*.py"):
        assert not re.search(r"SELECT\s+%\(tenant\)s", path.read_text()), path.name


@pytest.fixture
def as_if_sharded(postgres, owner_url, tmp_path, monkeypatch):
    with School(postgres, owner_url, tmp_path) as school:
        school.app.upgrade()
        monkeypatch.setattr(schema, "is_sharded", lambda driver: True)
        school.found()
        yield school


def test_a_job_runs_under_the_settings_of_a_sharded_database(as_if_sharded):
    job = as_if_sharded.me.submit(bulkjobs.SetLocation("Lab"), as_if_sharded.stock(7))
    as_if_sharded.app.run_until_idle()
    assert as_if_sharded.me.job(job.id).all_succeeded


def test_a_sharded_database_is_neither_dumped_empty_nor_restored_over(as_if_sharded, tmp_path):
    backups, file = Container(as_if_sharded.direct_url).backups(), tmp_path / "bulkjobs.dump"
    file.touch()
    with pytest.raises(bulkjobs.Refusal, match="is sharded"):
        backups.back_up(file)
    with pytest.raises(bulkjobs.Refusal, match="is sharded"), backups.restoring(file):
        pass


def test_a_superuser_is_refused_a_sharded_database(school, monkeypatch):
    monkeypatch.setattr(schema, "is_sharded", lambda driver: True)
    with pytest.raises(bulkjobs.Refusal, match="without SUPERUSER or BYPASSRLS"):
        school.connect(school.direct_url).tenants()


@pytest.mark.parametrize(
    "complaint",
    [
        "WARNING 'failed to commit transaction on worker:5432'",
        "'could not commit transaction for shard 102008' USING ERRCODE = 'XX000'",
        "'failure on connection marked as essential' USING ERRCODE = 'XX000'",
    ],
)
def test_a_commit_that_a_shard_did_not_confirm_is_in_doubt(as_if_sharded, complaint):
    as_if_sharded.sql(f"""
        CREATE FUNCTION complain() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN RAISE {complaint}; RETURN NULL; END $$;
        CREATE CONSTRAINT TRIGGER complains AFTER INSERT ON bulkjobs.campuses INITIALLY DEFERRED
        FOR EACH ROW EXECUTE FUNCTION complain()""")
    storage = as_if_sharded.me.context.storage

    def save(*campuses):
        with storage.begin(TENANT, Gate.WORK) as uow:
            uow.campuses.save(*campuses)
            uow.commit()

    with pytest.raises(CommitUnknown):
        save(Campus("North"))
    save()  # the doubt does not outlast its transaction
