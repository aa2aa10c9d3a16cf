"""Reading jobs. Each answer covers only the targets in the reader's campuses now."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime

from bulkjobs.application import paging
from bulkjobs.application.context import Caller
from bulkjobs.application.lookups import find_job
from bulkjobs.application.views import Counts, Diagnosis, JobView, Page, ReceiptCounts
from bulkjobs.domain import census, diagnosis
from bulkjobs.domain.access import Grant
from bulkjobs.domain.jobs import Job
from bulkjobs.domain.operations.undo import UNDO
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.domain.remote.catalogue import Connector
from bulkjobs.domain.targets import Status
from bulkjobs.ports.storage import UnitOfWork

_UNDOS = {undo.name for undo in UNDO.values()}


def job(me: Caller, job_id: str) -> JobView:
    """One of the user's own jobs, by its id or a unique prefix."""
    with me._reading() as (uow, grant):
        return job_view(uow, grant, find_job(uow, job_id, me.user))


def jobs(me: Caller, *, cursor: str | None = None, limit: int | None = None) -> Page[JobView]:
    """The user's own jobs, newest first."""
    with me._reading() as (uow, grant):
        try:
            before = find_job(uow, paging.text_in(cursor), me.user) if cursor else None
        except Refusal as refusal:
            raise paging.bad_cursor() if refusal.code is Code.NOT_FOUND else refusal from None
        found = uow.jobs.page(me.user, before, paging.rows_to_read(limit))
        page = paging.cut(found, limit, lambda each: each.id)
        counts = _counts(uow, grant, page.items)
        return Page([_view(each, counts.get(each.id, {})) for each in page], page.next_cursor)


def diagnose(me: Caller, job_id: str) -> Diagnosis:
    """Why the job has stalled, most basic cause first, and what to do next."""
    with me._reading() as (uow, grant):
        found = find_job(uow, job_id, me.user)
        groups = uow.targets.census(found.id, grant.campuses, seen_since(uow))
        findings = diagnosis.diagnose(found, groups, connectors_of(uow, found), uow.now)
    return Diagnosis(findings, findings[0].advice if findings else "Nothing needs doing.")


def connectors_of(uow: UnitOfWork, job: Job) -> list[Connector]:
    if not job.remote:
        return []
    used, connectors = uow.commands.connectors_of(job.id), uow.connectors.all()
    return [each for each in connectors if each.name in used or len(connectors) == 1]


def seen_since(uow: UnitOfWork) -> datetime:
    """A device with no heartbeat since then is offline."""
    return uow.now - uow.tenant.limits.offline_after


def job_view(uow: UnitOfWork, grant: Grant, job: Job) -> JobView:
    if not job.remote:
        return _view(job, _counts(uow, grant, [job]).get(job.id, {}))
    groups = uow.targets.census(job.id, grant.campuses, seen_since(uow))
    counts: Counter[Status] = Counter()
    for group in groups:
        counts[group.status] += group.many
    columns = census.by_column(groups)
    receipts = {column.value: columns[column] for column in census.Column}
    return _view(job, counts, ReceiptCounts(**receipts, not_now_since=census.not_now_since(groups)))


def _counts(uow: UnitOfWork, grant: Grant, jobs: Sequence[Job]) -> dict[str, dict[Status, int]]:
    if grant.campuses is None:
        return {job.id: {status: getattr(job.tally, status) for status in Status} for job in jobs}
    return uow.targets.count([job.id for job in jobs], grant.campuses)


def _view(
    job: Job, by_status: Mapping[Status, int], receipts: ReceiptCounts | None = None
) -> JobView:
    counts = Counts(sum(by_status.values()), **{str(key): n for key, n in by_status.items()})
    return JobView(
        id=job.id,
        operation=job.operation,
        input=job.input,
        creator=job.creator,
        status=job.course.status,
        hold=job.course.hold,
        hold_reason=diagnosis.explain_hold(job),
        hold_until=diagnosis.hold_ends(job),
        created_at=job.created_at,
        finished_at=job.course.finished_at,
        counts=counts,
        completion=counts.succeeded / counts.total if counts.total else 0.0,
        remote=job.remote,
        receipts=receipts,
        warnings=(),
        undoes=job.input["job_id"] if job.operation in _UNDOS else None,
        not_before=job.guardrails.not_before,
        deadline=job.guardrails.deadline,
        waves=job.guardrails.waves,
        stop_at=job.guardrails.stop_at,
        approver=job.course.approver,
    )
