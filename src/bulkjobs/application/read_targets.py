"""Reading a job's targets."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence, Set
from functools import partial
from typing import Any

from bulkjobs.application import paging
from bulkjobs.application.context import Caller
from bulkjobs.application.lookups import find_job
from bulkjobs.application.rulings import rulings, seen_lately
from bulkjobs.application.views import AttemptView, ErrorView, Page, RemoteTargetView, TargetView
from bulkjobs.domain import census
from bulkjobs.domain.jobs import Job
from bulkjobs.domain.refusals import invalid
from bulkjobs.domain.retrying import Remedy
from bulkjobs.domain.targets import PENDING, Status, Target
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
            candidates = partial(uow.targets.page, job.id, statuses, grant.campuses)
            found = _in_column(uow, wanted, candidates, after, rows)
        else:
            found = uow.targets.page(job.id, statuses, grant.campuses, after, rows)
        page = paging.cut(found, limit, lambda target: target.position)
        retryable = set()
        if me.context.operations.knows(job.operation):
            ruled = rulings(me.context, uow, grant, job, page.items)
            retryable = {each.serial for each, ruling in ruled if ruling.remedy is Remedy.ATTEMPT}
        if job.remote:
            return Page(_remote_views(uow, job, page.items, retryable), page.next_cursor)
        return Page([TargetView(*_common(each, retryable)) for each in page], page.next_cursor)


def _one_of(choices: Iterable[str], given: str, what: str) -> str:
    if given not in list(choices):
        raise invalid(f"There is no {what} {quoted(given)}. Use one of: {', '.join(choices)}.")
    return given


def _in_column(
    uow: UnitOfWork,
    wanted: census.Column,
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
            t for t in batch if census.column(t.state, seen_lately=t.serial in seen) is wanted
        ]
        after, size = batch[-1].position, min(2 * size, MAX_JOB_SIZE)
    return found


def _common(target: Target, retryable: Set[str]) -> tuple[Any, ...]:
    state, result = target.state, target.result
    return (
        target.serial,
        state.status,
        state.attempts,
        state.due_at if state.status is PENDING and not state.asking else None,
        target.serial in retryable,
        ErrorView(state.cause.value, state.cause.sentence) if state.cause else None,
        result and {key: result[key] for key in _SHOWN_IN_RESULT if key in result},
        state.finished_at,
    )


def _remote_views(
    uow: UnitOfWork, job: Job, targets: Sequence[Target], retryable: Set[str]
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
            *_common(target, retryable),
            *remote,
            counted_in,
            attempts[target.position],
        )
        views.append(RemoteTargetView(*row))
    return views
