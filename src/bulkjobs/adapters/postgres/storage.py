"""The storage port on PostgreSQL, with the few reads that cross tenants."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import datetime
from pathlib import Path

from bulkjobs.adapters.postgres import citus, schema
from bulkjobs.adapters.postgres.database import Database
from bulkjobs.adapters.postgres.listener import listening
from bulkjobs.adapters.postgres.pipeline import Opening
from bulkjobs.adapters.postgres.quotas import PostgresQuotas
from bulkjobs.adapters.postgres.transaction import Transaction
from bulkjobs.adapters.postgres.unit_of_work import IDENTITY, PostgresUnitOfWork, tenant_of
from bulkjobs.domain.access.tenants import Tenant
from bulkjobs.domain.inventory.fields import FieldName
from bulkjobs.ports.authorisation import AuthorisationFactory
from bulkjobs.ports.clock import Clock
from bulkjobs.ports.storage import Backlog, Check, Chore, DueJob, DueWork, Gate, UnitOfWork

_OVERVIEW: Opening = (("SET LOCAL bulkjobs.overview = on", {}), ("SELECT clock_timestamp()", {}))
# Indexes catch up late, so that they do it for many slices at once, and not while those run.
_DUE_WORK = """
    SELECT 'job', created_at, tenant_id, id::text, operation, remote, connectors, sets
    FROM bulkjobs.jobs WHERE wake_at <= %(now)s
    UNION ALL
    SELECT 'sync', sync_at, tenant_id, name, NULL, NULL, NULL, NULL
    FROM bulkjobs.connectors WHERE sync_at <= %(now)s
    UNION ALL
    SELECT 'notices', min(due_at), tenant_id, destination, NULL, NULL, NULL, NULL
    FROM bulkjobs.notices WHERE due_at <= %(now)s GROUP BY tenant_id, destination
    UNION ALL
    SELECT 'indexes', min(at), tenant_id, '', NULL, NULL, NULL, NULL
    FROM bulkjobs.changed_devices WHERE at <= now() - interval '10 minutes' GROUP BY tenant_id
    UNION ALL
    SELECT 'next', min(wake_at), NULL, NULL, NULL, NULL, NULL, NULL
    FROM bulkjobs.jobs WHERE wake_at > %(now)s
    ORDER BY 2, 4"""
_IDENTITY_OF_A_PRIMARY = f"SELECT CASE WHEN NOT pg_is_in_recovery() THEN ({IDENTITY}) END"
_WITH_RESTORED = f"""
    SELECT 'job', created_at, tenant_id, id::text, operation, remote, connectors, sets
    FROM bulkjobs.jobs WHERE finished_at IS NULL AND remote AND coalesce(wake_at > %(now)s, true)
    AND NOT starts_with(database, %(identity)s || '/')
    UNION ALL {_DUE_WORK}"""
_BACKLOG = """
    SELECT coalesce(sum(pending), 0), coalesce(sum(running), 0), coalesce(sum(uncertain), 0),
           min(wake_at) FILTER (WHERE wake_at <= %(now)s)
    FROM bulkjobs.jobs WHERE finished_at IS NULL OR uncertain > 0"""
_UNPROTECTED = """
    SELECT relname FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
    WHERE relnamespace = 'bulkjobs'::regnamespace AND relkind = 'r' AND attname = 'tenant_id'
    AND NOT row_security_active(pg_class.oid)"""


class PostgresStorage:
    def __init__(
        self,
        url: str,
        clock: Clock | None = None,
        authorisation: AuthorisationFactory | None = None,
        folder: Path | None = None,
    ) -> None:
        self._database = Database(url, folder, for_host=authorisation is not None)
        self._clock, self._authorisation = clock, authorisation
        self.quotas = PostgresQuotas(self._database)

    def begin(
        self, tenant: str, gate: Gate, ahead: DueJob | None = None
    ) -> AbstractContextManager[UnitOfWork]:
        return PostgresUnitOfWork(
            self._database, tenant, gate, self._clock, self._authorisation, ahead
        )

    def tenants(self) -> list[Tenant]:
        query = """SELECT tenant_id, first_user, assets, limits, restores
                   FROM bulkjobs.tenants ORDER BY tenant_id"""
        with Transaction(self._database, _OVERVIEW) as sql:
            return list(map(tenant_of, sql.rows(query)))

    def due_work(self, *, restored: bool = False) -> DueWork:
        with Transaction(self._database, _OVERVIEW) as sql:
            now = self._now(sql)
            identity = sql.rows(_IDENTITY_OF_A_PRIMARY)[0][0] if restored else None
            rows = sql.rows(_WITH_RESTORED if restored else _DUE_WORK, now=now, identity=identity)
        jobs, chores, next_at = [], [], None
        for kind, at, tenant, name, operation, remote, through, sets in rows:
            if kind == "job":
                fields = tuple(map(FieldName, sets))
                jobs.append(DueJob(tenant, name, operation, remote, tuple(through), fields))
            elif kind == "next":
                next_at = at
            else:
                chores.append(Chore(tenant, kind, name))
        return DueWork(now, jobs, chores, next_at)

    def backlog(self) -> Backlog:
        with Transaction(self._database, _OVERVIEW) as sql:
            now = self._now(sql)
            [(pending, running, uncertain, due_since)] = sql.rows(_BACKLOG, now=now)
            [(seen_at,)] = sql.rows("SELECT max(seen_at) FROM bulkjobs.heartbeat")
        return Backlog(now, pending, running, uncertain, due_since, seen_at)

    def beat(self) -> None:
        with Transaction(self._database, _OVERVIEW) as sql:
            # Passed over if another worker holds it, who may be frozen and must not stop us.
            sql.write(
                """UPDATE bulkjobs.heartbeat SET seen_at = %(now)s
                   WHERE id IN (SELECT id FROM bulkjobs.heartbeat FOR UPDATE SKIP LOCKED)""",
                now=self._now(sql),
            )
            sql.commit()

    def listen(self, wake: Callable[[], None]) -> AbstractContextManager[None]:
        return listening(self._database, wake)

    def upgrade(self) -> None:
        self._database.upgrade()

    def distribute(self) -> int:
        return self._database.distribute()

    def checks(self) -> list[Check]:
        with Transaction(self._database, [("SELECT current_user, pg_is_in_recovery()", {})]) as sql:
            [(login, is_standby)] = sql.opened[0]
            if is_standby:
                return [
                    Check("database", False, "It is a standby. Use the primary, or promote it.")
                ]
            unprotected = {name for (name,) in sql.rows(_UNPROTECTED)}
            # With no tenant named, a sound policy shows nothing.
            for table in ("tenants", "devices", "jobs", "targets", "audit"):
                unprotected |= {table for _ in sql.rows(f"SELECT FROM bulkjobs.{table} LIMIT 1")}
            sharding = citus.checks(sql.driver)
        exposed = (
            f"It does not bind {login} on: {', '.join(sorted(unprotected))}. For each, run ALTER "
            "TABLE bulkjobs.NAME ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY, and drop any "
            "policy that bulkjobs did not make."
        )
        return [
            Check("schema", True, f"It is at version {schema.REVISION}, as this program needs."),
            Check(
                "row-level security",
                not unprotected,
                exposed if unprotected else f"It binds {login}.",
            ),
            *sharding,
        ]

    def close(self) -> None:
        self._database.close()

    def _now(self, sql: Transaction) -> datetime:
        now: datetime = self._clock.now() if self._clock else sql.opened[0][0][0]
        return now
