"""Storage for devices, their sources and imports, and the audit trail."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Protocol

from bulkjobs.domain.access.grants import Campuses
from bulkjobs.domain.audit import ActionCount, AuditEntry, AuditFilter
from bulkjobs.domain.inventory.devices import Device, DeviceFilter, Fields, Values
from bulkjobs.domain.inventory.fields import Edit, FieldName, Stamp
from bulkjobs.domain.inventory.import_traces import Trace
from bulkjobs.domain.inventory.imports import Import
from bulkjobs.domain.inventory.sources import SourceRecord


class Devices(Protocol):
    """Serials are normalised. An unknown one is left out of an answer and ignored in a write."""

    def add(self, devices: Sequence[Device]) -> None:
        """A filter by value may miss them until the commit."""

    def save(self, devices: Sequence[Device]) -> None:
        """Likewise. The caller keeps local slices out."""

    def get(self, serials: Collection[str]) -> dict[str, Device]: ...

    def settled(
        self, serials: Collection[str], names: Sequence[FieldName], *, led: bool
    ) -> dict[str, Values]:
        """Each one's campus and these values, for far less than `get` costs.

        A value is None if it is manual, or has no leader though `led`.
        """

    def campuses_of(self, serials: Collection[str]) -> dict[str, str]: ...

    def tagged(self, tags: Collection[str], campuses: Campuses) -> list[Device]:
        """Those whose asset tag, normalised as a serial is, is one of these."""

    def lock_fields(
        self, names: Sequence[FieldName], serials: Collection[str], *, skip_locked: bool
    ) -> dict[str, Fields]:
        """Unless told to skip them, waits briefly for locked ones and then raises `Transient`."""

    def save_field(self, name: FieldName, stamp: Stamp, edits: Mapping[str, Edit]) -> None: ...

    def mark_seen(self, times: Mapping[str, datetime]) -> None:
        """Never moves a time back, and passes over a locked device rather than wait."""

    def rename(self, names: Mapping[str, str]) -> None: ...

    def mark_verified(self, serials: Collection[str], at: datetime) -> None: ...

    def page(self, wanted: DeviceFilter, after: str, limit: int, skip: int = 0) -> list[Device]:
        """By serial."""

    def count(self, wanted: DeviceFilter, most: int, after: str = "") -> int:
        """It stops counting at `most`."""

    def locations(self, campuses: Campuses, containing: str, limit: int) -> list[str]:
        """Locations in use, in alphabetical order."""

    def catch_up(self) -> bool:
        """Bring the indexes up to date with the oldest changes. False if there were none.

        No answer depends on it, only its cost. The caller keeps local slices and imports out.
        """

    def remove(self, serials: Collection[str]) -> None:
        """With their targets, and what sources said of them."""


class SourceRecords(Protocol):
    def add(self, records: Sequence[SourceRecord]) -> None:
        """Of devices that are new."""

    def save(self, records: Sequence[SourceRecord]) -> None:
        """Add or replace, by serial and source."""

    def of_devices(self, serials: Collection[str], source: str | None = None) -> list[SourceRecord]:
        """By source."""

    def mark_seen(self, source: str, times: Mapping[str, datetime]) -> None:
        """Never moves a time back."""

    def held(
        self, campuses: Campuses = None, after: tuple[str, str] = ("", ""), limit: int | None = None
    ) -> list[SourceRecord]:
        """Those whose device is in these campuses and has yet to move, by serial and source."""

    def remove(self, serials: Collection[str], source: str) -> None: ...


class Imports(Protocol):
    def save(self, record: Import) -> None:
        """Add or replace."""

    def starting_with(self, prefix: str) -> list[Import]:
        """At most two. The prefix is lower-case hexadecimal, hyphenated as an id is."""

    def page(self, before: Import | None, limit: int) -> list[Import]:
        """Newest first."""

    def add_traces(self, traces: Sequence[Trace]) -> None: ...

    def traces(self, import_id: str) -> list[Trace]: ...


class Audit(Protocol):
    def append(self, entries: Sequence[AuditEntry]) -> None: ...

    def last_number(self) -> int:
        """Of the tenant's newest entry, or 0."""

    def of_import(
        self, record: Import, campuses: Campuses, after: int, limit: int
    ) -> list[tuple[int, AuditEntry]]:
        """Its entries about devices, oldest first, each with its number."""

    def after(self, number: int, serials: Collection[str]) -> list[AuditEntry]: ...

    def latest(self, serials: Collection[str], action: str) -> dict[str, AuditEntry]:
        """By serial."""

    def of_device(
        self, serial: str, before: int | None, limit: int
    ) -> list[tuple[int, AuditEntry]]:
        """Newest first, each with its number."""

    def page(
        self, wanted: AuditFilter, *, before: int | None = None, limit: int, skip: int = 0
    ) -> list[tuple[int, AuditEntry]]:
        """Newest first, each with its number, going on after the entry numbered `before`."""

    def summary(self, wanted: AuditFilter) -> list[ActionCount]:
        """By actor, then action."""
