"""Retry, cancel, undo, pause and resume. Those that touch devices first say how many."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial

from starlette.responses import Response

from bulkjobs.application.app import Session
from bulkjobs.application.jobs.views import JobView, SerialReason
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.domain.text import counted
from bulkjobs.entrypoints.console.asking import check_typed_count
from bulkjobs.entrypoints.console.gate import Pages
from bulkjobs.entrypoints.console.pages.jobs import show_job, undo_reach
from bulkjobs.entrypoints.console.visit import Visit

pages = Pages()

_ACTIONS: dict[str, Callable[[Session, str], JobView]] = {
    "cancel": Session.cancel,
    "pause": Session.pause,
    "resume": Session.resume,
}


@pages.get("/jobs/{job_id}/retry")
def preview_retry(visit: Visit, job_id: str) -> Response:
    """With `again`, it sets apart the devices that could run the command twice."""
    named = visit.texts("serial")
    retry = plain = visit.me.retry(job_id, named or None, dry_run=True)
    if plain.needs_again and visit.text("again"):
        retry = visit.me.retry(job_id, named or None, dry_run=True, again=True)
    serials = {each.serial for each in retry.retried}
    twice = [each for each in plain.skipped if each.serial in serials]
    once = serials - {each.serial for each in twice}
    return visit.show(
        "retry",
        job=retry,
        is_destructive=_is_destructive(visit, retry) and bool(retry.released),
        named=named,
        twice=_by_reason(twice),
        retried=_by_reason(each for each in retry.retried if each.serial in once),
        skipped=_by_reason(retry.skipped),
    )


@pages.get("/jobs/{job_id}/cancel")
def preview_cancel(visit: Visit, job_id: str) -> Response:
    return visit.show("cancel", job=visit.me.job(job_id))


@pages.get("/jobs/{job_id}/undo")
def preview_undo(visit: Visit, job_id: str) -> Response:
    job = visit.me.job(job_id)
    return visit.show("undo", job=job, undo=undo_reach(visit, job))


@pages.post("/jobs/{job_id}/{action}")
def act(visit: Visit, job_id: str, action: str) -> Response:
    if action not in (*_ACTIONS, "retry", "undo"):
        raise Refusal(Code.NOT_FOUND, "A job has no such action.")
    try:
        if action == "retry":
            return _retry(visit, job_id)
        if action == "undo":
            undo = visit.me.undo(job_id, confirm=visit.text("confirm"))
            devices = counted(undo.counts.submitted, "device")
            return visit.report(f"This new job was made to restore {devices}.", f"/jobs/{undo.id}")
        return visit.go_to(f"/jobs/{_ACTIONS[action](visit.me, job_id).id}")
    except Refusal as refusal:
        return show_job(visit, job_id, refusal)


def _retry(visit: Visit, job_id: str) -> Response:
    retry = partial(
        visit.me.retry,
        job_id,
        visit.texts("serial") or None,
        again=bool(visit.text("again")),
        confirm=visit.text("confirm"),
    )
    if _is_destructive(visit, visit.me.job(job_id)) and retry(dry_run=True).released:
        check_typed_count(visit)
    done = retry()
    woken = f", and woke {done.woken:,} again" if done.woken else ""
    left = f" It left {len(done.skipped):,} alone." if done.skipped else ""
    news = f"The retry released {counted(done.released, 'device')}{woken}.{left}"
    return visit.report(news, f"/jobs/{done.id}")


def _is_destructive(visit: Visit, job: JobView) -> bool:
    kind = visit.site.app.operations.get(job.operation)
    return bool(kind and kind.is_destructive)


def _by_reason(retry_decisions: Iterable[SerialReason]) -> dict[str, list[str]]:
    serials = defaultdict(list)
    for decision in retry_decisions:
        serials[decision.reason].append(decision.serial)
    return serials
