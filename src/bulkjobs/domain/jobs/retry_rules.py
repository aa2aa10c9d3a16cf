"""What a retry does to each target, by what the device said."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from bulkjobs.domain.access.grants import Authority
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.jobs.answers import Answer
from bulkjobs.domain.jobs.backoff import TOTAL_ATTEMPTS
from bulkjobs.domain.jobs.confirmations import read_marks, write_marks
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.targets import FAILED, UNCERTAIN, Target, TargetState
from bulkjobs.domain.operations.base import Operation, RemoteOperation


class RetryAction(StrEnum):
    ATTEMPT = "attempt"
    WAKE = "wake"
    NONE = "none"
    NONE_UNLESS_MEANT = "none_unless_meant"  # it would be a second copy, which `again` allows


class RetryDecision(NamedTuple):
    action: RetryAction
    reason: str

    @property
    def acts(self) -> bool:
        return self.action in (RetryAction.ATTEMPT, RetryAction.WAKE)


Decided = list[tuple[Target, RetryDecision]]


def nothing(reason: str) -> RetryDecision:
    return RetryDecision(RetryAction.NONE, reason)


_MAY_HAVE_RUN = nothing("The command may have run. Find out, then resolve the device.")
SUPERSEDED = nothing("A later job has changed the same thing on it. Leave it as it is.")


def is_of_concern(state: TargetState) -> bool:
    return state.status in (FAILED, UNCERTAIN) or state.awaits_device


@dataclass(frozen=True, slots=True)
class RetryRules:
    job: Job
    operation: Operation
    authority: Authority
    is_restored: bool = False  # and the job has yet to be opened, which puts its failures in doubt

    def rule(self, target: Target, *, named: bool = False, offline: bool = False) -> RetryDecision:
        state = target.state
        if not is_of_concern(state):
            return nothing(f"Its status is {state.status}, which a retry does not touch.")
        if state.status is UNCERTAIN and not self._safe_to_repeat:
            return _MAY_HAVE_RUN
        if self.job.state.cancel_asked:
            return nothing("The job was cancelled. Start a new one.")
        if denial := self.authority.refuses(target.campus):
            return nothing(f"{denial.sentence} Once access has returned, retry it.")
        if state.awaits_device:
            return _for_waiting(target, offline)
        if self.is_restored and not self._safe_to_repeat:
            return _MAY_HAVE_RUN
        if state.attempts >= TOTAL_ATTEMPTS:
            return nothing(f"It has had all {TOTAL_ATTEMPTS} attempts. Start a new job for it.")
        if state.cause is Cause.FORMAT_ERROR and not named:
            return nothing(
                "The same command would fail again. Start a new job with a corrected one, "
                "or name the serial in a retry to insist."
            )
        return RetryDecision(RetryAction.ATTEMPT, state.explanation or "")

    @property
    def _safe_to_repeat(self) -> bool:
        return isinstance(self.operation, RemoteOperation) and self.operation.effect.safe_to_repeat


def _for_waiting(target: Target, offline: bool) -> RetryDecision:
    if target.state.receipt is Answer.NOT_NOW:
        return nothing("It answered not now, and still holds the command.")
    if target.state.cause is Cause.PUSH_FAILED:
        return RetryDecision(
            RetryAction.WAKE, "It was never woken for the command, so it is woken now."
        )
    if offline:
        return nothing("It is offline. The command waits for its return.")
    return RetryDecision(
        RetryAction.WAKE, "It is silent but was seen lately, so it gets another wake-up."
    )


def confirmation_of(job: Job, decided: Decided) -> str:
    marks = {
        target.position: _mark(target, decision) for target, decision in decided if decision.acts
    }
    return write_marks(f"retry {job.id}", marks)


def as_previewed(job: Job, decided: Decided, confirmation: str) -> Decided:
    shown = read_marks(f"retry {job.id}", confirmation)
    changed = nothing("It has changed since the preview. Preview the retry again.")
    return [
        (each, changed if does.acts and shown.get(each.position) != _mark(each, does) else does)
        for each, does in decided
    ]


def _mark(target: Target, decision: RetryDecision) -> int:
    """It changes with each attempt, so confirming twice acts once."""
    return 255 if decision.action is RetryAction.WAKE else 1 + target.state.attempts
