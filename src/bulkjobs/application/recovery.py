"""When a command has left a device in doubt or locked: a person's word, and the PINs."""

from dataclasses import dataclass, replace
from datetime import datetime

from bulkjobs.application.context import Caller, Scope, record
from bulkjobs.application.lookups import no_such_device, sound, visible_devices
from bulkjobs.application.remote_editing import lock_remote
from bulkjobs.application.views import Page
from bulkjobs.domain.access import Permission
from bulkjobs.domain.audit import Act, AuditEntry
from bulkjobs.domain.listing import Serials
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.domain.serials import normalise
from bulkjobs.domain.targets import UNCERTAIN, Status
from bulkjobs.domain.text import checked_text, listing
from bulkjobs.ports.storage import Gate


@dataclass(frozen=True, slots=True)
class Resolution:
    serial: str
    operation: str
    status: Status


@dataclass(frozen=True, slots=True)
class RevealedPin:
    serial: str
    pin: str
    operation: str
    job_id: str
    created_at: datetime


def resolve(
    me: Caller, serials: Serials, *, ran: bool, note: str, operation: str | None = None
) -> Page[Resolution]:
    """Settle the devices' uncertain commands, in anybody's job, by what a person found out.

    One that did not run fails, and its job's creator can then retry it. Where a device has
    several kinds in doubt, `operation` says which is meant.
    """
    note = checked_text(note, "note", 1_000)
    with me._acting(Gate.WORK, {Permission.COMMAND}) as (uow, grant):
        devices = visible_devices(uow, grant, serials)
        job_ids = {job_id for job_id, _ in uow.targets.of_devices(devices, {UNCERTAIN})}
        edits = lock_remote(me.context, uow, job_ids)
        doubts = [
            (edit, target)
            for job_id, target in uow.targets.of_devices(devices, {UNCERTAIN})
            if (edit := edits.get(job_id)) and operation in (None, edit.job.operation)
        ]
        kinds: dict[str, set[str]] = {serial: set() for serial in devices}
        for edit, target in doubts:
            kinds[target.serial].add(edit.job.operation)
        _check_one_kind_each(kinds)
        resolutions = []
        for edit, target in doubts:
            grant.require(edit.operation.permissions, assets=uow.tenant.assets)
            [case] = edit.cases([target])
            edit.resolve(case, ran)
            act = Act(uow.now, me.user, "device.resolve", edit.job.id, "status")
            detail = {"operation": edit.job.operation, "ran": ran, "note": note}
            status = case.state.status
            entry = AuditEntry(act, target.serial, target.campus, UNCERTAIN, status, detail)
            resolutions.append((entry, Resolution(target.serial, edit.job.operation, status)))
        for edit in edits.values():
            edit.save()
        uow.audit.append([entry for entry, _ in resolutions])
        uow.commit()
    return Page([resolution for _, resolution in resolutions])


def _check_one_kind_each(kinds: dict[str, set[str]]) -> None:
    if certain := [serial for serial, names in kinds.items() if not names]:
        message = f"No such command is uncertain for {listing(certain)}. Remove them from the list."
        raise Refusal(Code.CONFLICT, message, serials=certain)
    for serial, names in kinds.items():
        if len(names) > 1:
            message = f"{serial} has {listing(sorted(names))} in doubt. Say which (--command)."
            raise Refusal(Code.CONFLICT, message, serials=[serial], operations=sorted(names))


def pins(me: Caller, serial: str) -> Page[RevealedPin]:
    """Every PIN that may have reached the device, newest first. Revealing them is audited."""
    serial = normalise(serial)
    with me._acting(Gate.WORK, {Permission.LOCK}) as (uow, grant):
        campus = uow.devices.campuses_of(sound([serial])).get(serial)
        stored = uow.pins.of_devices(sound([serial]))
        if campus is None and stored:  # it was deleted, and its history says from where
            campus = uow.audit.page(serial=serial, limit=1)[0][1].campus
        if campus is None or not grant.sees(campus):
            raise no_such_device(serial)
        vault = me.context.vault
        revealed = [
            RevealedPin(serial, vault.open(p.sealed).decode(), p.operation, p.job_id, p.created_at)
            for p in stored
        ]
        if revealed:
            uow.audit.append(
                [AuditEntry(Act(uow.now, me.user, "device.revealPin"), serial, campus)]
            )
            uow.commit()
    return Page(revealed)


def distrust_restored(scope: Scope) -> int:
    """Make every unfinished command that is unsafe to repeat uncertain. Returns how many."""
    with scope._transaction(Gate.EXCLUSIVE) as uow:
        uow.save_tenant(replace(uow.tenant, restores=uow.tenant.restores + 1))
        unfinished = {job.id: job for job in uow.jobs.unfinished()}
        doubted = 0
        for job_id, edit in lock_remote(scope.context, uow, unfinished).items():
            doubted += edit.save().tally.uncertain - unfinished[job_id].tally.uncertain
        record(uow, "database.restored", uncertain=doubted)
        uow.commit()
    return doubted
