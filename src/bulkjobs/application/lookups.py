"""Reads that several use cases share."""

import re
from collections.abc import Collection, Iterable

from bulkjobs.application.context import Context, no_such
from bulkjobs.domain.access import Authority, Grant
from bulkjobs.domain.devices import Device
from bulkjobs.domain.jobs import Job
from bulkjobs.domain.listing import Serials, entries_of, missing, unresolved
from bulkjobs.domain.operations.base import Effect, Operation, RemoteOperation
from bulkjobs.domain.refusals import Code, Refusal, invalid
from bulkjobs.domain.remote.conflicts import conflicts
from bulkjobs.domain.remote.enrolments import Routes
from bulkjobs.domain.serials import defect, normalise
from bulkjobs.domain.targets import UNRESOLVED
from bulkjobs.domain.text import quoted
from bulkjobs.ports.storage import UnitOfWork

_ID_PREFIX = re.compile("[0-9a-f-]{1,36}")
_AN_ID = "00000000-0000-0000-0000-000000000000"


def find_job(uow: UnitOfWork, job_id: str, creator: str | None) -> Job:
    """By its id or a unique prefix. To anyone but its creator, a job does not exist."""
    prefix = str(job_id).strip().lower()
    is_id = _ID_PREFIX.fullmatch(prefix) and _AN_ID.startswith(re.sub("[^-]", "0", prefix))
    found = uow.jobs.starting_with(prefix, creator) if is_id else []
    if len(found) > 1:
        raise invalid(f"Several jobs begin with {quoted(prefix)}. Give more of the id.")
    if not found:
        raise no_such_job(prefix, creator)
    return found[0]


def lock_job(uow: UnitOfWork, job_id: str, creator: str | None) -> Job:
    for job in uow.jobs.lock([find_job(uow, job_id, creator).id]):
        return job
    raise no_such_job(job_id, creator)


def no_such_job(job_id: str, creator: str | None) -> Refusal:
    return no_such("job", job_id.strip().lower(), "jobs list" if creator else "approvals list")


def authority_of(uow: UnitOfWork, job: Job, operation: Operation, grant: Grant | None) -> Authority:
    grant = grant or Grant(job.creator, active=False)
    return Authority.of(grant, operation.permissions, job.campuses, assets=uow.tenant.assets)


def database_of(uow: UnitOfWork) -> str:
    """Changes when the database shows a restore, or the operator reports one."""
    return f"{uow.database_identity()}/{uow.tenant.restores}"


def sound(serials: Iterable[str]) -> list[str]:
    """The normalised serials that are worth looking for."""
    return [serial for serial in serials if not defect(serial)]


def distinct(serials: Serials) -> list[str]:
    named = dict.fromkeys(normalise(entry.serial) for entry in entries_of(serials))
    if not any(named):
        raise invalid("No serials were given. Give at least one.")
    return list(filter(None, named))


def visible_devices(uow: UnitOfWork, grant: Grant, serials: Serials) -> dict[str, Device]:
    """All of them, in the order given, or a refusal."""
    named = distinct(serials)
    found = uow.devices.get(sound(named))
    if lost := [each for each in named if each not in found or not grant.sees(found[each].campus)]:
        raise unresolved([missing(serial) for serial in lost])
    return {serial: found[serial] for serial in named}


def no_such_device(serial: str) -> Refusal:
    return Refusal(
        Code.NOT_FOUND, f"There is no device {quoted(serial)} in your campuses. Check the serial."
    )


def routes_to(context: Context, uow: UnitOfWork, serials: Collection[str]) -> Routes:
    connectors = {connector.name: connector for connector in uow.connectors.all()}
    return Routes(uow.enrolments.active(serials), connectors, context.gateways.traits)


def conflicts_of(
    uow: UnitOfWork, job: Job, operation: Operation, serials: Collection[str]
) -> dict[str, str]:
    """The guard across jobs. It holds against races only inside the tenant's admission gate."""
    if not (isinstance(operation, RemoteOperation) and operation.effect is Effect.TRANSITION):
        return {}
    targets = [each for each in uow.targets.of_devices(serials, UNRESOLVED) if each[0] != job.id]
    jobs = {other.id: other for other in uow.jobs.get({job_id for job_id, _ in targets})}
    others = [(jobs[job_id], target) for job_id, target in targets if job_id in jobs]
    return conflicts(job, others, uow.commands.of_devices(serials), uow.tenant.limits, uow.now)
