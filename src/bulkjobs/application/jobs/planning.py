"""The checks that a submission and its preview share, and the job that they come to."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from bulkjobs.application import match_serials
from bulkjobs.application.context import Context, check_options, database_of
from bulkjobs.application.jobs.local_edits import edits_of
from bulkjobs.application.jobs.routing import Routing
from bulkjobs.application.match_serials import ListOptions
from bulkjobs.domain.access.grants import Grant
from bulkjobs.domain.inventory.fields import FIELDS, FieldName
from bulkjobs.domain.inventory.tags import clashes, tag_key
from bulkjobs.domain.jobs import admission
from bulkjobs.domain.jobs.device_list import (
    By,
    Listed,
    Matching,
    Problem,
    Serials,
    argument_of,
    check_size,
    collapse,
    entries_of,
    without_unresolved,
)
from bulkjobs.domain.jobs.guardrails import AskedGuardrails, Guardrails
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.new_job import new_job
from bulkjobs.domain.jobs.targets import Target
from bulkjobs.domain.operations.base import FieldOperation, Operation, RemoteOperation
from bulkjobs.domain.operations.commands import (
    COMMANDS,
)
from bulkjobs.domain.refusals import invalid
from bulkjobs.domain.text import listing
from bulkjobs.ports.storage import UnitOfWork


class Options(ListOptions, total=False):
    by_asset_tag: bool  # the same as `by="asset_tag"`
    expect: int | None  # the number of devices; an erase needs it
    again: bool
    via: str | None  # the one connector to send through
    not_before: datetime | timedelta | None  # a time without a zone is local; a span is from now
    deadline: datetime | timedelta | None
    waves: Sequence[int]
    stop_at: float | None  # a percentage


class Request(NamedTuple):
    operation: Operation
    listed: Listed
    guardrails: AskedGuardrails
    matching: Matching
    via: str | None = None


class Plan(NamedTuple):
    job: Job
    targets: list[Target]
    warnings: Sequence[str] = ()
    duplicates: Sequence[str] = ()
    dropped: Sequence[Problem] = ()
    notes: Sequence[str] = ()  # warnings for the preview alone
    makes_pins: bool = False


def read_request(
    context: Context, operation: Operation, serials: Serials, options: Options
) -> Request:
    """Everything that can be checked without the database."""
    check_options(options, Options)
    operation = context.operations.parse(operation.name, operation.as_input())
    guardrails = AskedGuardrails(
        options.get("not_before"),
        options.get("deadline"),
        tuple(options.get("waves", ())),
        options.get("stop_at"),
        options.get("again", False),
    )
    by = By.ASSET_TAG if options.get("by_asset_tag") else options.get("by", By.SERIAL)
    matching = Matching.of(by, options.get("drop_unresolved", False))
    listed = collapse(entries_of(serials), operation)
    if operation.takes_rows:
        columns = {name for entry in listed.entries.values() for name in entry.value or ()}
        if not (columns or listed.problems):
            raise invalid("Every value in the list is blank, so it would change nothing.")
        operation = operation.for_columns(columns)
    if (via := options.get("via")) is not None and not isinstance(operation, RemoteOperation):
        raise invalid("This job changes only our own records, so it goes through no connector.")
    return Request(operation, listed, guardrails.checked(), matching, via)


def plan(context: Context, uow: UnitOfWork, grant: Grant, request: Request) -> Plan:
    operation, limits = request.operation, uow.tenant.limits
    grant.require(operation.permissions, assets=uow.tenant.assets)
    limit = "max_remote_targets" if isinstance(operation, RemoteOperation) else "max_targets"
    check_size(len(request.listed.entries), getattr(limits, limit), limit)
    guardrails = request.guardrails.as_of(uow.now)
    for name, value in operation.for_all.items():
        if value and name is not FieldName.ASSET_TAG:  # some schools tag a device with its serial
            match_serials.check_not_a_serial(uow, grant, FIELDS[name].label, value)
    listed, campuses = match_serials.match(uow, grant, request.listed, request.matching.by)
    routing = None
    if isinstance(operation, RemoteOperation):
        routing = Routing(context, uow, operation, request.via, listed)
    targets = [
        Target(position, serial, campuses[serial], argument_of(entry, operation))
        for position, (serial, entry) in enumerate(listed.entries.items(), 1)
    ]
    job = job_for(uow, grant, operation, len(targets), guardrails)
    if isinstance(operation, FieldOperation):
        listed.problems.extend(_tag_clashes(uow, grant, operation, job, targets, listed))
    dropped = without_unresolved(listed, request.matching)
    planned = Plan(job, targets, (), list(dict.fromkeys(listed.duplicates)), dropped)
    if not routing:
        return planned
    return planned._replace(
        job=routing.checked(job),
        targets=routing.with_fields(targets),
        warnings=routing.warnings(),
        notes=routing.notes(),
        makes_pins=routing.makes_pins,
    )


def _tag_clashes(
    uow: UnitOfWork,
    grant: Grant,
    operation: FieldOperation,
    job: Job,
    targets: Sequence[Target],
    listed: Listed,
) -> Iterator[Problem]:
    if (name := FieldName.ASSET_TAG) not in operation.field_names:
        return
    devices = uow.devices.get([target.serial for target in targets])
    edits = edits_of(uow, operation, job, targets, devices)
    wanted = {serial: edit.value for serial, each in edits.items() if (edit := each.get(name))}
    devices |= {
        each.serial: each for each in uow.devices.tagged(set(map(tag_key, wanted.values())), None)
    }
    current = {serial: device.value(name) for serial, device in devices.items()}
    for serial, others in clashes(current, wanted).items():
        seen = [other for other in others if grant.sees(devices[other].campus)]
        reason = f"this tag would also be on {listing(seen) or 'a device of another campus'}"
        yield Problem(serial, listed.entries[serial].line, reason, (), name, wanted[serial])


def job_for(
    uow: UnitOfWork, grant: Grant, operation: Operation, size: int, guardrails: Guardrails
) -> Job:
    return new_job(
        operation, grant.user, grant.campuses, size, guardrails, uow.now,
        needs_approval=operation.is_destructive and _needs_approval(uow, grant.user, size),
        database=database_of(uow) if isinstance(operation, RemoteOperation) else None,
    )  # fmt: skip


def _needs_approval(uow: UnitOfWork, creator: str, size: int) -> bool:
    if (threshold := uow.tenant.limits.erase_approval_above) is None:
        return False
    since, kinds = uow.now - admission.ERASE_WINDOW, (k for k in COMMANDS if k.is_destructive)
    recent = [job for kind in kinds for job in uow.jobs.created_since(creator, kind.name, since)]
    return admission.needs_approval(size, recent, threshold)
