"""A transaction in memory, with a real rollback."""

from dataclasses import astuple
from datetime import datetime
from typing import Any, Generic

from bulkjobs.adapters.memory.audit import MemoryAudit
from bulkjobs.adapters.memory.devices import MemoryDevices
from bulkjobs.adapters.memory.imports import MemoryImports, MemorySourceRecords
from bulkjobs.adapters.memory.jobs import MemoryJobs, MemoryTargets
from bulkjobs.adapters.memory.notices import MemoryNotices
from bulkjobs.adapters.memory.remote import (
    MemoryAttempts,
    MemoryLateRuns,
    MemoryLinks,
    MemoryPins,
)
from bulkjobs.adapters.memory.tables import Journal, Tables
from bulkjobs.domain.access.credentials import Credential
from bulkjobs.domain.access.grants import Campuses, Grant
from bulkjobs.domain.access.tenants import Tenant, User, no_such_tenant
from bulkjobs.domain.inventory.campuses import Campus
from bulkjobs.domain.inventory.fields import FieldName
from bulkjobs.domain.inventory.handovers import Handover
from bulkjobs.domain.inventory.sources import Source
from bulkjobs.domain.notices import Destination
from bulkjobs.domain.remote.connectors import Connector
from bulkjobs.domain.remote.profiles_and_apps import ManagedApp, Profile
from bulkjobs.ports.authorisation import AuthorisationFactory
from bulkjobs.ports.storage import DueJob, Record


class MemoryRecords(Generic[Record]):
    def __init__(self, tables: Tables, journal: Journal, kind: type[Record]) -> None:
        self._records: dict[str, Record] = tables.records.setdefault(kind, {})
        self._journal = journal

    def get(self, key: str) -> Record | None:
        return self._records.get(key)

    def all(self) -> list[Record]:
        return [self._records[key] for key in sorted(self._records)]

    def save(self, *records: Any) -> None:
        for record in records:
            self._journal.put(self._records, astuple(record)[0], record)

    def remove(self, *keys: str) -> None:
        for key in keys:
            self._journal.drop(self._records, key)


class MemoryUnitOfWork:
    def __init__(
        self,
        slug: str,
        tables: Tables,
        now: datetime,
        identity: str,
        authorisation: AuthorisationFactory | None,
    ) -> None:
        self._slug, self._tables, self._identity = slug, tables, identity
        self._authorisation = authorisation
        journal = self.journal = Journal()
        self.now, self.wakes_workers = now, False
        self.jobs, self.targets = MemoryJobs(tables, journal), MemoryTargets(tables, journal)
        self.devices, self.audit = MemoryDevices(tables, journal), MemoryAudit(tables, journal)
        self.attempts, self.pins = MemoryAttempts(tables, journal), MemoryPins(tables, journal)
        self.links = MemoryLinks(tables, journal)
        self.late_runs = MemoryLateRuns(tables, journal)
        self.campuses = MemoryRecords(tables, journal, Campus)
        self.sources = MemoryRecords(tables, journal, Source)
        self.source_records = MemorySourceRecords(tables, journal)
        self.imports = MemoryImports(tables, journal)
        self.notices = MemoryNotices(tables, journal)
        self.handovers = MemoryRecords(tables, journal, Handover)
        self.destinations = MemoryRecords(tables, journal, Destination)
        self.users = MemoryRecords(tables, journal, User)
        self.credentials = MemoryRecords(tables, journal, Credential)
        self.connectors = MemoryRecords(tables, journal, Connector)
        self.profiles = MemoryRecords(tables, journal, Profile)
        self.apps = MemoryRecords(tables, journal, ManagedApp)

    @property
    def tenant(self) -> Tenant:
        if not self.tenant_exists():
            raise no_such_tenant(self._slug)
        return self._tables.tenant[self._slug]

    def grant(self, user: str) -> Grant | None:
        if self._authorisation:
            return self._authorisation(None).grant(self._slug, user)
        found = self.users.get(user)
        return found.grant if found else None

    def confine(self, campuses: Campuses) -> None:
        """Memory has no second line of defence, so its tests show that the first one holds."""

    def rename_campus(self, old: str, new: str) -> None:
        def renamed(campus: Any) -> Any:
            return new if campus == old else campus

        name = FieldName.CAMPUS
        for device in list(self._tables.devices.values()):
            held = device.field(name)
            held = held._replace(value=renamed(held.value), synced=renamed(held.synced))
            self.devices.save([device.with_fields({name: held})])
            self.targets.move({device.serial: new} if device.campus == old else {})
        for job in list(self._tables.jobs.values()):
            if job.campuses and old in job.campuses:
                job = job._replace(campuses=job.campuses - {old} | {new})
                self.journal.put(self._tables.jobs, job.id, job)
        for record in self.source_records.of_devices(self._tables.source_records):
            words = {k: renamed(word) if k == name else word for k, word in record.words.items()}
            held_campus = renamed(record.held_campus)
            self.source_records.save([record._replace(words=words, held_campus=held_campus)])

    def check_writable(self) -> None:
        """Memory always is."""

    def wake_workers(self) -> None:
        self.wakes_workers = True

    def database_identity(self) -> str:
        return self._identity

    def sealed_seed(self) -> bytes | None:
        return self._tables.sealed_seed.get(self._slug)

    def save_sealed_seed(self, sealed: bytes) -> None:
        self.journal.put(self._tables.sealed_seed, self._slug, sealed)

    def exclude_others(self) -> None:
        """Every transaction here does."""

    def keep_imports_out(self) -> None:
        """Every transaction here does."""

    def tenant_exists(self) -> bool:
        return self._slug in self._tables.tenant

    def save_tenant(self, tenant: Tenant) -> None:
        self.journal.put(self._tables.tenant, self._slug, tenant)

    def remove_tenant(self) -> None:
        for table in vars(self._tables).values():
            for key in list(table):
                self.journal.drop(table, key)

    def commit(self, then: DueJob | None = None) -> None:
        self.journal.keep()
