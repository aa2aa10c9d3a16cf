"""The order of one device's commands across jobs: the last intent wins on the device too."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from bulkjobs.domain.inventory.fields import FieldName
from bulkjobs.domain.jobs.answers import Answer
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.targets import RUNNING, SUCCEEDED, TargetState, TargetStatus
from bulkjobs.domain.operations.base import RemoteOperation
from bulkjobs.domain.operations.commands import TRANSITIONS
from bulkjobs.domain.remote.attempts import Attempt
from bulkjobs.domain.remote.links import Route

# The news that ends a wait also wakes the target, so these looks only catch what raced with it.
# Such news can be slow to commit, so they thin out by doubling.
_FIRST_LOOK, _LATER_LOOKS = timedelta(seconds=2), timedelta(hours=1)
_Run = tuple[datetime, Attempt]


def superseded(job: Job, attempts: Iterable[Attempt]) -> set[str]:
    """Given their commands about its subject, the devices that a later intent has reached."""
    return {attempt.serial for attempt in attempts if attempt.intent > job.intent}


def already_written(
    job: Job, attempts: Iterable[Attempt], values: Mapping[str, Mapping[FieldName, str | None]]
) -> set[str]:
    """The devices for which later write-backs have taken on all of these values, by serial."""
    taken: dict[str, dict[str, str | None]] = defaultdict(dict)
    for attempt in sorted(attempts, key=lambda each: each.claimed_at):
        if attempt.intent > job.intent:
            taken[attempt.serial] |= attempt.written or {}
    return {each for each, theirs in taken.items() if values[each].items() <= theirs.items()}


@dataclass(frozen=True, slots=True)
class DeviceQueue:
    """A device's unanswered commands, each with its target's status, as one more is claimed."""

    job: Job
    operation: RemoteOperation
    route: Route
    attempts: Sequence[tuple[Attempt, TargetStatus]]

    @property
    def holds_others(self) -> bool:
        return any(
            attempt.may_be_queued and (attempt.answer or status is not SUCCEEDED)
            for attempt, status in self.attempts
        )

    def next_look(self, state: TargetState, silence: timedelta, now: datetime) -> datetime | None:
        """None if the command may go now."""
        looks = []
        for attempt, status in self.attempts:
            ends = attempt.lapses_at(silence)
            if status is RUNNING and ends and ends > now and self._waits_for(attempt):
                is_settled = state.is_parked and attempt.outcome is not None
                waited = min(now - self.job.intent.at, _LATER_LOOKS) if is_settled else _FIRST_LOOK
                looks.append(min(ends, now + max(waited, _FIRST_LOOK)))
        return min(looks, default=None)

    def _waits_for(self, attempt: Attempt) -> bool:
        if attempt.question or attempt.job_id == self.job.id:
            return False
        is_related = self.job.subject is not None and attempt.subject == self.job.subject
        if is_related and attempt.written is not None:
            return True  # or this one's values would hide whether that one's were stored
        if is_related and attempt.outcome is None:
            return True  # for a moment, or this one could reach the server first
        if self.operation.is_urgent:
            return False
        if self.route.kind.one_at_a_time and attempt.connector == self.route.connector.name:
            return True
        return is_related and attempt.answer is Answer.NOT_NOW


@dataclass(frozen=True, slots=True)
class LateRun:
    """A device ran an older command after a newer one, and is not as it was last asked to be."""

    serial: str
    subject: str
    older_job: str
    newer_job: str
    newer_operation: str
    at: datetime

    def concerns(self, job_id: str) -> bool:
        return job_id in (self.older_job, self.newer_job)

    @property
    def needs_again(self) -> bool:
        """It has just run, so the guard against a second state transition would refuse it."""
        return self.newer_operation in TRANSITIONS

    @property
    def warning(self) -> str:
        meant = ", as a repeat" if self.needs_again else ""
        return (
            f"It ran the command of job {self.older_job[:8]} after that of the later job "
            f"{self.newer_job[:8]}, so its {self.subject} is not as last asked. "
            f"Send the later command ({self.newer_operation}) again{meant}, "
            "unless a newer one is on its way."
        )


def late_run(attempts: Sequence[Attempt]) -> LateRun | None:
    """Given all of one device's commands about one subject."""
    if not (ran := _runs(attempts)):
        return None
    (_, meant), (at, last) = _meant(ran), _in_force(ran)
    if last is meant:
        return None
    return LateRun(last.serial, last.subject or "", last.job_id, meant.job_id, meant.operation, at)


def in_force(attempts: Sequence[Attempt]) -> Attempt | None:
    """Of one device's commands about one subject, the one that has left it as it is."""
    return _in_force(ran)[1] if (ran := _runs(attempts)) else None


def _runs(attempts: Sequence[Attempt]) -> list[_Run]:
    return [(attempt.ran_at, attempt) for attempt in attempts if attempt.ran_at]


def _meant(ran: Sequence[_Run]) -> _Run:
    return max(ran, key=lambda each: (each[1].intent, each[0]))


def _in_force(ran: Sequence[_Run]) -> _Run:
    meant_at, meant = _meant(ran)
    # A person's confirmation says that a command ran, but not when.
    late = [(at, each) for at, each in ran if at > meant_at and each.answer is Answer.ACKNOWLEDGED]
    late = [(at, each) for at, each in late if _contradicts(each, meant)]
    return max(late, key=lambda each: each[0], default=(meant_at, meant))


def _contradicts(older: Attempt, newer: Attempt) -> bool:
    if older.written is None or newer.written is None:
        return True
    if older.claimed_at > newer.claimed_at:
        return False  # a write-back sends the value at its claim, so this one's is the fresher
    return any(newer.written.get(name, value) != value for name, value in older.written.items())
