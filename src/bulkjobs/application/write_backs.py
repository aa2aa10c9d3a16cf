"""The write-backs that follow a local job, and what a source may say while they settle."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from bulkjobs.application.context import database_of, record
from bulkjobs.domain.audit import connector_actor
from bulkjobs.domain.inventory.fields import FieldName
from bulkjobs.domain.jobs.guardrails import Guardrails
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.local_slice import changes_in
from bulkjobs.domain.jobs.new_job import new_job
from bulkjobs.domain.jobs.targets import CANCELLED, FAILED, SUCCEEDED, Target
from bulkjobs.domain.operations.write_back import WriteBack, as_argument, fields_in, subject_in
from bulkjobs.domain.remote.connectors import Connector
from bulkjobs.domain.remote.records import LAG
from bulkjobs.ports.storage import UnitOfWork


def follow(uow: UnitOfWork, job: Job) -> Job:
    """Queue the write-backs of a job that has just finished, or finished again after a retry."""
    writing = [each for each in uow.connectors.all() if each.writes.intersection(job.sets)]
    done = uow.targets.page(job.id, {SUCCEEDED}) if writing else []
    earlier = uow.jobs.get(job.state.write_backs)
    for connector in writing:
        served = {
            t.serial for j in earlier if j.via == connector.name for t in uow.targets.page(j.id)
        }
        wanted = [target for target in done if target.serial not in served]
        if targets := targets_after(uow, job, wanted, connector):
            follower = new_job(
                WriteBack(), job.creator, None, len(targets), Guardrails(), uow.now,
                database=database_of(uow),
            )  # fmt: skip
            uow.jobs.add(through(follower, connector.name)._replace(follows=job.id))
            uow.targets.add(follower.id, targets)
            facts = {"operation": WriteBack.name, "devices": len(targets), "follows": job.id}
            record(uow, "job.submit", connector_actor(connector.name), follower.id, **facts)
            uow.wake_workers()
            job = job.with_state(write_backs=(*job.state.write_backs, follower.id))
    return job


def through(write_back: Job, connector: str) -> Job:
    return write_back._replace(
        subject=subject_in(connector), via=connector, connectors=(connector,)
    )


def targets_after(
    uow: UnitOfWork, job: Job, done: Sequence[Target], connector: Connector
) -> list[Target]:
    """For those of a local job's succeeded targets that the connector has a record of."""
    linked = uow.links.active(connector.name, [target.serial for target in done])
    changed = (
        (each, connector.writes.intersection(changes_in(each.result, job.sets)))
        for each in done
        if each.serial in linked
    )
    return [
        Target(position, each.serial, each.campus, as_argument(fields))
        for position, (each, fields) in enumerate((pair for pair in changed if pair[1]), 1)
    ]


def unsettled(uow: UnitOfWork, source: str, began: datetime) -> Mapping[str, Iterable[FieldName]]:
    """By serial, the fields of which a list begun then may show our write, or what was before."""
    since, fields = began - LAG, defaultdict[str, set[FieldName]](set)
    for job in uow.jobs.write_backs(source, since):
        for target in uow.targets.page(job.id):
            ended, was_sent = target.state.finished_at, target.state.dispatched_at
            if ended is None or (was_sent and ended > since):
                fields[target.serial].update(fields_in(target.argument))
    return fields


def unconfirmed(uow: UnitOfWork, source: str) -> set[tuple[str, str, str]]:
    """Each serial, field and value of a write that we gave up on, but that may have been stored.

    Only those that the connector's last sync came too early to show.
    """
    if not (connector := uow.connectors.get(source)) or not connector.health.last_sync:
        return set()
    # That is when the sync ended, so allow as long again for its list.
    jobs = uow.jobs.write_backs(source, connector.health.last_sync - 2 * LAG)
    return {
        (attempt.serial, name, value)
        for job in jobs
        if (given_up := uow.targets.page(job.id, {FAILED, CANCELLED}))
        for attempt in uow.attempts.of_targets(job.id, [each.position for each in given_up])
        if attempt.may_have_left
        for name, value in (attempt.written or {}).items()
        if value
    }
