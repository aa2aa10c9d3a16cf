"""Running one job in the caller's own process, with no daemon."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import timedelta

from bulkjobs.application.context import Caller
from bulkjobs.application.jobs.find_job import find_job
from bulkjobs.application.jobs.read_jobs import connectors_of, job, job_view
from bulkjobs.application.jobs.views import JobProgress, JobView, Progress
from bulkjobs.application.worker.sweep import Worker, WorkerSettings
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.job_filters import Sight
from bulkjobs.domain.notices import Topic
from bulkjobs.domain.operations.write_back import WriteBack
from bulkjobs.ports.storage import UnitOfWork

_LOOK_EVERY = 0.2
_LINGER = 3.0  # seconds given to wake-ups and look-ups once every command is handed over
_READ_BACK = 20.0  # and to a vendor that has yet to show what was written
_LONG_PAUSE = timedelta(minutes=2)


def run(me: Caller, job_id: str, progress: Progress | None = None) -> JobView:
    """Work on the job until it has finished, is on hold, or only waits for devices to answer.

    Then likewise on the write-backs that follow it, which `progress` hears of too. What needs a key
    that is not in this process stays queued, which `warnings` says.
    """
    [view] = _hand_over(me, [job_id], progress)
    seen = _in_sight(me, view.write_backs) if view.write_backs else []
    followers = _hand_over(me, seen, progress) if seen else []
    missed = [warning for each in (view, *followers) for warning in _keys_missed(me, each)]
    return replace(view, warnings=[*view.warnings, *missed])


def _in_sight(me: Caller, job_ids: Sequence[str]) -> list[str]:
    with me.reading() as (uow, grant):
        return [each for each in job_ids if uow.jobs.starting_with(each, Sight.of(grant))]


def _hand_over(me: Caller, job_ids: Sequence[str], progress: Progress | None) -> list[JobView]:
    last_busy = time.monotonic()

    def is_handed_over(uow: UnitOfWork, job: Job, is_idle: bool) -> bool:
        nonlocal last_busy
        if not me.context.can_send(connectors_of(uow, job)):
            return True
        if _is_busy(uow, job):
            last_busy = time.monotonic()
            return False
        if job.operation == WriteBack.name and job.tally.unfinished and not job.state.hold:
            return time.monotonic() > last_busy + _READ_BACK
        return is_idle or time.monotonic() > last_busy + _LINGER

    return _drive(me, job_ids, is_handed_over, progress)


def _keys_missed(me: Caller, view: JobView) -> list[str]:
    if not (view.remote and view.counts.pending):
        return []
    with me.reading() as (uow, _):
        connectors = [each for each in uow.connectors.all() if each.name in view.connectors]
    return [
        f"The key of {each.name} ({each.key_env or 'stored'}) is not set here, so what goes "
        "through it is queued for a worker that has it."
        for each in connectors
        if not me.context.gateways.has_key(each)
    ]


def wait(
    me: Caller, job_id: str, progress: Progress | None = None, timeout: float | None = None
) -> JobView:
    """Work on the job until it has finished or paused, or `timeout` seconds have passed."""
    started = time.monotonic()

    def is_over(uow: UnitOfWork, job: Job, is_idle: bool) -> bool:
        is_late = timeout is not None and time.monotonic() > started + timeout
        return _is_at_rest(job) or is_late

    [view] = _drive(me, [job_id], is_over, progress)
    return replace(view, warnings=[*view.warnings, *_keys_missed(me, view)])


def progress(me: Caller, job_id: str) -> JobProgress:
    """The job, and whether there is more to wait for while another process works on it."""
    with me.reading() as (uow, grant):
        found = find_job(uow, job_id, grant)
        return JobProgress(job_view(uow, grant, found), _is_busy(uow, found), _is_at_rest(found))


def mark_seen(me: Caller, job_id: str) -> JobView:
    """Say that you watched your job finish, so that no notice of its failures need go out."""
    with me.reading() as (uow, grant):
        found = find_job(uow, job_id, grant)
        view = job_view(uow, grant, found)
        if found.state.finished_at and found.creator == me.user:
            uow.notices.withdraw([found.id], Topic.FAILURES)
            uow.commit()
    return view


def _is_busy(uow: UnitOfWork, job: Job) -> bool:
    if (job.state.rests_until or uow.now) > uow.now + _LONG_PAUSE:
        return False
    # Another worker may hold a claim, and have yet to say what became of it.
    return job.takes_a_place or bool(job.tally.running and uow.attempts.first_lease_end(job.id))


def _is_at_rest(job: Job) -> bool:
    is_stuck = job.state.pause is not None and not job.tally.running
    return job.state.finished_at is not None or is_stuck


def _drive(
    me: Caller,
    job_ids: Sequence[str],
    is_done: Callable[[UnitOfWork, Job, bool], bool],
    progress: Progress | None,
) -> list[JobView]:
    job_ids = [job(me, each).id for each in job_ids]

    def look(is_idle: bool) -> bool:
        with me.reading() as (uow, grant):
            jobs = [find_job(uow, each, grant) for each in job_ids]
            views = [job_view(uow, grant, each) for each in jobs if progress]
            done = [is_done(uow, each, is_idle) for each in jobs]
        if progress:
            for view in views:
                progress(view)
        return all(done)

    Worker(me.context, WorkerSettings(), only=job_ids).run_until(look, _LOOK_EVERY)
    views = [job(me, each) for each in job_ids]
    return [mark_seen(me, v.id) if v.finished_at and v.fell_short else v for v in views]
