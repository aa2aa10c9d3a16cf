"""One device in one job: its states, and the moves between them."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple

from bulkjobs.domain.causes import Cause
from bulkjobs.domain.jobs.answers import Answer
from bulkjobs.domain.jobs.backoff import ROUND_ATTEMPTS, TOTAL_ATTEMPTS, backoff


class TargetStatus(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    UNCERTAIN = "uncertain"


PENDING, RUNNING, SUCCEEDED, FAILED, CANCELLED, UNCERTAIN = TargetStatus
_PARKING = (Cause.EARLIER_COMMAND, Cause.KEY_ELSEWHERE, Cause.DAILY_CAP, Cause.VENDOR_APPROVAL)
_WITH_A_CODE = (
    Cause.DEVICE_ERROR, Cause.FORMAT_ERROR, Cause.SERVER_REFUSED, Cause.KEY_REFUSED, Cause.DROPPED,
)  # fmt: skip
FINAL = frozenset({SUCCEEDED, CANCELLED})
OUT = frozenset({RUNNING, UNCERTAIN})  # the command has left us, or may have
UNRESOLVED = OUT | {PENDING}

# From, to, and what causes it. A missing pair is an illegal move.
Moves = Mapping[TargetStatus, Mapping[TargetStatus, str]]

LOCAL_MOVES: Moves = {
    PENDING: {
        PENDING: "back off",
        SUCCEEDED: "apply",
        FAILED: "refuse, or give up",
        CANCELLED: "cancel, deadline, superseded",
    },
    FAILED: {PENDING: "retry"},
    SUCCEEDED: {},
    CANCELLED: {},
}

REMOTE_MOVES: Moves = {
    PENDING: {
        PENDING: "ask for the serial, or wait its turn",
        RUNNING: "claim",
        SUCCEEDED: "late receipt",
        FAILED: "refuse",
        CANCELLED: "cancel or superseded, if never sent",
        UNCERTAIN: "restore, or cancel a resend",
    },
    RUNNING: {
        RUNNING: "queued, not now",
        PENDING: "back off",
        SUCCEEDED: "acknowledged, or resolved",
        FAILED: "error, give up, or resolved",
        CANCELLED: "not queued, after a cancel",
        UNCERTAIN: "outcome unknown",
    },
    UNCERTAIN: {
        UNCERTAIN: "look up in vain",
        PENDING: "retry, if safe to repeat",
        RUNNING: "found at the server",
        SUCCEEDED: "acknowledged, or resolved",
        FAILED: "error, or resolved",
    },
    FAILED: {
        FAILED: "late receipt",
        PENDING: "retry",
        RUNNING: "late not-now",
        UNCERTAIN: "restore",
        SUCCEEDED: "late receipt",
    },
    SUCCEEDED: {},
    CANCELLED: {},
}


class TargetState(NamedTuple):
    """Where a target stands. Targets with the same story share one, which keeps slices cheap."""

    status: TargetStatus = PENDING
    attempts: int = 0
    round_attempts: int = 0
    due_at: datetime | None = None  # None while untried: the job's cursor will come to it
    cause: Cause | None = None
    finished_at: datetime | None = None
    asking: bool = False  # an erase's question is queued and unanswered
    dispatched_at: datetime | None = None
    receipt: Answer | None = None
    receipt_at: datetime | None = None
    device_code: str | None = None  # the device's own name for its failure
    device_domain: str | None = None
    device_meaning: str | None = None
    sponsor: str | None = None  # who released it by a retry, if not the job's own sponsor

    @property
    def is_parked(self) -> bool:
        """Pending, but for something that this worker cannot do."""
        return self.status is PENDING and self.cause in _PARKING

    @property
    def awaits_device(self) -> bool:
        return self.status is RUNNING or self.asking

    @property
    def explanation(self) -> str | None:
        if self.cause is None:
            return None
        if self.cause not in _WITH_A_CODE or not self.device_code:
            return self.cause.sentence
        code = " ".join(filter(None, (self.device_domain, self.device_code)))
        return f"{self.cause.sentence.rstrip('.')} ({code}). {self.device_meaning or ''}".rstrip()

    def attempted(self) -> "TargetState":
        return self._replace(attempts=self.attempts + 1, round_attempts=self.round_attempts + 1)

    def ended(
        self, status: TargetStatus, now: datetime, cause: Cause | None = None
    ) -> "TargetState":
        return self._replace(status=status, due_at=None, cause=cause, finished_at=now, asking=False)

    def waiting(
        self, status: TargetStatus, until: datetime | None, cause: Cause | None = None
    ) -> "TargetState":
        return self._replace(
            status=status, due_at=until, cause=cause, finished_at=None, asking=False
        )

    def backed_off(self, serial: str, now: datetime, cause: Cause) -> "TargetState":
        """After an attempt that met a passing fault: wait, or fail once the budget is spent."""
        if self.round_attempts >= ROUND_ATTEMPTS or self.attempts >= TOTAL_ATTEMPTS:
            return self.ended(FAILED, now, cause)
        return self.waiting(PENDING, now + backoff(serial, self.round_attempts), cause)

    def reopened(self, now: datetime, sponsor: str | None = None) -> "TargetState":
        return self._replace(round_attempts=0, sponsor=sponsor).waiting(PENDING, now)


UNTRIED = TargetState()


class Target(NamedTuple):
    position: int  # from 1, in the order given
    serial: str
    campus: str
    argument: str | None = None
    state: TargetState = UNTRIED
    result: Mapping[str, Any] | None = None

    def moved(self, state: TargetState, result: Mapping[str, Any] | None = None) -> "Target":
        return Target(self.position, self.serial, self.campus, self.argument, state, result)


class TargetChange(NamedTuple):
    """Targets that stood alike, and now share a state and a result."""

    targets: Sequence[Target]
    state: TargetState
    result: Mapping[str, Any] | None = None
