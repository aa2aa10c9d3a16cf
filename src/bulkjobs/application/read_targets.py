"""Reading a job's targets."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from bulkjobs.application import paging
from bulkjobs.application.context import Caller
from bulkjobs.application.lookups import authority_of, find_job
from bulkjobs.application.read_jobs import seen_since
from bulkjobs.application.views import AttemptView, ErrorView, Page, RemoteTargetView, TargetView
from bulkjobs.domain import census
from bulkjobs.domain.jobs import Job
from bulkjobs.domain.refusals import invalid
from bulkjobs.domain.retrying import Remedy, RetryRules
from bulkjobs.domain.targets import FAILED, PENDING, UNCERTAIN, Status, Target
from bulkjobs.domain.tenants import MAX_JOB_SIZE
from bulkjobs.domain.text import quoted
from bulkjobs.ports.storage import UnitOfWork

_SHOWN_IN_RESULT = ("before", "after", "values", "as_of")


def targets(
    me: Caller,
    job_id: str,
    *,
    status: str | None = None,
    column: str | None = None,
    cursor: str | None = None,
    limit: int | None = None,
) -> Page[TargetView]:
    """The job's targets in the user's campuses, in the order in which they were given.

    `column` is one of a remote job's `receipts`, such as `offline`.
    """
    statuses = {Status(_one_of(Status, status, "status"))} if status is not None else None
    wanted = census.Column(_one_of(census.Column, column, "column")) if column else None
    after = min(paging.number_in(cursor), MAX_JOB_SIZE) if cursor else 0
    rows = paging.rows_to_read(limit)
    with me._reading() as (uow, grant):
        job = find_job(uow, job_id, me.user)
        if wanted:
            statuses = census.STATUSES[wanted] & (statuses or set(Status))
            found = _in_column(
                uow, wanted, uow.targets.page(job.id, statuses, grant.campuses, after)
            )
        else:
            found = uow.targets.page(job.id, statuses, grant.campuses, after, rows)
        page = paging.cut(found, limit, lambda target: target.position)
        rules = None
        if me.context.operations.knows(job.operation):
            operation = me.context.operations.restore(job.operation, job.input)
            rules = RetryRules(job, operation, authority_of(uow, job, operation, grant))
        if job.remote:
            return Page(_remote_views(uow, job, page.items, rules), page.next_cursor)
        return Page([TargetView(*_common(each, rules)) for each in page], page.next_cursor)


def _one_of(choices: Iterable[str], given: str, what: str) -> str:
    if given not in list(choices):
        raise invalid(f"There is no {what} {quoted(given)}. Use one of: {', '.join(choices)}.")
    return given


def _in_column(uow: UnitOfWork, wanted: census.Column, targets: list[Target]) -> list[Target]:
    seen = seen_lately(uow, targets)
    return [t for t in targets if census.column(t.state, seen_lately=t.serial in seen) is wanted]


def seen_lately(uow: UnitOfWork, targets: Sequence[Target]) -> set[str]:
    """Of the devices that have yet to answer, those with a recent heartbeat."""
    since = seen_since(uow)
    waiting = uow.devices.get([target.serial for target in targets if target.state.awaits_device])
    return {
        serial for serial, each in waiting.items() if each.last_seen and each.last_seen >= since
    }


def _common(target: Target, rules: RetryRules | None) -> tuple[Any, ...]:
    state, result = target.state, target.result
    retryable = (
        state.status in (FAILED, UNCERTAIN)
        and rules is not None
        and rules.rule(target).remedy is Remedy.ATTEMPT
    )
    return (
        target.serial,
        state.status,
        state.attempts,
        state.due_at if state.status is PENDING and not state.asking else None,
        retryable,
        ErrorView(state.cause.value, state.cause.sentence) if state.cause else None,
        result and {key: result[key] for key in _SHOWN_IN_RESULT if key in result},
        state.finished_at,
    )


def _remote_views(
    uow: UnitOfWork, job: Job, targets: Sequence[Target], rules: RetryRules | None
) -> list[TargetView]:
    attempts = defaultdict(list)
    for command in uow.commands.of_targets(job.id, [target.position for target in targets]):
        if not command.question:
            outcome = command.verdict or "sending"
            attempts[command.position].append(
                AttemptView(
                    command.id, command.claimed_at, outcome, command.answer, command.answered_at
                )
            )
    seen = seen_lately(uow, targets)
    views: list[TargetView] = []
    for target in targets:
        state = target.state
        counted_in = census.column(state, seen_lately=target.serial in seen)
        remote = (
            state.receipt,
            state.dispatched_at,
            state.receipt_at,
            counted_in is census.Column.OFFLINE,
        )
        row: tuple[Any, ...] = (
            *_common(target, rules),
            *remote,
            counted_in,
            attempts[target.position],
        )
        views.append(RemoteTargetView(*row))
    return views
