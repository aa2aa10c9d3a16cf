"""Commands that may or may not have run, and a person's word on them."""

from dataclasses import dataclass, replace
from datetime import datetime

from bulkjobs.application.context import Caller, Scope, record
from bulkjobs.application.lookups import visible_devices
from bulkjobs.application.remote_editing import lock_remote
from bulkjobs.application.views import Page
from bulkjobs.domain.access import Permission
from bulkjobs.domain.audit import Act, AuditEntry
from bulkjobs.domain.listing import Serials
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.domain.targets import UNCERTAIN, Status
from bulkjobs.domain.text import checked_text, listing
from bulkjobs.ports.storage import Gate


@dataclass(frozen=True, slots=True)
class Resolution:
    serial: str
    operation: str
    status: Status


@dataclass(frozen=True, slots=True)
class Doubt:
    tenant: str
    serial: str
    operation: str
    job_id: str
    since: datetime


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


def uncertain(scope: Scope) -> list[Doubt]:
    """The commands that wait for a person's word, in anybody's job, oldest first."""
    with scope._transaction() as uow:
        doubts = [
            Doubt(
                scope.tenant,
                each.serial,
                job.operation,
                job.id,
                each.state.dispatched_at or job.created_at,
            )
            for job in uow.jobs.in_doubt()
            for each in uow.targets.page(job.id, {UNCERTAIN})
        ]
    return sorted(doubts, key=lambda doubt: doubt.since)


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
