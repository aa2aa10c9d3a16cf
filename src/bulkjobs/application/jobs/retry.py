"""Retrying the targets that did not succeed, and only those."""

from bulkjobs.application.context import Caller, record
from bulkjobs.application.jobs.find_job import find_job, lock_job
from bulkjobs.application.jobs.read_jobs import connectors_of, job_view
from bulkjobs.application.jobs.retry_decisions import retry_decisions
from bulkjobs.application.jobs.views import RetryView, SerialReason
from bulkjobs.application.locked_job import LockedJob
from bulkjobs.application.remote.locked_remote_job import LockedRemoteJob, as_locked
from bulkjobs.domain.jobs.admission import check_room
from bulkjobs.domain.jobs.device_list import Problem, Serials, collapse, entries_of, unresolved
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.retry_rules import RetryAction, as_previewed, confirmation_of
from bulkjobs.domain.jobs.targets import FAILED, UNRESOLVED, Target
from bulkjobs.domain.remote.connectors import check_certificate
from bulkjobs.domain.remote.delivery import awaited
from bulkjobs.ports.storage import Gate


def retry(
    me: Caller,
    job_id: str,
    serials: Serials | None = None,
    *,
    dry_run: bool = False,
    again: bool = False,
    confirm: str | None = None,
) -> RetryView:
    """Release the job's eligible targets, or only the named ones, for a new round of attempts.

    A device that succeeded is never touched, and one that may hold the command is at most woken,
    unless a person has said that it did not run, and `again` that a second copy is meant. Given a
    dry run's `confirmation`, it leaves alone whatever has changed since.
    """
    named = None if serials is None else set(collapse(entries_of(serials)).entries)
    with me.acting(Gate.READ if dry_run else Gate.ADMIT) as (uow, grant):
        locked = None if dry_run else as_locked(me.context, uow, lock_job(uow, job_id, grant))
        job = locked.job if locked else find_job(uow, job_id, grant)
        operation = me.context.operations.restore(job.operation, job.input)
        grant.require(operation.permissions, assets=uow.tenant.assets)
        for connector in connectors_of(uow, job):
            check_certificate(connector, uow.now)

        statuses = None if named else {FAILED, *(UNRESOLVED if job.remote else ())}
        visible = uow.targets.page(job.id, statuses, grant.campuses)
        if named and (strangers := named - {target.serial for target in visible}):
            raise unresolved([Problem(each, None, "not in this job") for each in sorted(strangers)])
        decided = retry_decisions(me.context, uow, grant, job, visible, named, again=again)
        if confirm is not None:
            decided = as_previewed(job, decided, confirm)
        released = [
            target for target, decision in decided if decision.action is RetryAction.ATTEMPT
        ]
        woken = [target for target, decision in decided if decision.action is RetryAction.WAKE]
        if locked and again and released:
            locked.job = locked.job.with_state(again_at=uow.now)
        view = job_view(uow, grant, _release(locked, me.user, released, woken) if locked else job)
        if locked:
            uow.commit()

    reasons = [(each.acts, SerialReason(target.serial, each.reason)) for target, each in decided]
    return RetryView(
        **vars(view),
        released=len(released),
        woken=len(woken),
        skipped=[reason for acts, reason in reasons if not acts],
        retried=[reason for acts, reason in reasons if acts],
        needs_again=sum(
            decision.action is RetryAction.NONE_UNLESS_MEANT for _, decision in decided
        ),
        confirmation=confirmation_of(job, decided) if dry_run else None,
    )


def _release(locked: LockedJob, user: str, released: list[Target], woken: list[Target]) -> Job:
    uow, unfinished = locked.uow, locked.uow.jobs.unfinished()
    sponsor = None if user == locked.job.actor() else user
    if released:
        locked.job = locked.job.with_state(told=frozenset())
    if isinstance(locked, LockedRemoteJob):
        _release_remote(locked, sponsor, released, woken)
    else:
        locked.change(released, lambda state: state.reopened(uow.now, sponsor))
    job = locked.save()
    if released:
        check_room(job, unfinished, uow.tenant.limits)
    if released or woken:
        record(uow, "job.retry", user, job.id, released=len(released), woken=len(woken))
    return job


def _release_remote(
    locked: LockedRemoteJob, sponsor: str | None, released: list[Target], woken: list[Target]
) -> None:
    now = locked.uow.now
    for tracked in locked.track(released):
        locked.move(tracked, tracked.state.reopened(now, sponsor))
    for tracked in locked.track(woken):
        attempt = awaited(tracked.state, tracked.attempts)[-1]
        if attempt.outcome is not None:  # else its sender is still at it
            locked.note(tracked, attempt._replace(wants_wake=True))
            locked.move(tracked, tracked.state._replace(due_at=now))
