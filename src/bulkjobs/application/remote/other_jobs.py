"""What other jobs have done to the same devices, or are about to."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from functools import cache

from bulkjobs.application.access.authority import authority_of
from bulkjobs.application.context import Context
from bulkjobs.domain.access.grants import Authority
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.targets import PENDING, UNRESOLVED, Target, TargetStatus
from bulkjobs.domain.operations.base import Effect, RemoteOperation
from bulkjobs.domain.operations.write_back import WriteBack, fields_in
from bulkjobs.domain.remote.attempts import Attempt
from bulkjobs.domain.remote.links import Route
from bulkjobs.domain.remote.ordering import DeviceQueue, already_written, superseded
from bulkjobs.domain.remote.repeats import Conflict, RepeatGuard, unresolved_in
from bulkjobs.ports.storage import UnitOfWork


def conflicts_of(
    context: Context,
    uow: UnitOfWork,
    job: Job,
    operation: RemoteOperation,
    serials: Collection[str],
    meant_at: datetime | None,
) -> dict[str, Conflict]:
    """By serial. It holds against races only inside the tenant's admission gate."""
    if operation.effect.safe_to_repeat:
        return {}
    guard = RepeatGuard(job, operation.effect, meant_at, uow.tenant.limits.silence, uow.now)
    copies = list(guard.earlier_copies(uow.attempts.of_devices(serials, job.operation)))
    senders = {each.id: each for each in uow.jobs.get({attempt.job_id for attempt, _ in copies})}
    found = {c.serial: Conflict(senders[c.job_id], did) for c, did in copies if c.job_id in senders}
    if operation.effect is Effect.TRANSITION:
        alike = [each for each in uow.jobs.unresolved() if each.operation == job.operation]
        found |= in_the_way(context, uow, serials, (each for each in alike if each.id != job.id))
    return found


def in_the_way(
    context: Context, uow: UnitOfWork, serials: Collection[str], jobs: Iterable[Job]
) -> dict[str, Conflict]:
    """The jobs' unresolved commands, but for the unsent ones that their job may no longer send."""
    by_id = {job.id: job for job in jobs}
    targets = uow.targets.of_devices(serials, UNRESOLVED, by_id)

    @cache
    def authority(job_id: str, actor: str) -> Authority:
        job = by_id[job_id]
        return authority_of(uow, job, context.operations.restore(job.operation, job.input), actor)

    return {
        target.serial: unresolved_in(by_id[job_id], target)
        for job_id, target in targets
        if target.state.status is not PENDING
        or not authority(job_id, by_id[job_id].actor(target.state)).refuses(target.campus)
    }


def superseded_of(uow: UnitOfWork, job: Job, targets: Collection[Target]) -> set[str]:
    if not job.subject:
        return set()
    attempts = uow.attempts.about([target.serial for target in targets], job.subject)
    reached = superseded(job, attempts)
    if not reached or job.operation != WriteBack.name:
        return reached
    devices = uow.devices.get(reached)
    values = {
        target.serial: {name: device.value(name) for name in fields_in(target.argument)}
        for target in targets
        if (device := devices.get(target.serial))
    }
    return already_written(job, (each for each in attempts if each.serial in values), values)


def queues_of(
    uow: UnitOfWork, job: Job, operation: RemoteOperation, routes: Mapping[str, Route]
) -> dict[str, DeviceQueue]:
    """By serial. A queue is read only where it can matter, and is otherwise left empty."""
    serials = [each for each, route in routes.items() if job.subject or route.kind.one_at_a_time]
    attempts = uow.attempts.unanswered(serials)
    targets = uow.targets.of_devices(
        {each.serial for each in attempts}, job_ids={each.job_id for each in attempts}
    )
    statuses = {(job_id, target.serial): target.state.status for job_id, target in targets}
    held: dict[str, list[tuple[Attempt, TargetStatus]]] = defaultdict(list)
    for attempt in attempts:
        if status := statuses.get((attempt.job_id, attempt.serial)):
            held[attempt.serial].append((attempt, status))
    return {each: DeviceQueue(job, operation, route, held[each]) for each, route in routes.items()}
