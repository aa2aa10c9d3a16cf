"""What a preview says of afterwards: a start that has passed, a later job, and write-backs."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from bulkjobs.application.context import Context
from bulkjobs.application.jobs.local_edits import edits_of
from bulkjobs.domain.inventory.devices import Device
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.targets import PENDING
from bulkjobs.domain.operations.base import Edits, FieldOperation
from bulkjobs.domain.text import counted
from bulkjobs.domain.times import in_words
from bulkjobs.ports.storage import UnitOfWork


def overwriters(
    context: Context,
    uow: UnitOfWork,
    job: Job,
    edits: Mapping[str, Edits],
    devices: Mapping[str, Device],
) -> dict[str, Job]:
    """By serial, the first scheduled job, anybody's, that will set another value afterwards."""
    later = (each for each in uow.jobs.unfinished() if each.intent.at > job.intent.at)
    found: dict[str, Job] = {}
    for other in sorted(later, key=lambda each: each.intent, reverse=True):
        if other.remote or not context.operations.is_built_in(other.operation):
            continue
        operation = context.operations.restore(other.operation, other.input)
        assert isinstance(operation, FieldOperation)
        targets = [target for _, target in uow.targets.of_devices(edits, {PENDING}, [other.id])]
        for serial, theirs in edits_of(uow, operation, other, targets, devices).items():
            if _differ(edits[serial], theirs):
                found[serial] = other
    return found


def _differ(ours: Edits, theirs: Edits) -> bool:
    pairs = ((edit, theirs.get(name)) for name, edit in ours.items())
    return any(first and second and first.value != second.value for first, second in pairs)


def write_backs(uow: UnitOfWork, edits: Mapping[str, Edits]) -> Iterator[str]:
    for connector in uow.connectors.all():
        serials = [serial for serial, its in edits.items() if any(map(its.get, connector.writes))]
        if linked := serials and uow.links.active(connector.name, serials):
            devices = counted(len(linked), "device")
            yield f"It would then be written to {connector.name}, for {devices}."


def notices(job: Job, overwriting: Sequence[Job], now: datetime) -> Iterator[str]:
    if (start := job.guardrails.not_before) and start < now:
        yield f"The start time, {in_words(start)}, has passed, so the job starts at once."
    jobs = {other.id: other for other in overwriting}
    for job_id, count in Counter(other.id for other in overwriting).items():
        other = jobs[job_id]
        yield (
            f"Job {job_id[:8]} of {other.creator} is scheduled for {in_words(other.intent.at)}, "
            f"and will then overwrite this on {counted(count, 'device')}."
        )
