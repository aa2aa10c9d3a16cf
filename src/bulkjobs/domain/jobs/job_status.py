"""A job's status, hold and wake time follow from its targets. Every change to a job ends here."""

from datetime import datetime

from bulkjobs.domain.jobs.job import JOB_MOVES, JUDGED_FROM, Hold, Job, JobStatus, Pause
from bulkjobs.domain.jobs.tally import IllegalMove


def apply_guardrails(job: Job, now: datetime) -> Job:
    """Apply the job's own guardrails: pause it for failures, or release its next wave."""
    if not (job.guardrails.waves or job.guardrails.stop_at is not None):
        return job
    if job.is_held(now) or not job.tally.pending:
        return job
    wave_is_over = _wave_is_out(job) and job.tally.unfinished == job.tally.untried
    outcomes, failures = _outcomes(job)
    if outcomes < job.state.excused_outcomes or failures < job.state.excused_failures:
        job = _excused(job)  # a retry or a late receipt has taken back what was excused
    outcomes -= job.state.excused_outcomes
    failures -= job.state.excused_failures
    share = job.guardrails.stop_at
    judged = wave_is_over or outcomes >= JUDGED_FROM
    if share is not None and judged and failures * 100 > share * outcomes:
        return job.with_state(pause=Pause.FAILURES)
    return _next_wave(job) if wave_is_over else job


def resume(job: Job) -> Job:
    """End a pause, accepting the failures so far, and stop waiting for the current wave."""
    waited_for_wave = job.state.hold is Hold.WAVE
    if job.state.pause is Pause.FAILURES:
        job = _excused(job)
    job = job.with_state(pause=None)
    return _next_wave(job) if waited_for_wave else job


def derive_status(job: Job, now: datetime, next_due: datetime | None) -> Job:
    """`next_due` is the earliest due time among the job's workable targets."""
    state, tally = job.state, job.tally
    if state.cancel_took_effect:
        status = JobStatus.CANCELLED
    elif not tally.unfinished:
        status = JobStatus.COMPLETED
    else:
        status = JobStatus.PENDING if tally.untried == tally.total else JobStatus.RUNNING
    if status is not state.status and status not in JOB_MOVES[state.status]:
        raise IllegalMove(f"a job from {state.status} to {status}")
    finished_at = None if tally.unfinished else state.finished_at or now
    hold, wake_at = _hold(job, now), _wake_at(job, now, next_due)
    return job.with_state(status=status, hold=hold, wake_at=wake_at, finished_at=finished_at)


def _hold(job: Job, now: datetime) -> Hold | None:
    if not job.tally.pending:
        return None
    if job.state.needs_approval:
        return Hold.APPROVAL
    if job.state.pause:
        return Hold.PAUSED
    if job.intent.at > now:
        return Hold.SCHEDULED
    if _wave_is_out(job) and job.tally.ours_to_do == job.tally.untried:
        return Hold.WAVE
    return None


def _wake_at(job: Job, now: datetime, next_due: datetime | None) -> datetime | None:
    times = [next_due]
    if job.next_untried(1, now):
        times.append(now)
    elif job.tally.pending and job.intent.at > now:
        times.append(job.intent.at)
    work_at = min(filter(None, times), default=None)
    if work_at and job.state.rests_until:
        work_at = max(work_at, job.state.rests_until)
    wake_at = min(filter(None, (work_at, job.expires and job.expires[0])), default=None)
    # A job that was due and still is keeps its time, which spares the index a write per slice.
    earlier = job.state.wake_at
    return earlier if wake_at and earlier and max(wake_at, earlier) <= now else wake_at


def _wave_is_out(job: Job) -> bool:
    return job.tally.untried > 0 and job.state.reached >= job.state.released


def _next_wave(job: Job) -> Job:
    return job.with_state(released=job.guardrails.wave_end(job.state.released, job.size))


def _outcomes(job: Job) -> tuple[int, int]:
    failures = job.tally.failed + job.tally.uncertain
    return failures + job.tally.succeeded, failures


def _excused(job: Job) -> Job:
    outcomes, failures = _outcomes(job)
    return job.with_state(excused_outcomes=outcomes, excused_failures=failures)
