"""`run` and `wait` from afar: the server's worker does the work, and we look."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from time import monotonic, sleep
from typing import Any

from bulkjobs.application.jobs.views import JobProgress, JobView, Progress
from bulkjobs.domain.refusals import Refusal

_FIRST_PAUSE, _LONGEST_PAUSE = 0.02, 1.0
_PATIENCE = 60  # seconds in which no target moved
_STALLED = (
    "No device's turn has come for a minute. The job stays queued, and its diagnosis says why."
)


def run(me: Any, job_id: str, progress: Progress | None = None) -> JobView:
    """Follow the job until it has finished, is on hold, or only waits for devices to answer.

    Then likewise the write-backs that follow it, which `progress` hears of too.
    """
    job = _handed_over(me, job_id, progress)
    followers = [_handed_over(me, each, progress) for each in job.write_backs]
    is_stalled = any(_STALLED in each.warnings for each in followers)
    return replace(job, warnings=[*job.warnings, _STALLED]) if is_stalled else job


def _handed_over(me: Any, job_id: str, progress: Progress | None) -> JobView:
    counts, moved_at = None, monotonic()
    looks = _looks(me, job_id, progress)
    while (look := next(looks)).is_busy:
        if look.job.counts != counts:
            counts, moved_at = look.job.counts, monotonic()
        elif monotonic() > moved_at + _PATIENCE:
            return replace(look.job, warnings=[*look.job.warnings, _STALLED])
    return look.job


def wait(
    me: Any, job_id: str, progress: Progress | None = None, timeout: float | None = None
) -> JobView:
    """Follow the job until it has finished or paused, or `timeout` seconds have passed."""
    started = monotonic()
    return next(
        look.job
        for look in _looks(me, job_id, progress)
        if look.is_at_rest or (timeout is not None and monotonic() > started + timeout)
    )


def _looks(me: Any, job_id: str, progress: Progress | None) -> Iterator[JobProgress]:
    pause = _FIRST_PAUSE
    while True:
        look: JobProgress = me.progress(job_id)
        if look.job.finished_at and look.job.fell_short:
            with suppress(Refusal):  # then the notice goes out, which does no harm
                me.mark_seen(look.job.id)
        if progress:
            progress(look.job)
        yield look
        sleep(pause)
        job_id, pause = look.job.id, min(pause * 1.5, _LONGEST_PAUSE)
