"""What a retry does to each target, by what the device said."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from bulkjobs.domain.access import Authority
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.jobs import Job
from bulkjobs.domain.operations.base import Operation, RemoteOperation
from bulkjobs.domain.remote.messages import Answer
from bulkjobs.domain.targets import FAILED, TOTAL_ATTEMPTS, UNCERTAIN, State, Target


class Remedy(StrEnum):
    ATTEMPT = "attempt"
    WAKE = "wake"
    NONE = "none"


class Ruling(NamedTuple):
    remedy: Remedy
    reason: str


def nothing(reason: str) -> Ruling:
    return Ruling(Remedy.NONE, reason)


def is_of_concern(state: State) -> bool:
    return state.status in (FAILED, UNCERTAIN) or state.awaits_device


@dataclass(frozen=True, slots=True)
class RetryRules:
    job: Job
    operation: Operation
    authority: Authority
    is_restored: bool = False  # and the job has yet to be opened, which puts its failures in doubt

    def rule(self, target: Target, *, named: bool = False, offline: bool = False) -> Ruling:
        state = target.state
        if not is_of_concern(state):
            return nothing(f"Its status is {state.status}, which a retry does not touch.")
        if self.job.course.cancel_asked:
            return nothing("The job was cancelled. Start a new one.")
        if denial := self.authority.refuses(target.campus):
            return nothing(f"Access has not returned. {denial.sentence}")
        if state.awaits_device:
            return _for_waiting(target, offline)
        if (state.status is UNCERTAIN or self.is_restored) and not self._safe_to_repeat:
            return nothing("The command may have run. Find out, then resolve the device.")
        if state.attempts >= TOTAL_ATTEMPTS:
            return nothing(f"It has had all {TOTAL_ATTEMPTS} attempts. Start a new job for it.")
        if state.cause is Cause.FORMAT_ERROR and not named:
            return nothing("The same command would fail again. Name its serial to insist.")
        return Ruling(Remedy.ATTEMPT, state.cause.sentence if state.cause else "")

    @property
    def _safe_to_repeat(self) -> bool:
        return isinstance(self.operation, RemoteOperation) and self.operation.effect.safe_to_repeat


def _for_waiting(target: Target, offline: bool) -> Ruling:
    if target.state.receipt is Answer.NOT_NOW:
        return nothing("It answered not now, and still holds the command.")
    if offline:
        return nothing("It is offline. The command waits for its return.")
    return Ruling(Remedy.WAKE, "It is silent but was seen lately, so it gets another wake-up.")
