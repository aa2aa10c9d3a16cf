"""Previewing and submitting a job."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Unpack

from bulkjobs.application.context import Caller, record
from bulkjobs.application.jobs.planning import Options, Plan, plan, read_request
from bulkjobs.application.jobs.previews import preview_of
from bulkjobs.application.jobs.read_jobs import job_view
from bulkjobs.application.jobs.views import JobView, Preview
from bulkjobs.application.outbox import post
from bulkjobs.application.remote.secret_key import secrets_of
from bulkjobs.domain.access.grants import Grant, Permission
from bulkjobs.domain.jobs import admission
from bulkjobs.domain.jobs.device_list import Serials, check_count
from bulkjobs.domain.notices import approval_wanted
from bulkjobs.domain.operations.base import Operation
from bulkjobs.domain.text import checked_text
from bulkjobs.ports.storage import Gate, UnitOfWork


def submit(
    me: Caller,
    operation: Operation,
    serials: Serials,
    *,
    key: str | None = None,
    **options: Unpack[Options],
) -> JobView:
    """Queue a job for all of the serials, or refuse it whole.

    `serials` is a list, or a mapping where each serial brings its own value. A second request
    with the same key and content gets the first one's job, even if the two race.
    """
    request = read_request(me.context, operation, serials, options)
    content = None
    if key is not None:
        key = checked_text(key, "idempotency key", 255)
        content = admission.fingerprint(
            request.operation,
            request.listed.entries,
            request.guardrails,
            request.matching,
            request.via,
        )
    with me.acting(Gate.ADMIT) as (uow, grant):
        if key and (first := uow.jobs.with_key(me.user, key)):
            admission.check_replay(first, content)
            check_count(first.size, options.get("expect"), required=False)
            return job_view(uow, grant, first)
        planned = plan(me.context, uow, grant, request)
        check_count(planned.job.size, options.get("expect"), required=operation.is_destructive)
        if planned.makes_pins:  # so that any backup with the job knows the key that they need
            secrets_of(me.context.vault, uow, to_store=True)
        job = planned.job._replace(key=key, fingerprint=content)
        return admit(uow, grant, planned._replace(job=job))


def preview(
    me: Caller, operation: Operation, serials: Serials, **options: Unpack[Options]
) -> Preview:
    """What `submit` would do, after the same checks. It writes nothing and uses up no limit."""
    request = read_request(me.context, operation, serials, options)
    with me.reading() as (uow, grant):
        planned = plan(me.context, uow, grant, request)
        check_count(planned.job.size, options.get("expect"), required=False)
        return preview_of(me.context, uow, request.operation, planned)


def admit(uow: UnitOfWork, grant: Grant, planned: Plan) -> JobView:
    [view] = admit_all(uow, grant, [planned])
    return view


def admit_all(uow: UnitOfWork, grant: Grant, plans: Sequence[Plan]) -> list[JobView]:
    """As one request, and commit."""
    recent = uow.jobs.creation_times(grant.user, uow.now - admission.RATE_WINDOW)
    views = [_add(uow, grant, planned) for planned in plans]
    admission.check_rate(recent, uow.tenant.limits, uow.now)
    uow.wake_workers()
    uow.commit()
    return views


def _add(uow: UnitOfWork, grant: Grant, planned: Plan) -> JobView:
    job = planned.job
    admission.check_room(job, uow.jobs.unfinished(), uow.tenant.limits)
    uow.jobs.add(job)
    uow.targets.add(job.id, planned.targets)
    record(uow, "job.submit", job.creator, job.id, operation=job.operation, devices=job.size)
    if job.state.needs_approval:
        campuses = {target.campus for target in planned.targets}
        post(uow, approval_wanted(job), _approvers(uow, job.creator, campuses))
    return replace(job_view(uow, grant, job), warnings=planned.warnings, dropped=planned.dropped)


def _approvers(uow: UnitOfWork, creator: str, campuses: Collection[str]) -> Iterator[str]:
    for user in uow.users.all():
        grant = uow.grant(user.name) if user.name != creator else None
        if grant and not grant.lacks({Permission.APPROVE}) and all(map(grant.sees, campuses)):
            yield user.name
