"""Reading jobs. Each answer covers only the targets in the reader's campuses now."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from bulkjobs.application import paging
from bulkjobs.application.context import Caller
from bulkjobs.application.jobs.find_job import find_job
from bulkjobs.application.jobs.views import Counts, JobView, ReceiptCounts
from bulkjobs.application.paging import Page
from bulkjobs.domain.access.grants import Grant, Permission
from bulkjobs.domain.jobs import breakdown, holds
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.job_filters import JobFilter, Sight
from bulkjobs.domain.jobs.targets import TargetStatus
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.domain.remote.connectors import Connector
from bulkjobs.domain.remote.ordering import LateRun
from bulkjobs.domain.text import counted, one_of
from bulkjobs.ports.storage import UnitOfWork


def job(me: Caller, job_id: str) -> JobView:
    """One of the user's own jobs, or one that they supervise, by its id or a unique prefix."""
    with me.reading() as (uow, grant):
        return job_view(uow, grant, find_job(uow, job_id, grant))


def jobs(
    me: Caller,
    *,
    all: bool = False,
    status: str | None = None,
    cursor: str | None = None,
    limit: int | None = None,
) -> Page[JobView]:
    """The user's own jobs, newest first; with `all`, those that they supervise too.

    `status` is a status, a hold, `unfinished`, or `failed` for a failed or uncertain target.
    """
    only = None if status is None else JobFilter(one_of(JobFilter, status, "status"))
    with me.reading({Permission.SUPERVISE} if all else frozenset()) as (uow, grant):
        try:
            before = find_job(uow, paging.text_in(cursor), grant) if cursor else None
        except Refusal as refusal:
            raise paging.bad_cursor() if refusal.code is Code.NOT_FOUND else refusal from None
        sight = Sight.of(grant) if all else Sight(me.user)
        found = uow.jobs.page(sight, before, paging.rows_to_read(limit), only)
        page = paging.cut(found, limit, lambda each: each.id)
        return Page(listed_views(uow, grant, page.items), page.next_cursor)


def listed_views(uow: UnitOfWork, grant: Grant, jobs: Sequence[Job]) -> list[JobView]:
    counts = _counts(uow, grant, jobs)
    return [
        replace(_view(job, counts.get(job.id, {})), warnings=_warnings(uow, grant, job))
        for job in jobs
    ]


def connectors_of(uow: UnitOfWork, job: Job) -> list[Connector]:
    known = uow.connectors.all() if job.remote else []
    return [each for each in known if each.name in job.connectors]


def seen_since(uow: UnitOfWork) -> datetime:
    """A device with no heartbeat since then is offline."""
    return uow.now - uow.tenant.limits.offline_after


def job_view(uow: UnitOfWork, grant: Grant, job: Job) -> JobView:
    if not job.remote:
        return _view(job, _counts(uow, grant, [job]).get(job.id, {}))
    groups = groups_of(uow, grant, job)
    counts: Counter[TargetStatus] = Counter()
    for group in groups:
        counts[group.status] += group.many
    columns = breakdown.by_column(groups)
    receipts = {column.value: columns[column] for column in breakdown.Column}
    since = breakdown.not_now_since(groups)
    view = _view(job, counts, ReceiptCounts(**receipts, not_now_since=since))
    return replace(view, warnings=_warnings(uow, grant, job))


def groups_of(uow: UnitOfWork, grant: Grant, job: Job) -> list[breakdown.Group]:
    campuses = None if _seen_whole(uow, grant, [job]) else grant.campuses
    return uow.targets.breakdown(job.id, campuses, seen_since(uow))


def _seen_whole(uow: UnitOfWork, grant: Grant, jobs: Sequence[Job]) -> set[str]:
    """Their tallies answer for them, so their targets need no counting."""
    ids = {job.id for job in jobs}
    return ids if grant.campuses is None else uow.jobs.wholly_in(ids, grant.campuses)


def _warnings(uow: UnitOfWork, grant: Grant, job: Job) -> Sequence[str]:
    if not job.subject:
        return ()
    late = Counter(run.warning for run in late_runs_of(uow, grant, job))
    return [f"{counted(n, 'device')}: {text}" for text, n in late.items()]


def late_runs_of(uow: UnitOfWork, grant: Grant, job: Job) -> list[LateRun]:
    runs = uow.late_runs.of_job(job.id) if job.subject else []
    campuses = uow.devices.campuses_of([run.serial for run in runs])
    return [run for run in runs if run.serial in campuses and grant.sees(campuses[run.serial])]


def _counts(
    uow: UnitOfWork, grant: Grant, jobs: Sequence[Job]
) -> dict[str, dict[TargetStatus, int]]:
    whole = _seen_whole(uow, grant, jobs)
    tallies = {
        job.id: {status: getattr(job.tally, status) for status in TargetStatus}
        for job in jobs
        if job.id in whole
    }
    others = [job.id for job in jobs if job.id not in whole]
    return tallies | (uow.targets.count(others, grant.campuses) if others else {})


def _view(
    job: Job, by_status: Mapping[TargetStatus, int], receipts: ReceiptCounts | None = None
) -> JobView:
    total = sum(by_status.values())
    counts = Counts(total, hidden=job.size - total, **{str(key): n for key, n in by_status.items()})
    return JobView(
        id=job.id,
        operation=job.operation,
        input=job.input,
        creator=job.creator,
        status=job.state.status,
        hold=job.state.hold,
        hold_reason=holds.explain_hold(job),
        hold_until=holds.hold_ends(job),
        created_at=job.created_at,
        finished_at=job.state.finished_at,
        counts=counts,
        completion=1.0 if job.all_succeeded else counts.succeeded / job.size,
        all_succeeded=job.all_succeeded,
        partly_superseded=job.state.partly_superseded,
        remote=job.remote,
        receipts=receipts,
        warnings=(),
        undoes=job.undoes,
        undone_by=job.state.undone_by,
        follows=job.follows,
        write_backs=job.state.write_backs,
        sponsor=job.state.sponsor,
        via=job.via,
        connectors=job.connectors,
        dropped=(),
        not_before=job.guardrails.not_before,
        deadline=job.guardrails.deadline,
        waves=job.guardrails.waves,
        stop_at=job.guardrails.stop_at,
        approver=job.state.approver,
        cancel=job.state.cancel,
    )
