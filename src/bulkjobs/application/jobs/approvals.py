"""A second person's decision on a large erase."""

from collections.abc import Iterator
from contextlib import contextmanager

from bulkjobs.application.context import Caller, record
from bulkjobs.application.jobs.find_job import the_one
from bulkjobs.application.jobs.read_jobs import job_view, listed_views
from bulkjobs.application.jobs.views import ApprovalView, JobView
from bulkjobs.application.locked_job import LockedJob
from bulkjobs.application.paging import Page, rows_to_read
from bulkjobs.application.remote.locked_remote_job import as_locked
from bulkjobs.domain.access.grants import Grant, Permission
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.jobs.admission import check_room
from bulkjobs.domain.jobs.job import Hold, Job
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.ports.storage import Gate, UnitOfWork


def approvals(me: Caller) -> Page[ApprovalView]:
    """Other people's jobs that wait for approval, and whose devices the user can all see."""
    with me.acting(Gate.READ, {Permission.APPROVE}) as (uow, grant):
        return Page(
            [
                ApprovalView(**vars(job_view(uow, grant, job)), serials=serials)
                for job in uow.jobs.unfinished()
                if job.creator != me.user and (serials := _serials_to_approve(uow, grant, job))
            ]
        )


def approval_threshold(me: Caller) -> int | None:
    """How many erases one person may make in 24 hours unapproved. None: there is no such limit."""
    with me.reading() as (uow, _):
        return uow.tenant.limits.erase_approval_above


def decisions(me: Caller, *, limit: int = 20) -> Page[JobView]:
    """The latest jobs that the user approved or rejected, as they stand now."""
    with me.reading({Permission.APPROVE}) as (uow, grant):
        jobs = uow.jobs.decided_by(me.user, rows_to_read(limit) - 1)
        return Page(listed_views(uow, grant, jobs))


def approve(me: Caller, job_id: str) -> JobView:
    with _deciding(me, job_id) as (locked, grant):
        unfinished = locked.uow.jobs.unfinished()
        locked.job = locked.job.with_state(needs_approval=False, approver=me.user)
        check_room(locked.save(), unfinished, locked.uow.tenant.limits)
        record(locked.uow, "job.approve", me.user, locked.job.id)
        return job_view(locked.uow, grant, locked.job)


def reject(me: Caller, job_id: str) -> JobView:
    with _deciding(me, job_id) as (locked, grant):
        locked.stop(Cause.REJECTED, grant)
        record(locked.uow, "job.reject", me.user, locked.job.id)
        return job_view(locked.uow, grant, locked.save())


@contextmanager
def _deciding(me: Caller, job_id: str) -> Iterator[tuple[LockedJob, Grant]]:
    with me.acting(Gate.ADMIT, {Permission.APPROVE}) as (uow, grant):
        prefix = job_id.strip().lower()
        # Only among the requests, so that a prefix tells nothing of other people's jobs.
        named = [job.id for job in uow.jobs.unfinished() if prefix and job.id.startswith(prefix)]
        jobs = [job for job in uow.jobs.lock(named) if _serials_to_approve(uow, grant, job)]
        job = the_one(jobs, prefix, "approvals")
        if job.creator == me.user:
            raise Refusal(Code.FORBIDDEN, "This is your own job. A second person must decide.")
        yield as_locked(me.context, uow, job), grant
        uow.commit()


def _serials_to_approve(uow: UnitOfWork, grant: Grant, job: Job) -> list[str]:
    if job.state.hold is not Hold.APPROVAL or job.expiry(uow.now):
        return []
    targets = uow.targets.page(job.id)
    sees_all = all(grant.sees(target.campus) for target in targets)
    return [target.serial for target in targets] if sees_all else []
