"""The guard against a second copy of a command: the same list pasted twice, or a hasty retry."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from bulkjobs.domain.jobs.job import Hold, Job
from bulkjobs.domain.jobs.targets import PENDING, RUNNING, Target
from bulkjobs.domain.operations.base import Effect
from bulkjobs.domain.refusals import Code, Hint, Refusal, about_devices
from bulkjobs.domain.remote.attempts import Attempt
from bulkjobs.domain.text import counted, listing
from bulkjobs.domain.times import in_words

RECENT = timedelta(hours=24)
_HOLDS = {
    None: "is about to send it",
    Hold.PAUSED: "is paused, and has yet to send it",
    Hold.SCHEDULED: "is scheduled to send it",
    Hold.APPROVAL: "awaits approval to send it",
    Hold.WAVE: "will send it in a later wave",
}


class Conflict(NamedTuple):
    """What another job, or an earlier attempt, has done with the command."""

    job: Job
    state: str
    step: str | None = None  # None: the sender may say that a repeat is meant

    @property
    def reason(self) -> str:
        job, step = self.job, self.step or "Say that you mean to repeat it."
        return (
            f"Job {job.id[:8]} of {job.creator} ({in_words(job.created_at)}) {self.state}. {step}"
        )


def unresolved_in(job: Job, target: Target) -> Conflict:
    if target.state.status is PENDING:
        return Conflict(job, _HOLDS[job.state.hold], "Wait for it, or ask them to cancel it.")
    if target.state.status is RUNNING:
        return Conflict(job, "has it queued", "Wait for the device's answer, or resolve it.")
    return Conflict(job, "may have sent it", "Check the device, then resolve it.")


@dataclass(frozen=True, slots=True)
class RepeatGuard:
    job: Job
    effect: Effect
    meant_at: datetime | None  # when the sender last said that a repeat is meant
    silence: timedelta
    now: datetime

    def earlier_copies(self, attempts: Sequence[Attempt]) -> Iterator[tuple[Attempt, str]]:
        """Of the devices' commands of this operation, those in the way, and what each did."""
        alike = [each for each in attempts if each.subject == self.job.subject]
        heard: dict[str, datetime] = {}
        for each in alike:
            if each.is_answered:
                heard[each.serial] = max(each.claimed_at, heard.get(each.serial, each.claimed_at))
        for attempt in alike:
            # A queue is served in order, so an answer to a later command shows that it has left.
            is_passed = heard.get(attempt.serial, attempt.claimed_at) > attempt.claimed_at
            known_at, state = self._known(attempt, is_passed and not attempt.answer)
            if known_at and not (self.meant_at and known_at <= self.meant_at):
                yield attempt, state

    def _known(self, attempt: Attempt, has_left: bool) -> tuple[datetime | None, str]:
        if attempt.lingers and not has_left:
            return attempt.resolved_at, "may still have a copy queued, which would also run"
        if (
            attempt.question
            or attempt.job_id == self.job.id
            or self.effect is not Effect.TRANSITION
        ):
            return None, ""
        if attempt.ran_at and attempt.ran_at > self.now - RECENT:
            return attempt.ran_at, "ran it in the last 24 hours"
        # A second attempt can still be queued after the first has turned out to have run.
        is_queued = (attempt.lapses_at(self.silence) or self.now) > self.now
        return attempt.claimed_at if is_queued else None, "still has a copy queued"


def repeat_refusal(found: Mapping[str, Conflict]) -> Refusal:
    problem = f"{counted(len(found), 'device')} already had this command, or may have"
    return refusal(Code.COMMAND_CONFLICT, problem, found)


def refusal(code: Code, problem: str, found: Mapping[str, Conflict]) -> Refusal:
    """`found` is by serial. The message tells of the gravest; the details tell of each."""
    gravest = min(found.values(), key=lambda conflict: conflict.step is None)
    return Refusal(
        code,
        f"{problem}: {listing(found)}. Nothing was changed. {gravest.reason}",
        None if gravest.step else Hint(option="again"),
        **about_devices({serial: conflict.reason for serial, conflict in found.items()}),
        jobs=_described(conflict.job for conflict in found.values()),
        needs_again=gravest.step is None,
    )


def _described(jobs: Iterable[Job]) -> list[dict[str, str | None]]:
    return [
        {
            "id": job.id,
            "creator": job.creator,
            "created_at": job.created_at.isoformat(),
            "status": job.state.status,
            "hold": job.state.hold,
        }
        for job in {job.id: job for job in jobs}.values()
    ]
