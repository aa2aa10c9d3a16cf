"""Cancelling, pausing and resuming one's own job, or one that one supervises."""

from bulkjobs.application.context import Caller, record
from bulkjobs.application.jobs.find_job import lock_job
from bulkjobs.application.jobs.read_jobs import job_view
from bulkjobs.application.jobs.views import CancelView, JobView
from bulkjobs.application.remote.locked_remote_job import as_locked
from bulkjobs.domain.access.grants import Grant
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.jobs import job_status
from bulkjobs.domain.jobs.admission import check_room
from bulkjobs.domain.jobs.job import Job, Pause
from bulkjobs.domain.jobs.targets import PENDING
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.ports.storage import Gate, UnitOfWork


def cancel(me: Caller, job_id: str) -> CancelView:
    """Cancel the job's pending targets, those out of sight too. It needs no permission.

    A slice that already holds the job commits first. After this returns, no local effect of the
    job commits and no command is claimed. Nothing is undone, and a second call changes nothing.
    """
    with me.acting(Gate.WORK, needs=None) as (uow, grant):
        locked = as_locked(me.context, uow, lock_job(uow, job_id, grant))
        stopped, state = 0, locked.job.state
        if not state.cancel_asked and (locked.job.tally.unfinished or not state.cancel):
            stopped = locked.stop(Cause.CANCELLED, grant).stopped
            record(uow, "job.cancel", me.user, locked.job.id, stopped=stopped)
        view = job_view(uow, grant, locked.save())
        uow.commit()
    return CancelView(
        **vars(view),
        stopped=stopped,
        not_recalled=view.counts.running + view.counts.uncertain,
    )


def pause(me: Caller, job_id: str) -> JobView:
    """Hold the job's pending targets until `resume`. Receipts are still recorded."""
    with me.acting(Gate.WORK, needs=None) as (uow, grant):
        locked = as_locked(me.context, uow, lock_job(uow, job_id, grant))
        if not locked.job.tally.unfinished:
            raise Refusal(Code.CONFLICT, "The job has finished, so there is nothing to pause.")
        if not locked.job.state.pause:
            locked.job = locked.job.with_state(pause=Pause.BY_HAND)
            record(uow, "job.pause", me.user, locked.job.id)
        view = job_view(uow, grant, locked.save())
        uow.commit()
    return view


def resume(me: Caller, job_id: str) -> JobView:
    """End a pause, or start the next wave now. A start time or an approval still holds.

    What is pending then runs on this user's rights, so a supervisor needs all that it takes.
    """
    with me.acting(Gate.ADMIT) as (uow, grant):
        locked = as_locked(me.context, uow, lock_job(uow, job_id, grant))
        unfinished, before = uow.jobs.unfinished(), locked.job
        locked.job = job_status.resume(before)
        if locked.job != before:
            if me.user != before.creator:
                _require_all_rights(me, uow, grant, before)
            locked.sponsor(me.user)
        if locked.save().state != before.state:
            check_room(locked.job, unfinished, uow.tenant.limits)
            record(uow, "job.resume", me.user, before.id)
        view = job_view(uow, grant, locked.job)
        uow.commit()
    return view


def _require_all_rights(me: Caller, uow: UnitOfWork, grant: Grant, job: Job) -> None:
    operation = me.context.operations.restore(job.operation, job.input)
    grant.require(operation.permissions, assets=uow.tenant.assets)
    if not all(grant.sees(each.campus) for each in uow.targets.page(job.id, {PENDING})):
        raise Refusal(
            Code.FORBIDDEN,
            "The job has devices outside your campuses. Ask a supervisor who has them all.",
        )
