"""Commands that may or may not have run, and what a person confirms of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Unpack

from bulkjobs.application.context import Caller, Scope
from bulkjobs.application.match_serials import ListOptions, select
from bulkjobs.application.paging import Selected, rows_to_read
from bulkjobs.application.remote.effects import Done, rename
from bulkjobs.application.remote.late_runs import check_order
from bulkjobs.application.remote.locked_remote_job import jobs_of, lock_remote, unpark
from bulkjobs.domain.access.grants import Campuses, Permission
from bulkjobs.domain.audit import Act, AuditEntry
from bulkjobs.domain.jobs.device_list import Serials
from bulkjobs.domain.jobs.targets import OUT, UNCERTAIN, TargetStatus
from bulkjobs.domain.remote.resolutions import check_not_in_flight, choose_to_resolve
from bulkjobs.domain.text import checked_text
from bulkjobs.ports.storage import Gate, UnitOfWork


@dataclass(frozen=True, slots=True)
class Resolution:
    serial: str
    operation: str
    job_id: str
    status: TargetStatus


@dataclass(frozen=True, slots=True)
class Doubt:
    tenant: str
    serial: str
    operation: str
    job_id: str
    since: datetime


def resolve(
    me: Caller,
    serials: Serials,
    *,
    ran: bool,
    note: str,
    operation: str | None = None,
    job_id: str | None = None,
    dry_run: bool = False,
    **options: Unpack[ListOptions],
) -> Selected[Resolution]:
    """Settle a command of each device, in anybody's job, by what a person found out.

    It is the device's uncertain command, or else the one that it has not answered. Where there are
    several, `operation` or `job_id` says which. One that did not run fails, and can be retried.
    """
    note = checked_text(note, "note", 1_000)
    with me.acting(Gate.WORK, {Permission.COMMAND}) as (uow, grant):
        devices, dropped = select(uow, grant, serials, options)
        locked_jobs = lock_remote(me.context, uow, jobs_of(uow, devices))
        wanted = [
            each
            for each, locked in locked_jobs.items()
            if operation in (None, locked.job.operation) and each.startswith((job_id or "").lower())
        ]
        out = [
            (locked_jobs[each].job, t) for each, t in uow.targets.of_devices(devices, OUT, wanted)
        ]
        chosen = choose_to_resolve(devices, out)
        entries, resolutions, done = [], [], list[Done]()
        for job, target in chosen:
            locked = locked_jobs[job.id]
            grant.require(locked.operation.permissions, assets=uow.tenant.assets)
            [tracked] = locked.track([target])
            check_not_in_flight(tracked.attempts, uow.now)
            locked.resolve(tracked, ran, me.user, note)
            done += (Done(job, locked.operation, target, a) for a in tracked.attempts if a.ran_at)
            act = Act(uow.now, me.user, "device.resolve", job.id, "status")
            detail = {"operation": job.operation, "ran": ran, "note": note}
            before, after = target.state.status, tracked.state.status
            entries.append(AuditEntry(act, target.serial, target.campus, before, after, detail))
            resolutions.append(Resolution(target.serial, job.operation, job.id, after))
        unpark(uow, locked_jobs, devices)
        for locked in locked_jobs.values():
            locked.save()
        uow.audit.append(entries)
        check_order(uow, me.user, {(t.serial, job.subject) for job, t in chosen if job.subject})
        if not dry_run:
            if any(each.operation.renames for each in done):
                uow.keep_imports_out()  # which may hold the device, and then wait for us
            rename(uow, done)
            uow.commit()
    return Selected(resolutions, dropped=dropped, dry_run=dry_run)


def uncertain(scope: Scope) -> list[Doubt]:
    """The commands that wait for a person's confirmation, in anybody's job, oldest first."""
    with scope.transaction() as uow:
        return sorted(_doubts(uow, None, None), key=lambda doubt: doubt.since)


def uncertain_in_sight(me: Caller, *, limit: int = 100) -> list[Doubt]:
    """Those on the user's campuses, in anybody's job, the oldest job's first."""
    most = rows_to_read(limit) - 1
    with me.reading({Permission.COMMAND}) as (uow, grant):
        return list(islice(_doubts(uow, grant.campuses, most), most))


def _doubts(uow: UnitOfWork, campuses: Campuses, most: int | None) -> Iterator[Doubt]:
    for job in uow.jobs.unresolved():
        if job.tally.uncertain:
            for each in uow.targets.page(job.id, {UNCERTAIN}, campuses, limit=most):
                since = each.state.dispatched_at or job.created_at
                yield Doubt(uow.tenant.slug, each.serial, job.operation, job.id, since)
