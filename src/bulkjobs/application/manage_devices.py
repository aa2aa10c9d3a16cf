"""Moving, deleting and retiring devices. Each call acts on all of its serials or on none."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from bulkjobs.application.context import Caller
from bulkjobs.application.importing import audit_changes
from bulkjobs.application.lookups import visible_devices
from bulkjobs.application.read_devices import device_view, visible_campuses
from bulkjobs.application.remote_editing import edit_of
from bulkjobs.application.views import DeviceView, Page
from bulkjobs.domain.access import Permission
from bulkjobs.domain.audit import Act, AuditEntry
from bulkjobs.domain.devices import Device
from bulkjobs.domain.inventory import Change
from bulkjobs.domain.listing import Serials
from bulkjobs.domain.operations.commands import COMMANDS, Transition
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.domain.targets import RUNNING, SUCCEEDED, UNCERTAIN, UNRESOLVED
from bulkjobs.domain.tenants import campus_named
from bulkjobs.domain.text import counted, listing
from bulkjobs.ports.storage import Gate, UnitOfWork

_TRANSITIONS = {kind.name for kind in COMMANDS if issubclass(kind, Transition)}


@dataclass(frozen=True, slots=True)
class Evidence:
    """What is known of a device's final state."""

    serial: str
    retired_at: datetime
    last_transition: str | None
    last_transition_at: datetime | None
    last_query: Mapping[str, Any] | None
    last_seen: datetime | None


def move_devices(me: Caller, serials: Serials, campus: str) -> Page[DeviceView]:
    """Once this returns, no job acts on a device's old campus."""
    with me._acting(Gate.EXCLUSIVE, {Permission.INVENTORY}) as (uow, grant):
        campus = campus_named(campus, visible_campuses(uow, grant))
        devices = visible_devices(uow, grant, serials).values()
        moving = [device for device in devices if device.campus != campus]
        uow.devices.save([device._replace(campus=campus) for device in moving])
        uow.targets.move({device.serial: campus for device in moving})
        moves = [Change(each.serial, campus, "campus", each.campus, campus) for each in moving]
        audit_changes(uow, me.user, "device.move", moves)
        uow.commit()
    return Page([device_view(device._replace(campus=campus)) for device in devices])


def delete_devices(me: Caller, serials: Serials, *, force: bool = False) -> Page[DeviceView]:
    """Remove the devices and their targets. Their jobs still finish; history and PINs stay."""
    with me._acting(Gate.EXCLUSIVE, {Permission.INVENTORY}) as (uow, grant):
        devices = visible_devices(uow, grant, serials)
        job_ids = {job_id for job_id, _ in uow.targets.of_devices(devices)}
        edits = [edit_of(me.context, uow, job) for job in uow.jobs.lock(job_ids)]
        targets = defaultdict(list)
        for job_id, target in uow.targets.of_devices(devices):
            targets[job_id].append(target)
        out = {t.serial for many in targets.values() for t in many if t.state.status in _OUT}
        if out and not force:
            raise _unsettled(out, "Wait for it or resolve it, or force the deletion (--force).")
        # Should the device come back, the guard across jobs takes what was out as having run.
        abandoned = [command for command in uow.commands.of_devices(out) if command.is_open]
        uow.commands.save([command.resolved(True, uow.now) for command in abandoned])
        uow.devices.remove(devices)
        enrolments = uow.enrolments.active(devices).values()
        uow.enrolments.save([replace(enrolment, serial=None) for enrolment in enrolments])
        for edit in edits:
            edit.forget(targets[edit.job.id])
            edit.save()
        details = {serial: {"forced": serial in out} for serial in devices}
        _audit(uow, me.user, "device.delete", devices, details)
        uow.commit()
    return Page(list(map(device_view, devices.values())))


def retire_devices(me: Caller, serials: Serials) -> Page[Evidence]:
    """Record each device's final state. It takes no more commands, and retention may proceed."""
    with me._acting(Gate.EXCLUSIVE, {Permission.INVENTORY}) as (uow, grant):
        devices = visible_devices(uow, grant, serials)
        unresolved = uow.targets.of_devices(devices, UNRESOLVED)
        remote = {job.id for job in uow.jobs.get({each for each, _ in unresolved}) if job.remote}
        if out := {target.serial for job_id, target in unresolved if job_id in remote}:
            raise _unsettled(out, "Wait for it, cancel its job or resolve it first.")
        evidence = _evidence(uow, devices)
        fresh = {serial: each for serial, each in devices.items() if not each.retired_at}
        uow.devices.save([device._replace(retired_at=uow.now) for device in fresh.values()])
        _audit(uow, me.user, "device.retire", fresh, {e.serial: _as_json(e) for e in evidence})
        uow.commit()
    return Page(evidence)


def reinstate_devices(me: Caller, serials: Serials) -> Page[DeviceView]:
    """Take a retirement back."""
    with me._acting(Gate.EXCLUSIVE, {Permission.INVENTORY}) as (uow, grant):
        devices = visible_devices(uow, grant, serials)
        retired = {serial: each for serial, each in devices.items() if each.retired_at}
        uow.devices.save([device._replace(retired_at=None) for device in retired.values()])
        _audit(uow, me.user, "device.reinstate", retired, {})
        uow.commit()
    return Page([device_view(device._replace(retired_at=None)) for device in devices.values()])


_OUT = (RUNNING, UNCERTAIN)


def _unsettled(serials: Collection[str], advice: str) -> Refusal:
    message = f"A command is unresolved for {counted(len(serials), 'device')}: "
    names = sorted(serials)
    return Refusal(Code.CONFLICT, f"{message}{listing(names)}. {advice}", serials=names)


def _evidence(uow: UnitOfWork, devices: Mapping[str, Device]) -> Sequence[Evidence]:
    acknowledged = sorted(
        (command.ran_at, command.serial, command.operation)
        for command in uow.commands.of_devices(devices)
        if command.operation in _TRANSITIONS and command.ran_at and command.is_answered
    )
    operations = {serial: operation for _, serial, operation in acknowledged}
    times = {serial: at for at, serial, _ in acknowledged}
    done = [target for _, target in uow.targets.of_devices(devices, {SUCCEEDED})]
    queries: dict[str, dict[str, Any]] = {}
    for target in sorted(done, key=lambda each: each.state.finished_at or uow.now):
        if target.result and "values" in target.result:
            values = queries.get(target.serial, {}).get("values", {}) | target.result["values"]
            queries[target.serial] = {"values": values, "as_of": target.result["as_of"]}
    return [
        Evidence(
            serial,
            device.retired_at or uow.now,
            operations.get(serial),
            times.get(serial),
            queries.get(serial),
            device.last_seen,
        )
        for serial, device in devices.items()
    ]


def _as_json(evidence: Evidence) -> dict[str, Any]:
    facts = {name: getattr(evidence, name) for name in evidence.__slots__ if "last" in name}
    return {k: v.isoformat() if isinstance(v, datetime) else v for k, v in facts.items()}


def _audit(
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
