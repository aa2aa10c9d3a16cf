"""Reading a job's targets."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence, Set
from functools import partial
from typing import Any

from bulkjobs.application import paging
from bulkjobs.application.context import Caller, Context
from bulkjobs.application.jobs.find_job import find_job
from bulkjobs.application.jobs.local_edits import edits_of
from bulkjobs.application.jobs.read_jobs import seen_since
from bulkjobs.application.jobs.retry_decisions import retry_decisions, seen_lately
from bulkjobs.application.jobs.views import (
    AttemptView,
    ErrorView,
    RemoteTargetView,
    ResolvedView,
    TargetView,
)
from bulkjobs.application.paging import Page
from bulkjobs.application.remote.locked_remote_job import REFERENCE
from bulkjobs.domain.access.tenants import MAX_JOB_SIZE
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.inventory.devices import Device
from bulkjobs.domain.inventory.fields import FieldName
from bulkjobs.domain.jobs import breakdown
from bulkjobs.domain.jobs.answers import Answer
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.retry_rules import RetryAction
from bulkjobs.domain.jobs.targets import (
    FAILED,
    PENDING,
    SUCCEEDED,
    Target,
    TargetState,
    TargetStatus,
)
from bulkjobs.domain.operations.base import FieldOperation
from bulkjobs.domain.remote.attempts import Attempt
from bulkjobs.domain.text import one_of
from bulkjobs.ports.storage import UnitOfWork

_Coming = Mapping[str, Mapping[str, str | None]]  # by serial and field
_SHOWN_IN_RESULT = ("before", "after", "superseded", "values", "as_of", REFERENCE)


def targets(
    me: Caller,
    job_id: str,
    *,
    status: str | None = None,
    column: str | None = None,
    unfinished: bool = False,
    cursor: str | None = None,
    limit: int | None = None,
) -> Page[TargetView]:
    """The job's targets in the user's campuses, in the order in which they were given.

    `column` is one of a remote job's `receipts`, such as `offline`. `unfinished` keeps all that
    have not succeeded.
    """
    statuses = set(TargetStatus) - ({SUCCEEDED} if unfinished else set())
    if status is not None:
        statuses &= {TargetStatus(one_of(TargetStatus, status, "status"))}
    wanted = breakdown.Column(one_of(breakdown.Column, column, "column")) if column else None
    if wanted:
        statuses &= breakdown.STATUSES[wanted]
    after = min(paging.number_in(cursor), MAX_JOB_SIZE) if cursor else 0
    rows = paging.rows_to_read(limit)
    with me.reading() as (uow, grant):
        job = find_job(uow, job_id, grant)
        if statuses == {SUCCEEDED} and not job.tally.succeeded:
            return Page([])  # or the search for one would read them all
        candidates = partial(uow.targets.page, job.id, statuses, grant.campuses)
        found = (
            _in_column(uow, wanted, candidates, after, rows) if wanted else candidates(after, rows)
        )
        page = paging.cut(found, limit, lambda target: target.position)
        decided = retry_decisions(me.context, uow, grant, job, page.items)
        retryable = {
            each.serial for each, decision in decided if decision.action is RetryAction.ATTEMPT
        }
        return Page(_views(me.context, uow, job, page.items, retryable), page.next_cursor)


def _in_column(
    uow: UnitOfWork,
    wanted: breakdown.Column,
    candidates: Callable[[int, int], list[Target]],
    after: int,
    rows: int,
) -> list[Target]:
    """At least `rows`, if there are that many. Batches grow, since the column may be a rare one."""
    found: list[Target] = []
    size = rows
    while len(found) < rows and (batch := candidates(after, size)):
        seen = seen_lately(uow, batch)
        found += [
            t for t in batch if breakdown.column(t.state, seen_lately=t.serial in seen) is wanted
        ]
        after, size = batch[-1].position, min(2 * size, MAX_JOB_SIZE)
    return found


def _views(
    context: Context, uow: UnitOfWork, job: Job, targets: Sequence[Target], retryable: Set[str]
) -> list[TargetView]:
    devices = uow.devices.get([target.serial for target in targets])
    # One that is missing was deleted between the two reads.
    found = [(each, devices[each.serial]) for each in targets if each.serial in devices]
    coming = _coming(context, uow, job, targets, devices)
    if not job.remote:
        return [TargetView(**_facts(target, device, retryable, coming)) for target, device in found]
    attempts = defaultdict(list)
    for attempt in uow.attempts.of_targets(job.id, [target.position for target in targets]):
        if not attempt.question:
            attempts[attempt.position].append(attempt)
    late = uow.late_runs.of_devices(devices) if job.subject else []
    warnings = {run.serial: [run.warning] for run in late if run.concerns(job.id)}
    since = seen_since(uow)
    views: list[TargetView] = []
    for target, device in found:
        facts = _facts(target, device, retryable, coming)
        facts |= _remote_facts(target.state, attempts[target.position], device.was_seen(since))
        facts["warnings"] = warnings.get(target.serial, ())
        views.append(RemoteTargetView(**facts))
    return views


def _coming(
    context: Context,
    uow: UnitOfWork,
    job: Job,
    targets: Sequence[Target],
    devices: Mapping[str, Device],
) -> _Coming:
    pending = [each for each in targets if each.state.status is PENDING]
    if not (pending and context.operations.is_built_in(job.operation)):
        return {}
    operation = context.operations.restore(job.operation, job.input)
    if isinstance(operation, FieldOperation):
        return {
            serial: {name.value: edit.value for name, edit in edits.items() if edit}
            for serial, edits in edits_of(uow, operation, job, pending, devices).items()
        }
    name = operation.per_device
    return {each.serial: {name: each.argument} for each in pending} if name else {}


def _facts(target: Target, device: Device, retryable: Set[str], coming: _Coming) -> dict[str, Any]:
    state, result = target.state, target.result
    is_backing_off = state.status is PENDING and not (state.asking or state.is_parked)
    is_timed = is_backing_off or state.cause is Cause.DAILY_CAP
    return {
        "serial": target.serial,
        "name": device.name,
        "campus": device.campus,
        "location": device.value(FieldName.LOCATION),
        "asset_tag": device.value(FieldName.ASSET_TAG),
        "status": state.status,
        "attempts": state.attempts,
        "next_attempt_at": state.due_at if is_timed else None,
        "retryable": target.serial in retryable,
        "error": _error(state),
        "result": result and _shown(result),
        "coming": coming.get(target.serial, {}),
        "finished_at": state.finished_at,
        "resolved": None,
        "warnings": (),
    }


def _shown(result: Mapping[str, Any]) -> dict[str, Any]:
    shown = {key: result[key] for key in _SHOWN_IN_RESULT if key in result}
    if "changes" in result:
        shown["changes"] = {name: _shown(change) for name, change in result["changes"].items()}
    return shown


def _error(state: TargetState) -> ErrorView | None:
    if state.cause is None:
        return None
    codes = (state.device_code, state.device_domain) if state.status is FAILED else (None, None)
    return ErrorView(state.cause.value, state.explanation or "", *codes)


def _remote_facts(
    state: TargetState, attempts: Sequence[Attempt], seen_lately: bool
) -> dict[str, Any]:
    counted_in = breakdown.column(state, seen_lately=seen_lately)
    return {
        "receipt": state.receipt,
        "dispatched_at": state.dispatched_at,
        "receipt_at": state.receipt_at,
        "offline": counted_in is breakdown.Column.OFFLINE,
        "column": counted_in,
        "commands": [
            AttemptView(c.id, c.claimed_at, c.outcome or "sending", c.answer, c.answered_at)
            for c in attempts
        ],
        "resolved": _resolved(state, attempts),
    }


def _resolved(state: TargetState, attempts: Sequence[Attempt]) -> ResolvedView | None:
    """Only while that confirmation, and no receipt or later attempt, gives the target's status."""
    is_confirmed = state.status is SUCCEEDED and state.receipt is not Answer.ACKNOWLEDGED
    if is_confirmed or state.cause is Cause.DID_NOT_RUN:
        for last in reversed(attempts):
            if last.resolved_at and last.resolved_ran is is_confirmed:
                return ResolvedView(
                    last.resolved_by, last.resolved_at, is_confirmed, last.resolved_note
                )
    return None
