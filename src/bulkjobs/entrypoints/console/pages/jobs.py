"""The user's jobs or everybody's, and one job with its targets."""

from collections.abc import Sequence, Set
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from starlette.responses import Response

from bulkjobs.application.inventory.views import HistoryItem
from bulkjobs.application.jobs.views import JobView, Preview
from bulkjobs.domain.access.grants import Permission
from bulkjobs.domain.jobs.job_filters import JobFilter
from bulkjobs.domain.refusals import Refusal
from bulkjobs.domain.text import counted
from bulkjobs.entrypoints.console.gate import Pages
from bulkjobs.entrypoints.console.visit import PAGE_ROWS, Visit
from bulkjobs.entrypoints.console.wording import HOLDS
from bulkjobs.entrypoints.files.reports import export_job
from bulkjobs.entrypoints.http.service import FILES
from bulkjobs.entrypoints.write_backs import write_backs_of, written

pages = Pages()

_DECIDED_LIVE = 5_000  # deciding for more devices than this would slow every refresh
_UNDO_TRIED = 500  # of a larger job, only the undo's own page says how many it would restore
_BLOCKERS_NAMED = 3
_STATUSES = {
    "": "Any state",
    JobFilter.UNFINISHED: "Unfinished",
    JobFilter.FAILED: "Failed or uncertain",
    JobFilter.PENDING: "Queued",
    JobFilter.RUNNING: "Running",
    **{hold.value: label for hold, label in HOLDS.items()},
    JobFilter.COMPLETED: "Completed",
    JobFilter.CANCELLED: "Cancelled",
}


class UndoReach(NamedTuple):
    restored: int
    preview: Preview | None = None
    in_the_way: Sequence[HistoryItem] = ()  # a change by each of the first few later jobs


@pages.get("/jobs")
def jobs(visit: Visit) -> Response:
    everybodys, status = bool(visit.text("all")), visit.text("status") or None
    found = visit.me.jobs(all=everybodys, status=status, **visit.paging)
    return visit.show("jobs", jobs=found, everybodys=everybodys, status=status, statuses=_STATUSES)


@pages.get("/jobs/{job_id}")
def job(visit: Visit, job_id: str) -> Response:
    return show_job(visit, job_id)


@pages.get("/jobs/{job_id}/export", threads=FILES)
def export(visit: Visit, job_id: str) -> Response:
    return visit.download(export_job(visit.me, job_id, **_filters(visit)))


def show_job(visit: Visit, job_id: str, refusal: Refusal | None = None) -> Response:
    me, filters = visit.me, _filters(visit)
    job = me.job(job_id)
    is_clean = job.all_succeeded and not (job.warnings or job.partly_superseded)
    write_backs = write_backs_of(me, job)
    titles = {each.name: each.title for each in me.connector_states()} if write_backs else {}
    may_run = visit.may(*_permissions_for(visit, job))
    return visit.show(
        "job",
        refusal,
        job=job,
        filters=filters,
        targets=me.targets(job.id, **filters, **visit.paging),
        findings=[] if is_clean else me.diagnose(job.id).findings,
        may_run=may_run,
        may_resume=job.creator == me.user or (may_run and not job.counts.hidden),
        retry=_retry_reach(visit, job) if may_run else None,
        write_backs=write_backs,
        written=written(job, write_backs, titles),
        undo=_undo_offer(visit, job) if job.creator == me.user else None,
    )


def _permissions_for(visit: Visit, job: JobView) -> Set[str]:
    """An undo or a write-back is not among the operations that can be submitted."""
    kind = visit.site.app.operations.get(job.operation)
    return kind.permissions if kind else {Permission.MANAGE}


def _filters(visit: Visit) -> dict[str, Any]:
    texts = {name: visit.text(name) or None for name in ("status", "column")}
    return {**texts, "unfinished": bool(visit.text("unfinished"))}


def _retry_reach(visit: Visit, job: JobView) -> str | None:
    """How many devices a retry would touch, if any."""
    most = job.counts.failed + job.counts.uncertain + (job.receipts.silent if job.receipts else 0)
    if most > _DECIDED_LIVE:
        return f"up to {counted(most, 'device')}"
    with suppress(Refusal):  # the retry's own page says why
        if most and (retried := visit.me.retry(job.id, dry_run=True).retried):
            return counted(len(retried), "device")
    return None


def _undo_offer(visit: Visit, job: JobView) -> UndoReach | None:
    if job.remote or not (
        job.finished_at and job.counts.succeeded and visit.may(Permission.MANAGE)
    ):
        return None
    if job.counts.succeeded > _UNDO_TRIED:
        return None if job.undone_by else UndoReach(job.counts.succeeded)
    with suppress(Refusal):
        return undo_reach(visit, job)
    return None


def undo_reach(visit: Visit, job: JobView) -> UndoReach:
    preview = visit.me.preview_undo(job.id)
    blocked = [item for item in preview.items if item.superseded_by and item.unchanged]
    later = {item.superseded_by: item.serial for item in blocked}
    later.pop(job.undone_by, None)
    in_the_way: list[HistoryItem] = []
    for stamp, serial in islice(later.items(), _BLOCKERS_NAMED):
        history = visit.me.history(serial, limit=PAGE_ROWS)
        in_the_way += islice(
            (each for each in history if stamp in (each.job_id, each.import_id)), 1
        )
    return UndoReach(len(preview.items) - len(blocked), preview, in_the_way)
