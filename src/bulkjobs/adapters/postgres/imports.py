"""Imports, and what each source said, in PostgreSQL."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from operator import attrgetter

from bulkjobs.adapters.postgres.changed_devices import ChangedDevices
from bulkjobs.adapters.postgres.records import LAST_ID, Table, ids_starting_with
from bulkjobs.adapters.postgres.transaction import IN_CAMPUSES, Transaction, any_of, array
from bulkjobs.domain.access.grants import Campuses
from bulkjobs.domain.inventory.import_traces import Trace
from bulkjobs.domain.inventory.imports import Import
from bulkjobs.domain.inventory.sources import SourceRecord

_RECORDS = Table("source_records", SourceRecord, "serial, source")
_IMPORTS = Table("imports", Import, "id")
_TRACES = Table("import_traces", Trace, "import_id, serial")

_MARK_SEEN = """
    UPDATE bulkjobs.source_records SET seen_at = at
    FROM unnest(%(serials)s::text[], %(times)s::timestamptz[]) AS seen (device, at)
    WHERE serial = device AND tenant_id = %(tenant)s AND source = %(source)s
    AND coalesce(seen_at < at, true)"""
_HELD = f"""AND held_campus IS NOT NULL AND (serial, source) > (%(serial)s, %(source)s)
    AND (
        SELECT campus <> held_campus AND {IN_CAMPUSES}
        FROM bulkjobs.devices WHERE tenant_id = %(tenant)s AND serial = source_records.serial
    ) ORDER BY serial, source LIMIT %(limit)s"""


class PostgresSourceRecords:
    def __init__(self, transaction: Transaction) -> None:
        self._sql = transaction

    def add(self, records: Sequence[SourceRecord]) -> None:
        _RECORDS.add(self._sql, sorted(records, key=attrgetter("serial")))  # as the index is

    def save(self, records: Sequence[SourceRecord]) -> None:
        _RECORDS.save(self._sql, records)
        ChangedDevices(self._sql).add({record.serial for record in records})

    def of_devices(self, serials: Collection[str], source: str | None = None) -> list[SourceRecord]:
        also, order = ("AND source = %(source)s", "") if source else ("", "ORDER BY source")
        return _RECORDS.by(self._sql, "serial", serials, also, order, source=source)

    def mark_seen(self, source: str, times: Mapping[str, datetime]) -> None:
        if times:
            self._sql.write(
                _MARK_SEEN, source=source, serials=array(times), times=array(times.values())
            )

    def held(
        self, campuses: Campuses = None, after: tuple[str, str] = ("", ""), limit: int | None = None
    ) -> list[SourceRecord]:
        serial, source = after
        return _RECORDS.where(
            self._sql, _HELD, campuses=any_of(campuses), serial=serial, source=source, limit=limit
        )

    def remove(self, serials: Collection[str], source: str) -> None:
        _RECORDS.remove(self._sql, "serial", serials, "AND source = %(source)s", source=source)


class PostgresImports:
    def __init__(self, transaction: Transaction) -> None:
        self._sql = transaction

    def save(self, record: Import) -> None:
        _IMPORTS.save(self._sql, [record])

    def starting_with(self, prefix: str) -> list[Import]:
        also = "AND id BETWEEN %(first)s AND %(last)s LIMIT 2"
        return _IMPORTS.where(self._sql, also, **ids_starting_with(prefix))

    def page(self, before: Import | None, limit: int) -> list[Import]:
        return _IMPORTS.where(
            self._sql,
            """AND (at, id) < (%(at)s::timestamptz, %(id)s::uuid)
               ORDER BY at DESC, id DESC LIMIT %(limit)s""",
            at=before.at if before else "infinity",
            id=before.id if before else LAST_ID,
            limit=limit,
        )

    def add_traces(self, traces: Sequence[Trace]) -> None:
        _TRACES.save(self._sql, traces)

    def traces(self, import_id: str) -> list[Trace]:
        return _TRACES.where(self._sql, "AND import_id = %(id)s ORDER BY serial", id=import_id)
