"""Reading past imports, and taking one back, within the user's campuses."""

import uuid
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

from bulkjobs.application import paging
from bulkjobs.application.access.campuses import audited_names, hand_over, is_empty
from bulkjobs.application.context import Caller, no_such
from bulkjobs.application.inventory.import_log import ADD, ImportLog, change_in, save_updates
from bulkjobs.application.inventory.move_and_delete import remove_devices
from bulkjobs.application.inventory.views import ImportUndo, ImportView
from bulkjobs.application.jobs.find_job import id_prefix
from bulkjobs.application.paging import Page
from bulkjobs.domain.access.grants import Grant, Permission
from bulkjobs.domain.inventory.campuses import CampusBook
from bulkjobs.domain.inventory.devices import Device
from bulkjobs.domain.inventory.fields import FIELDS
from bulkjobs.domain.inventory.handovers import AuditedNames
from bulkjobs.domain.inventory.imports import REMOVED, Change, Import, Update
from bulkjobs.domain.inventory.rows import Skipped
from bulkjobs.domain.jobs.confirmations import check_unchanged, digest_of
from bulkjobs.domain.refusals import Code, Refusal, invalid
from bulkjobs.domain.text import quoted
from bulkjobs.ports.storage import Gate, UnitOfWork

_INVENTORY = frozenset({Permission.INVENTORY})


def imports(me: Caller, *, cursor: str | None = None, limit: int | None = None) -> Page[ImportView]:
    """Newest first: the user's own, and those that changed something in their campuses."""
    rows = paging.rows_to_read(limit)
    with me.reading(_INVENTORY) as (uow, grant):
        within, found = audited_names(uow, grant), list[ImportView]()
        last = _find(uow, grant, paging.text_in(cursor)) if cursor else None
        while len(found) < rows and (batch := uow.imports.page(last, rows)):
            found += filter(None, (_view(each, me.user, within) for each in batch))
            last = batch[-1]
    return paging.cut(found, limit, lambda each: each.id)


def past_import(me: Caller, import_id: str) -> ImportView:
    """By its id or a unique prefix."""
    with me.reading(_INVENTORY) as (uow, grant):
        view = _view(_find(uow, grant, import_id), me.user, audited_names(uow, grant))
    assert view
    return view


def import_changes(
    me: Caller, import_id: str, *, cursor: str | None = None, limit: int | None = None
) -> Page[Change]:
    after = paging.number_in(cursor) if cursor else 0
    with me.reading(_INVENTORY) as (uow, grant):
        record, within = _find(uow, grant, import_id), audited_names(uow, grant)
        found = uow.audit.of_import(record, within.at(record.at), after, paging.rows_to_read(limit))
    page = paging.cut(found, limit, lambda numbered: numbered[0])
    return Page([change_in(entry) for _, entry in page], page.next_cursor)


def undo_import(
    me: Caller, import_id: str, *, dry_run: bool = False, confirm: str | None = None
) -> ImportUndo:
    """Restore what it changed and delete what it added, except where that has changed since."""
    with me.acting(Gate.READ if dry_run else Gate.EXCLUSIVE, _INVENTORY) as (uow, grant):
        record = _find(uow, grant, import_id)
        if record.undoes:
            raise Refusal(Code.CONFLICT, "An undo cannot be undone. Import the list again instead.")
        left: list[Skipped] = []
        updates = list(_restored(uow, grant, record, left))
        removed = _untouched(uow, grant, record, left)
        changes = [Change(each.serial, each.campus, REMOVED, None, None) for each in removed]
        changes += (change for update in updates for change in update.changes)
        check_unchanged(digest := digest_of([record.id, changes]), confirm, "undo")
        if dry_run:
            return ImportUndo(None, record.id, True, changes, left, digest)
        if not (updates or removed):
            raise Refusal(Code.CONFLICT, "Nothing that it did in your campuses is left to undo.")
        undo = ImportLog(uow, str(uuid.uuid4()), me.user, record.source, undoes=record.id)
        save_updates(uow, updates)
        if record.source:
            silent = [each.after.serial for each in updates if each.says and each.says.is_silent]
            uow.source_records.remove(silent, record.source)
        remove_devices(uow, [device.serial for device in removed])
        _remove_its_campuses(uow, record)
        changed = {change.serial for change in changes[len(removed) :]}
        undo.write(changes)
        undo.close({REMOVED: len(removed), "changed": len(changed), "left": len(left)})
        uow.imports.save(replace(record, undone_by=undo.id))
        uow.commit()
    return ImportUndo(undo.id, record.id, False, changes, left, None)


