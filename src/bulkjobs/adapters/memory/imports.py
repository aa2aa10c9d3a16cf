"""Imports, and what each source said, in memory."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from bulkjobs.adapters.memory.tables import Store, within
from bulkjobs.domain.access.grants import Campuses
from bulkjobs.domain.inventory.import_traces import Trace
from bulkjobs.domain.inventory.imports import Import
from bulkjobs.domain.inventory.sources import SourceRecord


class MemorySourceRecords(Store):
    def add(self, records: Sequence[SourceRecord]) -> None:
        self.save(records)

    def save(self, records: Sequence[SourceRecord]) -> None:
        table = self._tables.source_records
        for record in records:
            known = table.get(record.serial, {})
            self._journal.put(table, record.serial, {**known, record.source: record})

    def of_devices(self, serials: Collection[str], source: str | None = None) -> list[SourceRecord]:
        table = self._tables.source_records
        found = [record for serial in serials for record in table.get(serial, {}).values()]
        return sorted((r for r in found if source in (None, r.source)), key=lambda r: r.source)

    def mark_seen(self, source: str, times: Mapping[str, datetime]) -> None:
        for record in self.of_devices(times, source):
            at = times[record.serial]
            self.save([record._replace(seen_at=max(at, record.seen_at or at))])

    def held(
        self, campuses: Campuses = None, after: tuple[str, str] = ("", ""), limit: int | None = None
    ) -> list[SourceRecord]:
        homes = {s: d.campus for s, d in self._tables.devices.items() if within(campuses, d.campus)}
        held = {
            (each.serial, each.source): each
            for each in self.of_devices(homes)
            if each.held_campus not in (None, homes[each.serial])
        }
        return [held[key] for key in sorted(held) if key > after][:limit]

    def remove(self, serials: Collection[str], source: str) -> None:
        table = self._tables.source_records
        for serial in table.keys() & set(serials):
            self._journal.put(
                table, serial, {k: v for k, v in table[serial].items() if k != source}
            )


class MemoryImports(Store):
    def save(self, record: Import) -> None:
        self._journal.put(self._tables.imports, record.id, record)

    def starting_with(self, prefix: str) -> list[Import]:
        return [each for each in self._tables.imports.values() if each.id.startswith(prefix)][:2]

    def page(self, before: Import | None, limit: int) -> list[Import]:
        records = sorted(self._tables.imports.values(), key=_age, reverse=True)
        return [each for each in records if before is None or _age(each) < _age(before)][:limit]

    def add_traces(self, traces: Sequence[Trace]) -> None:
        for trace in traces:
            self._journal.put(self._tables.traces, (trace.import_id, trace.serial), trace)

    def traces(self, import_id: str) -> list[Trace]:
        return [each for (of, _), each in sorted(self._tables.traces.items()) if of == import_id]


def _age(record: Import) -> tuple[datetime, str]:
    return record.at, record.id
