"""Taking a finished local job back."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from bulkjobs.application.context import Caller, Context
from bulkjobs.application.jobs.find_job import find_job
from bulkjobs.application.jobs.planning import Plan, job_for
from bulkjobs.application.jobs.previews import preview_of
from bulkjobs.application.jobs.read_jobs import job_view
from bulkjobs.application.jobs.submit import admit
from bulkjobs.application.jobs.views import JobView, Preview
from bulkjobs.domain.access.grants import Grant
from bulkjobs.domain.inventory.fields import FieldName
from bulkjobs.domain.jobs.confirmations import read_marks, write_marks
from bulkjobs.domain.jobs.guardrails import Guardrails
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.local_slice import Result, changes_in
from bulkjobs.domain.jobs.targets import SUCCEEDED, Target
from bulkjobs.domain.operations.base import FieldOperation
from bulkjobs.domain.operations.undo import Restore, Undo, stands_again
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.ports.storage import Gate, UnitOfWork


def undo(me: Caller, job_id: str, *, confirm: str | None = None) -> JobView:
    """Queue a job that restores what a finished local job changed, unless it has changed since.

    Given a preview's `confirmation`, it leaves out the devices that the preview would not have
    restored. While that job is unfinished, asking again returns it.
    """
    with me.acting(Gate.ADMIT) as (uow, grant):
        operation, done = _undoable(me, uow, grant, job_id)
        same = (me.user, operation.name, operation.as_input())
        for other in uow.jobs.unfinished():
            if (other.creator, other.operation, other.input) == same:
                return job_view(uow, grant, other)
        if confirm is not None:
            shown = read_marks(f"undo {operation.job_id}", confirm)
            done = [target for target in done if target.position in shown]
        return admit(uow, grant, _plan(me.context, uow, grant, operation, done))


def preview_undo(me: Caller, job_id: str) -> Preview:
    """What `undo` would do. A device that has been changed since names the job in the way."""
    with me.reading() as (uow, grant):
        operation, done = _undoable(me, uow, grant, job_id)
        planned = _plan(me.context, uow, grant, operation, done)
        preview = preview_of(me.context, uow, operation, planned)
    left = {item.serial for item in preview.items if item.superseded_by and item.unchanged}
    marks = {target.position: 1 for target in done if target.serial not in left}
    return replace(preview, confirmation=write_marks(f"undo {operation.job_id}", marks))


def _undoable(me: Caller, uow: UnitOfWork, grant: Grant, job_id: str) -> tuple[Undo, list[Target]]:
    first = find_job(uow, job_id, grant)
    if first.creator != me.user:
        raise Refusal(Code.FORBIDDEN, "Only its creator can undo a job. Start a new one instead.")
    done = me.context.operations.restore(first.operation, first.input)
    if not isinstance(done, FieldOperation):
        raise Refusal(Code.CONFLICT, "A command cannot be undone. Send the opposite one instead.")
    operation = Undo(first.id, [name.value for name in done.field_names])
    grant.require(operation.permissions | done.permissions, assets=uow.tenant.assets)
    if first.state.finished_at is None:
        raise Refusal(Code.CONFLICT, "The job has not finished. Wait for it, or cancel it first.")
    succeeded = uow.targets.page(first.id, {SUCCEEDED}, grant.campuses)
    return operation, [each for each in succeeded if changes_in(each.result, operation.field_names)]


def _plan(
    context: Context, uow: UnitOfWork, grant: Grant, operation: Undo, done: Sequence[Target]
) -> Plan:
    if not done:
        raise Refusal(Code.CONFLICT, "The job changed none of your devices: nothing to undo.")
    changes = {target.serial: changes_in(target.result, operation.field_names) for target in done}
    stamps = _stamps_that_lead_back(context, uow, operation.job_id, changes)
    targets = []
    for position, target in enumerate(done, 1):
        restores = {
            name: Restore.of(change, stamps.get((target.serial, name), operation.job_id))
            for name, change in changes[target.serial].items()
        }
        targets.append(Target(position, target.serial, target.campus, json.dumps(restores)))
    return Plan(job_for(uow, grant, operation, len(targets), Guardrails()), targets)


def _stamps_that_lead_back(
    context: Context, uow: UnitOfWork, job_id: str, changes: Mapping[str, Mapping[str, Result]]
) -> dict[tuple[str, str], str]:
    """By serial and field, the later undo's stamp, where that has brought the job's work back."""
    stamps = {
        (serial, name): held.stamp.job_id
        for serial, device in uow.devices.get(changes).items()
        for name, change in changes[serial].items()
        if (held := device.field(FieldName(name))).stamp and held.stamp.job_id != job_id
        if held.value == change["after"] or not held.manual
    }
    written = uow.targets.of_devices({serial for serial, _ in stamps}, {SUCCEEDED})
    jobs = {job.id: job for job in uow.jobs.get({each for each, _ in written}) if not job.remote}
    writers = defaultdict(list)
    for writer, target in sorted(written, key=lambda each: each[1].state.finished_at or uow.now):
        if job := jobs.get(writer):
            for name in _fields_written(context, job, target):
                writers[target.serial, name].append((writer, job.undoes))
    return {
        key: stamp
        for key, stamp in stamps.items()
        if stands_again(job_id, writers[key]) and writers[key][-1][0] == stamp
    }


def _fields_written(context: Context, job: Job, target: Target) -> list[str]:
    if not context.operations.knows(job.operation):
        return list(FieldName)  # another program's, which may have written any
    operation = context.operations.restore(job.operation, job.input)
    assert isinstance(operation, FieldOperation)
    return list(changes_in(target.result, operation.field_names))
