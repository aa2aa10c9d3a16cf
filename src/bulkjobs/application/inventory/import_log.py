"""Writing down an import, or its undo."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter

from bulkjobs.domain.audit import Act, AuditEntry
from bulkjobs.domain.inventory.import_traces import Trace
from bulkjobs.domain.inventory.imports import (
    ADDED,
    REMOVED,
    Change,
    Import,
    Update,
    count_by_campus,
)
from bulkjobs.domain.text import MAX_TEXT, printable
from bulkjobs.ports.storage import UnitOfWork

ADD, REMOVE = "device.add", "device.delete"


@dataclass
class ImportLog:
    uow: UnitOfWork
    id: str
    actor: str
    source: str | None
    undoes: str | None = None
    _changes: list[Change] = field(default_factory=list)
    _after_entry: int | None = None

    @property
    def _act(self) -> Act:
        action = "device.undoImport" if self.undoes else "device.import"
        return Act(self.uow.now, self.actor, action, source=self.source, import_id=self.id)

    def save(self, updates: Sequence[Update], changes: Sequence[Change]) -> None:
        """With the audit entries of their changes, and what an undo needs."""
        save_updates(self.uow, updates)
        traces = (Trace.of(self.id, update) for update in updates)
        self.uow.imports.add_traces([trace for trace in traces if trace.before])
        self.write(changes)

    def write(self, changes: Sequence[Change]) -> None:
        if self._after_entry is None:
            self._after_entry = self.uow.audit.last_number()
        audit_changes(self.uow, self._act, changes)
        self._changes += changes

    def close(
        self,
        counts: Mapping[str, int],
        file_name: str | None = None,
        new_campuses: Iterable[str] = (),
    ) -> None:
        """An import that changed nothing is recorded, and leaves no audit entry."""
        uow, act = self.uow, self._act
        if self._changes:
            summary = act._replace(action=act.action.replace("device", "inventory"))
            uow.audit.append([AuditEntry(summary, detail=counts)])
        by_campus, last_entry = count_by_campus(self._changes), uow.audit.last_number()
        uow.imports.save(
            Import(
                file_name=file_name and printable(file_name[-MAX_TEXT:]),
                new_campuses=frozenset(new_campuses),
                id=self.id,
                at=uow.now,
                actor=self.actor,
                source=self.source,
                counts=counts,
                by_campus=by_campus,
                after_entry=last_entry if self._after_entry is None else self._after_entry,
                last_entry=last_entry,
                undoes=self.undoes,
            )
        )


def save_updates(uow: UnitOfWork, updates: Sequence[Update]) -> None:
    uow.devices.save([each.after for each in updates if each.after != each.before])
    uow.targets.move({each.after.serial: each.after.campus for each in updates if each.move})
    uow.source_records.save([each.says for each in updates if each.says and each.says != each.said])


def audit_changes(uow: UnitOfWork, act: Act, changes: Sequence[Change]) -> None:
    acts = {name: act._replace(field=name) for name in {change.field for change in changes}}
    acts |= {ADDED: act._replace(action=ADD), REMOVED: act._replace(action=REMOVE)}
    # Entries of one act go as a batch, and in the order of their index.
    by_field = sorted(sorted(changes, key=attrgetter("serial")), key=attrgetter("field"))
    uow.audit.append(
        [
            AuditEntry(acts[name], serial, campus, before, after)
            for serial, campus, name, before, after in by_field
        ]
    )


def change_in(entry: AuditEntry) -> Change:
    name = entry.act.field or (ADDED if entry.act.action == ADD else REMOVED)
    return Change(entry.serial or "", entry.campus or "", name, entry.before, entry.after)
