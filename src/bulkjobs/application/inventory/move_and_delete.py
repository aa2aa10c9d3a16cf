"""Moving and deleting devices. Each call acts on all of its serials or on none."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, Unpack

from bulkjobs.application.context import Caller
from bulkjobs.application.inventory.import_log import audit_changes, save_updates
from bulkjobs.application.inventory.read_devices import device_views, visible_campuses
from bulkjobs.application.inventory.views import DeviceView
from bulkjobs.application.match_serials import ListOptions, Selection, select
from bulkjobs.application.paging import Selected
from bulkjobs.application.remote.locked_remote_job import as_locked
from bulkjobs.domain.access.grants import Grant, Permission
from bulkjobs.domain.audit import Act, AuditEntry
from bulkjobs.domain.inventory.campuses import campus_named
from bulkjobs.domain.inventory.devices import Device
from bulkjobs.domain.inventory.fields import Edit, FieldName
from bulkjobs.domain.inventory.imports import Change, Update
from bulkjobs.domain.inventory.sources import leaders_word
from bulkjobs.domain.jobs.device_list import Problem, Serials, unresolved
from bulkjobs.domain.jobs.targets import OUT
from bulkjobs.domain.refusals import Code, Hint, Refusal
from bulkjobs.domain.text import counted, listing
from bulkjobs.ports.storage import Gate, UnitOfWork

_CAMPUS = FieldName.CAMPUS
_DELETED = "The device was deleted."


def move_devices(
    me: Caller,
    serials: Serials,
    campus: str,
    *,
    dry_run: bool = False,
    **options: Unpack[ListOptions],
) -> Selected[DeviceView]:
    """The campus becomes a manual value. Once this returns, no job acts on the old one."""
    with changing_devices(me, dry_run) as (uow, grant):
        edit = Edit(campus_named(campus, visible_campuses(uow, grant)))
        selection = select(uow, grant, serials, options)
        return _move(uow, me.user, selection, dict.fromkeys(selection.devices, edit), dry_run)


def release_campus(
    me: Caller, serials: Serials, *, dry_run: bool = False, **options: Unpack[ListOptions]
) -> Selected[DeviceView]:
    """Hand each device's campus back to its leading source, whose last word it takes."""
    with changing_devices(me, dry_run) as (uow, grant):
        selection, known = select(uow, grant, serials, options), visible_campuses(uow, grant)
        records = {
            (r.serial, r.source): r for r in uow.source_records.of_devices(selection.devices)
        }
        edits = {}
        for serial, device in selection.devices.items():
            held = device.field(_CAMPUS)
            word = leaders_word(_CAMPUS, held, records.get((serial, held.leader or "")))
            edits[serial] = Edit(word or device.campus, manual=False)
        if astray := [serial for serial, edit in edits.items() if edit.value not in known]:
            reason = "its source puts it on a campus that is not one of yours"
            raise unresolved([Problem(serial, None, reason) for serial in astray])
        return _move(uow, me.user, selection, edits, dry_run)


def _move(
    uow: UnitOfWork, actor: str, selection: Selection, edits: Mapping[str, Edit], dry_run: bool
) -> Selected[DeviceView]:
    updates = [
        Update(each, each.with_fields({_CAMPUS: each.field(_CAMPUS).edited(edits[serial], None)}))
        for serial, each in selection.devices.items()
    ]
    views = device_views(uow, [update.after for update in updates])
    if not dry_run:
        save_updates(uow, updates)
        # Even one that stays where it is may have changed its owner.
        moves = [
            Change(after.serial, after.campus, _CAMPUS, before.campus, after.campus)
            for before, after, *_ in updates
            if before != after
        ]
        audit_changes(uow, Act(uow.now, actor, "device.move"), moves)
        uow.commit()
    return Selected(views, dropped=selection.dropped, dry_run=dry_run)


def delete_devices(
    me: Caller,
    serials: Serials,
    *,
    force: bool = False,
    dry_run: bool = False,
    **options: Unpack[ListOptions],
) -> Selected[DeviceView]:
    """Remove the devices and their targets. Their jobs still finish; history and PINs stay."""
    with changing_devices(me, dry_run) as (uow, grant):
        devices, dropped = select(uow, grant, serials, options)
        answer = Selected(device_views(uow, list(devices.values())), None, dropped, dry_run)
        out = {target.serial for _, target in uow.targets.of_devices(devices, OUT)}
        if out and not force:
            raise Refusal(
                Code.CONFLICT,
                f"A command is unresolved for {counted(len(out), 'device')}: "
                f"{listing(sorted(out))}. Wait for it or resolve it, or force the deletion.",
                Hint(option="force"),
                serials=sorted(out),
            )
        if dry_run:
            return answer
        job_ids = {job_id for job_id, _ in uow.targets.of_devices(devices)}
        locked_jobs = [as_locked(me.context, uow, job) for job in uow.jobs.lock(job_ids)]
        targets = defaultdict(list)
        for job_id, target in uow.targets.of_devices(devices):
            targets[job_id].append(target)
        # Should the device come back, the guard across jobs takes what was out as having run.
        abandoned = [attempt for attempt in uow.attempts.of_devices(out) if attempt.is_open]
        uow.attempts.save([each.resolved(True, uow.now, me.user, _DELETED) for each in abandoned])
        remove_devices(uow, devices)
        for locked in locked_jobs:
            locked.forget(targets[locked.job.id])
            locked.save()
        details = {serial: {"forced": serial in out} for serial in devices}
        audit_devices(uow, me.user, "device.delete", devices, details)
        uow.commit()
    return answer


def changing_devices(me: Caller, dry_run: bool) -> AbstractContextManager[tuple[UnitOfWork, Grant]]:
    return me.acting(Gate.READ if dry_run else Gate.EXCLUSIVE, {Permission.INVENTORY})


def remove_devices(uow: UnitOfWork, serials: Collection[str]) -> None:
    uow.late_runs.remove(serials)
    uow.devices.remove(serials)
    uow.links.save([replace(link, serial=None) for link in uow.links.of_devices(serials)])


def audit_devices(
    uow: UnitOfWork,
    actor: str,
    action: str,
    devices: Mapping[str, Device],
    details: Mapping[str, Any],
) -> None:
    act = Act(uow.now, actor, action)
    uow.audit.append(
        [
            AuditEntry(act, serial, device.campus, detail=details.get(serial))
            for serial, device in devices.items()
        ]
    )
