"""A full disk under PostgreSQL, as far as its clients can tell.

Filling a real one takes root. Instead, triggers fail each write to the audit trail and to the
attempts with PostgreSQL's own error, so no job can be accepted, and no result or receipt recorded.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import psycopg

from tests.faults.checker.claims import add_triggers

_TABLE = 'CREATE TABLE checker.full_disks (tenant_id text COLLATE "C")'
_TRIGGERS = (
    """
    CREATE FUNCTION checker.find_room() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER
    SET citus.allow_nested_distributed_execution = on AS $$
    BEGIN
        IF EXISTS (SELECT FROM checker.full_disks WHERE tenant_id = NEW.tenant_id) THEN
            RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device';
        END IF;
        RETURN NULL;
    END $$""",
    *(
        f"""CREATE TRIGGER needs_room AFTER INSERT OR UPDATE ON bulkjobs.{table}
            FOR EACH ROW EXECUTE FUNCTION checker.find_room()"""
        for table in ("audit", "attempts")
    ),
)


def prepare(superuser_url: str, *, on_citus: bool) -> None:
    add_triggers(superuser_url, "checker.full_disks", _TABLE, _TRIGGERS, on_citus=on_citus)


@contextmanager
def filled(connection: psycopg.Connection, tenants: Sequence[str]) -> Iterator[None]:
    for tenant in tenants:
        connection.execute("INSERT INTO checker.full_disks VALUES (%s)", [tenant])
    yield
    connection.execute("DELETE FROM checker.full_disks")
