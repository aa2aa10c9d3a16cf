"""The audit trail in memory."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from bulkjobs.adapters.memory.tables import Store, within
from bulkjobs.domain.access.grants import Campuses
from bulkjobs.domain.audit import ActionCount, AuditEntry, AuditFilter, in_runs
from bulkjobs.domain.inventory.imports import Import


class MemoryAudit(Store):
    def append(self, entries: Sequence[AuditEntry]) -> None:
        for entry in (entry for _, run in in_runs(entries) for entry in run):
            self._journal.put(self._tables.audit, len(self._tables.audit) + 1, entry)

    def last_number(self) -> int:
        return len(self._tables.audit)

    def of_import(
        self, record: Import, campuses: Campuses, after: int, limit: int
    ) -> list[tuple[int, AuditEntry]]:
        return [
            (number, entry)
            for number, entry in self._tables.audit.items()
            if number > after and entry.act.import_id == record.id
            if entry.serial and within(campuses, entry.campus)
        ][:limit]

    def after(self, number: int, serials: Collection[str]) -> list[AuditEntry]:
        wanted, entries = set(serials), self._tables.audit.items()
        return [entry for each, entry in entries if each > number and entry.serial in wanted]

    def latest(self, serials: Collection[str], action: str) -> dict[str, AuditEntry]:
        entries = (each for each in self._tables.audit.values() if each.act.action == action)
        return {each.serial: each for each in entries if each.serial and each.serial in serials}

    def of_device(
        self, serial: str, before: int | None, limit: int
    ) -> list[tuple[int, AuditEntry]]:
        return [
            (number, entry)
            for number, entry in sorted(self._tables.audit.items(), reverse=True)
            if entry.serial == serial
            if before is None or number < before
        ][:limit]

    def page(
        self, wanted: AuditFilter, *, before: int | None = None, limit: int, skip: int = 0
    ) -> list[tuple[int, AuditEntry]]:
        entries = self._tables.audit
        if before is not None and before not in entries:
            return []
        keys = [
            (entry.act.at, number) for number, entry in entries.items() if _is_among(entry, wanted)
        ]
        older = (key for key in keys if before is None or key < (entries[before].act.at, before))
        return [(number, entries[number]) for _, number in sorted(older, reverse=True)][skip:][
            :limit
        ]

    def summary(self, wanted: AuditFilter) -> list[ActionCount]:
        times = defaultdict(list)
        for entry in self._tables.audit.values():
            if _is_among(entry, wanted):
                times[entry.act.actor, entry.act.action].append(entry.act.at)
        return [ActionCount(*key, len(each), max(each)) for key, each in sorted(times.items())]


def _is_among(entry: AuditEntry, wanted: AuditFilter) -> bool:
    act = entry.act
    return (
        within(wanted.campuses, entry.campus)
        and not any(gap.campus == entry.campus and gap.covers(act.at) for gap in wanted.gaps)
        and (wanted.since is None or act.at >= wanted.since)
        and (wanted.until is None or act.at < wanted.until)
        and wanted.actor in (None, act.actor)
        and wanted.action in (None, act.action)
        and wanted.job_id in (None, act.job_id)
        and (wanted.import_rows or not (act.import_id and entry.serial))
    )