def _restored(
    uow: UnitOfWork, grant: Grant, record: Import, left: list[Skipped]
) -> Iterator[Update]:
    traces = uow.imports.traces(record.id)
    devices = uow.devices.get([trace.serial for trace in traces])
    records = uow.source_records.of_devices(devices, record.source) if record.source else []
    said, book = {each.serial: each for each in records}, CampusBook(uow.campuses.all(), {})
    for trace in traces:
        if not (device := devices.get(trace.serial)) or not grant.sees(device.campus):
            continue
        update, since = trace.renamed(book).undo(device, said.get(trace.serial))
        if book.is_new(update.after.campus) or not grant.sees(update.after.campus):
            left.append(Skipped(None, trace.serial, "its earlier campus is not one of yours"))
        elif update.is_news:
            yield update
        if labels := [FIELDS[name].label for name in since if trace.is_visible(name)]:
            left.append(Skipped(None, trace.serial, f"its {' and '.join(labels)} changed since"))


def _untouched(uow: UnitOfWork, grant: Grant, record: Import, left: list[Skipped]) -> list[Device]:
    """Of the devices that it added, those that nothing has happened to."""
    entries = uow.audit.of_import(record, None, 0, paging.rows_to_read(None))
    added = [entry.serial for _, entry in entries if entry.serial and entry.act.action == ADD]
    devices = {s: each for s, each in uow.devices.get(added).items() if grant.sees(each.campus)}
    touched = {target.serial for _, target in uow.targets.of_devices(devices)}
    touched |= {serial for serial, device in devices.items() if _was_handled(device)}
    touched |= _changed_since(uow, record, devices)
    touched |= {
        r.serial for r in uow.source_records.of_devices(devices) if r.source != record.source
    }
    left += (Skipped(None, each, "it has been used or changed since") for each in sorted(touched))
    return [device for serial, device in devices.items() if serial not in touched]


def _was_handled(device: Device) -> bool:
    """In a way that may have changed no value, and so have left no audit entry."""
    return bool(device.verified_at or any(held.stamp for held in device.fields.values()))


def _changed_since(uow: UnitOfWork, record: Import, serials: Collection[str]) -> set[str]:
    """A later import does not count where it has been undone, which may be only in part."""
    entries = uow.audit.after(record.last_entry, serials)
    later = filter(None, {entry.act.import_id for entry in entries})
    undoes = {each.id: each.undoes for i in later for each in uow.imports.starting_with(i)}
    standing = set[tuple[str, str | None, str | None]]()
    for act, serial, *_ in entries:
        if undone := undoes.get(act.import_id or ""):
            standing.discard((serial, act.field, undone))
        elif serial:
            standing.add((serial, act.field, act.import_id))
    return {serial for serial, _, _ in standing}


def _remove_its_campuses(uow: UnitOfWork, record: Import) -> None:
    """Those that are empty again, unless a person has granted them, or merged another into them."""
    kept = {campus.name for campus in uow.campuses.all() if campus.former_names}
    kept = kept.union(*(user.campuses or () for user in uow.users.all()))
    for name in record.new_campuses - kept:
        if uow.campuses.get(name) and is_empty(uow, name):
            uow.campuses.remove(name)
            hand_over(uow, name, None)


def _find(uow: UnitOfWork, grant: Grant, import_id: str) -> Import:
    within, prefix = audited_names(uow, grant), id_prefix(import_id)
    named = uow.imports.starting_with(prefix) if prefix else []
    found = [record for record in named if _view(record, grant.user, within)]
    if len(found) > 1:
        raise invalid(f"Several imports begin with {quoted(import_id)}. Give more of the id.")
    if not found:
        raise no_such("import", import_id, "imports")
    return found[0]


def _view(record: Import, reader: str, names: AuditedNames) -> ImportView | None:
    counts, within = record.counts, names.at(record.at)
    if within is not None and record.actor != reader:
        counts = Counter[str]()
        for campus in record.by_campus.keys() & within:
            counts.update(record.by_campus[campus])
        if not counts:
            return None
    return ImportView(
        id=record.id,
        at=record.at,
        actor=record.actor,
        source=record.source,
        file_name=record.file_name,
        counts=dict(counts),
        undoes=record.undoes,
        undone_by=record.undone_by,
    )
