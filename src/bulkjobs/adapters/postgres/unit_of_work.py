"""One transaction in one tenant: its context for row-level security, its gate and its stores."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any, Self

from bulkjobs.adapters.postgres import read_ahead
from bulkjobs.adapters.postgres.audit import NEXT_NUMBER, PostgresAudit
from bulkjobs.adapters.postgres.database import Database
from bulkjobs.adapters.postgres.devices import PostgresDevices
from bulkjobs.adapters.postgres.imports import PostgresImports, PostgresSourceRecords
from bulkjobs.adapters.postgres.job_campuses import JobCampuses
from bulkjobs.adapters.postgres.jobs import PostgresJobs
from bulkjobs.adapters.postgres.notices import PostgresNotices
from bulkjobs.adapters.postgres.pipeline import Opening
from bulkjobs.adapters.postgres.records import PostgresRecords
from bulkjobs.adapters.postgres.remote import (
    PostgresAttempts,
    PostgresLateRuns,
    PostgresLinks,
    PostgresPins,
)
from bulkjobs.adapters.postgres.targets import PostgresTargets
from bulkjobs.adapters.postgres.transaction import Transaction, array, as_json, set_local
from bulkjobs.domain.access.credentials import Credential
from bulkjobs.domain.access.grants import Campuses, Grant
from bulkjobs.domain.access.tenants import Limits, Tenant, User, no_such_tenant
from bulkjobs.domain.inventory.campuses import Campus
from bulkjobs.domain.inventory.handovers import Handover
from bulkjobs.domain.inventory.sources import Source
from bulkjobs.domain.notices import Destination
from bulkjobs.domain.remote.connectors import Connector
from bulkjobs.domain.remote.profiles_and_apps import ManagedApp, Profile
from bulkjobs.ports.authorisation import AuthorisationFactory
from bulkjobs.ports.clock import Clock
from bulkjobs.ports.faults import Busy
from bulkjobs.ports.storage import DueJob, Gate

CHANNEL = "bulkjobs"

# Advisory locks, since a waiter for one is not overtaken by later sharers, as one for a row is.
_TENANT_LOCK, _ADMISSION, _LOCAL_SLICES, _IMPORTS = range(4)
_SHARED, _OWN = "pg_advisory_xact_lock_shared(%(key)s, 0)", "pg_advisory_xact_lock(%(key)s, {})"
_TRY = "pg_try_advisory_xact_lock_shared(%(key)s, 0) AND pg_try_advisory_xact_lock(%(key)s, {})"
_GATES = {
    Gate.READ: "true",
    Gate.WORK: f"true, {_SHARED}",
    Gate.ADMIT: f"true, {_SHARED}, {_OWN.format(_ADMISSION)}",
    Gate.INVENTORY: f"true, {_OWN.format(_IMPORTS)}, {_OWN.format(_LOCAL_SLICES)}",
    # It waits for an import first, since all job work would queue behind its wait for the tenant.
    Gate.EXCLUSIVE: f"true, {_OWN.format(_IMPORTS)}, {_OWN.format(_TENANT_LOCK)}",
    Gate.CLAIM: _TRY.format(_ADMISSION),
    # With its number in the audit trail, which spares a slice a round trip.
    Gate.APPLY: f"{_TRY.format(_LOCAL_SLICES)}, {NEXT_NUMBER}",
}
_TENANT = """SELECT clock_timestamp(), tenant_id, first_user, assets, limits, restores
    FROM (SELECT) AS one LEFT JOIN bulkjobs.tenants ON tenant_id = %(tenant)s"""
# A person would rather wait for an import than be refused, and an import takes time to think.
_PATIENT: Opening = (
    ("SET LOCAL lock_timeout = '90s'", {}),
    ("SET LOCAL idle_in_transaction_session_timeout = '60s'", {}),
)

# Children before their parents.
_TABLES = (
    "notices", "destinations", "handovers", "acts",
    "audit", "import_traces", "imports", "source_records", "sources", "late_runs",
    "pins", "attempts", "targets", "job_campuses", "jobs", "links",
    "value_index", "changed_devices", "devices",
    "quotas", "apps", "profiles", "connectors", "credentials", "users", "campuses", "tenants",
)  # fmt: skip
_OF_ITS_DEVICES = """serial = ANY (ARRAY(
    SELECT serial FROM bulkjobs.devices WHERE tenant_id = %(tenant)s AND campus = %(old)s))"""
_NAMING_A_CAMPUS = (
    ("targets", "campus = %(new)s", _OF_ITS_DEVICES),  # while those still have the old name
    ("devices", "campus = %(new)s", "campus = %(old)s"),
    ("devices", "campus_synced = %(new)s", "campus_synced = %(old)s"),
    ("jobs", "campuses = array_replace(campuses, %(old)s, %(new)s)", "%(old)s = ANY (campuses)"),
    ("source_records", "held_campus = %(new)s", "held_campus = %(old)s"),
    (
        "source_records",
        "words = words || jsonb_build_object('campus', %(new)s::text)",
        "words ->> 'campus' = %(old)s",
    ),
)
# A restore makes the table anew; a standby that takes over starts a new timeline.
IDENTITY = """
    SELECT concat_ws('/', system_identifier, left(pg_walfile_name(pg_current_wal_lsn()), 8),
                     (SELECT oid FROM pg_database WHERE datname = current_database()),
                     'bulkjobs.attempts'::regclass::oid) FROM pg_control_system()"""


class PostgresUnitOfWork:
    now: datetime

    def __init__(
        self,
        database: Database,
        tenant: str,
        gate: Gate,
        clock: Clock | None,
        authorisation: AuthorisationFactory | None,
        ahead: DueJob | None = None,
    ) -> None:
        self._database, self._gate = database, gate
        self._ahead = ahead = ahead if ahead and ahead.sets else None
        self._slug, self._clock, self._authorisation = tenant, clock, authorisation
        opening = (*_opening(tenant, gate), *(read_ahead.queries(ahead) if ahead else ()))
        sql = self._sql = Transaction(database, opening, tenant)
        self.jobs, self.targets = PostgresJobs(sql), PostgresTargets(sql)
        self.devices, self.audit = PostgresDevices(sql), PostgresAudit(sql)
        self._tenant: Tenant | None = None

    def __enter__(self) -> Self:
        [(is_open, *number)], [(now, *tenant)], *answers = self._sql.__enter__().opened
        if not is_open:
            self._sql.__exit__(None, None, None)
            raise Busy("The tenant is busy.")
        if self._gate is Gate.APPLY:
            self.audit.begin(*number)
        self.now = self._clock.now() if self._clock else now
        self._tenant = tenant_of(tenant) if tenant[0] else None
        if self._ahead and self._tenant:
            read_ahead.leave_answers(self._sql, self._ahead, answers, self._tenant.limits, self.now)
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: object
    ) -> None:
        self._sql.__exit__(kind, error, None)

    @property
    def tenant(self) -> Tenant:
        if self._tenant is None:
            raise no_such_tenant(self._slug)
        return self._tenant

    @property
    def attempts(self) -> PostgresAttempts:
        return PostgresAttempts(self._sql)

    @property
    def links(self) -> PostgresLinks:
        return PostgresLinks(self._sql)

    @property
    def pins(self) -> PostgresPins:
        return PostgresPins(self._sql)

    @property
    def late_runs(self) -> PostgresLateRuns:
        return PostgresLateRuns(self._sql)

    @property
    def campuses(self) -> PostgresRecords[Campus]:
        return PostgresRecords(self._sql, "campuses", Campus)

    @property
    def handovers(self) -> PostgresRecords[Handover]:
        return PostgresRecords(self._sql, "handovers", Handover)

    @property
    def sources(self) -> PostgresRecords[Source]:
        return PostgresRecords(self._sql, "sources", Source)

    @property
    def source_records(self) -> PostgresSourceRecords:
        return PostgresSourceRecords(self._sql)

    @property
    def imports(self) -> PostgresImports:
        return PostgresImports(self._sql)

    @property
    def notices(self) -> PostgresNotices:
        return PostgresNotices(self._sql)

    @property
    def destinations(self) -> PostgresRecords[Destination]:
        return PostgresRecords(self._sql, "destinations", Destination)

    @property
    def users(self) -> PostgresRecords[User]:
        return PostgresRecords(self._sql, "users", User)

    @property
    def credentials(self) -> PostgresRecords[Credential]:
        return PostgresRecords(self._sql, "credentials", Credential)

    @property
    def connectors(self) -> PostgresRecords[Connector]:
        return PostgresRecords(self._sql, "connectors", Connector)

    @property
    def profiles(self) -> PostgresRecords[Profile]:
        return PostgresRecords(self._sql, "profiles", Profile)

    @property
    def apps(self) -> PostgresRecords[ManagedApp]:
        return PostgresRecords(self._sql, "apps", ManagedApp)

    def grant(self, user: str) -> Grant | None:
        if self._authorisation:
            return self._authorisation(self._sql.connection).grant(self._slug, user)
        rows = self._sql.recall("grant", user) or self._sql.rows(read_ahead.GRANT, user=user)
        for active, permissions, campuses in rows:
            within = None if campuses is None else frozenset(campuses)
            return Grant(user, active, frozenset(permissions), within)
        return None

    def confine(self, campuses: Campuses) -> None:
        if campuses is not None:
            self._sql.set_local("bulkjobs.all_campuses", "off")
            self._sql.set_local("bulkjobs.campuses", array(campuses))

    def rename_campus(self, old: str, new: str) -> None:
        for table, change, condition in _NAMING_A_CAMPUS:
            where = f"WHERE tenant_id = %(tenant)s AND {condition}"
            self._sql.write(f"UPDATE bulkjobs.{table} SET {change} {where}", old=old, new=new)
        JobCampuses(self._sql).rename(old, new)

    def check_writable(self) -> None:
        for table in ("devices", "targets", "jobs"):
            self._sql.write(f"UPDATE bulkjobs.{table} SET tenant_id = tenant_id WHERE false")
        self._sql.rows("INSERT INTO bulkjobs.audit (tenant_id) SELECT '' WHERE false RETURNING 1")

    def wake_workers(self) -> None:
        self._sql.write(f"NOTIFY {CHANNEL}")

    def database_identity(self) -> str:
        return self._identity

    @cached_property
    def _identity(self) -> str:
        return str(self._sql.rows(IDENTITY)[0][0])

    def sealed_seed(self) -> bytes | None:
        query = "SELECT sealed_seed FROM bulkjobs.tenants WHERE tenant_id = %(tenant)s"
        return next((sealed for (sealed,) in self._sql.rows(query)), None)

    def save_sealed_seed(self, sealed: bytes) -> None:
        statement = """UPDATE bulkjobs.tenants SET sealed_seed = decode(%(hex)s, 'hex')
                       WHERE tenant_id = %(tenant)s"""
        self._sql.write(statement, hex=sealed.hex())

    def exclude_others(self) -> None:
        # It draws anew, so that its further audit entries follow those that it waited for.
        query = f"SELECT {_OWN.format(_TENANT_LOCK)}, {NEXT_NUMBER}, clock_timestamp()"
        [(_, number, now)] = self._sql.rows(query, key=_lock_key(self._slug))
        self.audit.begin(number)
        self.now = self._clock.now() if self._clock else now

    def keep_imports_out(self) -> None:
        query = f"SELECT pg_try_advisory_xact_lock_shared(%(key)s, {_IMPORTS})"
        if not self._sql.rows(query, key=_lock_key(self._slug))[0][0]:
            raise Busy("An import is running. Try again when it has finished.")

    def tenant_exists(self) -> bool:
        return self._tenant is not None

    def save_tenant(self, tenant: Tenant) -> None:
        defaults = asdict(Limits())
        limits = {name: n for name, n in asdict(tenant.limits).items() if n != defaults[name]}
        self._sql.write(
            """INSERT INTO bulkjobs.tenants
               VALUES (%(tenant)s, %(user)s, %(assets)s, %(limits)s, %(restores)s)
               ON CONFLICT (tenant_id) DO UPDATE SET first_user = excluded.first_user,
               assets = excluded.assets, limits = excluded.limits, restores = excluded.restores""",
            user=tenant.first_user,
            assets=tenant.assets,
            restores=tenant.restores,
            limits=as_json(limits),
        )
        self._tenant = tenant

    def remove_tenant(self) -> None:
        self._sql.set_local("bulkjobs.deleting_tenant", self._slug)
        for table in _TABLES:
            self._sql.write(f"DELETE FROM bulkjobs.{table} WHERE tenant_id = %(tenant)s")
        self._tenant = None

    def commit(self, then: DueJob | None = None) -> "PostgresUnitOfWork | None":
        self.devices.flush()
        if then is None:
            self._sql.commit()
            return None
        following = PostgresUnitOfWork(
            self._database, then.tenant, Gate.APPLY, self._clock, self._authorisation, then
        )
        return following if self._sql.commit(following._sql) else None


def tenant_of(row: Sequence[Any]) -> Tenant:
    slug, first_user, assets, limits, restores = row
    return Tenant(slug, first_user, assets, Limits(**limits), restores)


def _lock_key(tenant: str) -> int:
    return int.from_bytes(hashlib.sha256(tenant.encode()).digest()[:4]) >> 1


@lru_cache(maxsize=4_096)
def _opening(tenant: str, gate: Gate) -> Opening:
    return (
        (set_local("bulkjobs.tenant", tenant), None),
        ("SET LOCAL bulkjobs.all_campuses = on", {}),
        *(() if gate in (Gate.APPLY, Gate.CLAIM) else _PATIENT),
        (f"SELECT {_GATES[gate]}", {"key": _lock_key(tenant)}),
        # A later statement than the gate's, so that it sees what was waited for.
        (_TENANT, {"tenant": tenant}),
    )
