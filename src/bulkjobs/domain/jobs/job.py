"""A job: what was asked, which never changes, and its state since."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any, NamedTuple

from bulkjobs.domain.access.grants import Campuses
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.inventory.fields import FieldName, Stamp
from bulkjobs.domain.jobs.guardrails import Guardrails
from bulkjobs.domain.jobs.tally import Tally
from bulkjobs.domain.jobs.targets import (
    LOCAL_MOVES,
    REMOTE_MOVES,
    UNTRIED,
    Moves,
    TargetState,
    TargetStatus,
)
from bulkjobs.domain.operations.undo import Undo

APPROVAL_LAPSES = timedelta(days=3)
JUDGED_FROM = 10  # outcomes, before the failure share is judged within a wave
# A failed target is still looked up while its server may hold a command that "did not run".
_WATCHED = frozenset({TargetStatus.RUNNING, TargetStatus.UNCERTAIN, TargetStatus.FAILED})


class JobStatus(StrEnum):
    PENDING = "pending"
    RUNNING = "running"
    COMPLETED = "completed"
    CANCELLED = "cancelled"


# From, to, and what causes it. A missing pair is an illegal move.
JOB_MOVES: Mapping[JobStatus, Mapping[JobStatus, str]] = {
    JobStatus.PENDING: {
        JobStatus.RUNNING: "a target is tried",
        JobStatus.COMPLETED: "all targets end at once",
        JobStatus.CANCELLED: "a cancel stops a target",
    },
    JobStatus.RUNNING: {
        JobStatus.PENDING: "the tried devices are deleted",
        JobStatus.COMPLETED: "none is left pending or running",
        JobStatus.CANCELLED: "a cancel stops a target",
    },
    JobStatus.COMPLETED: {JobStatus.RUNNING: "retry, or a command turns up"},
    JobStatus.CANCELLED: {},
}


class Hold(StrEnum):
    PAUSED = "paused"
    SCHEDULED = "scheduled"
    APPROVAL = "approval"
    WAVE = "wave"


class Pause(StrEnum):
    BY_HAND = "by_hand"
    FAILURES = "failures"


@dataclass(frozen=True, slots=True)
class Cancel:
    """A cancel, a rejection or a lapsed approval. It counts the devices in its author's sight."""

    by: str | None
    at: datetime
    stopped: int
    not_recalled: int
    reason: Cause


class JobState(NamedTuple):
    """What has happened to a job. `derive_status` derives its status, hold and times."""

    status: JobStatus = JobStatus.PENDING
    hold: Hold | None = None
    wake_at: datetime | None = None
    finished_at: datetime | None = None
    reached: int = 0  # the cursor: no untried target lies at or before this position
    released: int = 0  # the last position of the current wave
    pause: Pause | None = None
    excused_outcomes: int = 0  # as of the last resume, which accepts the failures so far
    excused_failures: int = 0
    needs_approval: bool = False
    approver: str | None = None
    cancel_asked: bool = False
    cancel_took_effect: bool = False
    cancel: Cancel | None = None  # kept even if it came too late to stop anything
    undone_by: str | None = None
    partly_superseded: int = 0  # targets that succeeded, but left a field to a later job
    again_at: datetime | None = None  # when a retry last said that it meant to send a second copy
    database: str | None = None  # the identity of the database that last saw a remote job
    rests_until: datetime | None = None  # while its connectors are paused, or polled enough
    write_backs: tuple[str, ...] = ()  # the jobs that follow it
    sponsor: str | None = None  # the supervisor who resumed it
    told: frozenset[str] = frozenset()  # the notices that it has given since its last retry


class Job(NamedTuple):
    id: str
    creator: str
    operation: str
    input: Mapping[str, Any]
    remote: bool
    subject: str | None  # what a command is about, if a later one can replace it
    campuses: Campuses
    size: int
    created_at: datetime
    key: str | None
    fingerprint: str | None
    guardrails: Guardrails
    state: JobState
    tally: Tally
    via: str | None = None
    connectors: tuple[str, ...] = ()  # those that its devices were routed through at submission
    sets: tuple[FieldName, ...] = ()  # the fields that a write-back follows it for
    follows: str | None = None  # the job whose write-back this is

    @property
    def intent(self) -> Stamp:
        start = self.guardrails.not_before
        return Stamp(max(start, self.created_at) if start else self.created_at, self.id)

    @property
    def undoes(self) -> str | None:
        return self.input["job_id"] if self.operation == Undo.name else None

    @property
    def all_succeeded(self) -> bool:
        return self.tally.succeeded + self.tally.succeeded_and_deleted == self.size

    @property
    def repeats_meant_at(self) -> datetime | None:
        """`again` excuses only what its author could have known about."""
        return self.state.again_at or (self.created_at if self.guardrails.again else None)

    @property
    def moves(self) -> Moves:
        return REMOTE_MOVES if self.remote else LOCAL_MOVES

    @property
    def takes_a_place(self) -> bool:
        return self.state.hold is None and self.tally.ours_to_do > 0

    def actor(self, target: TargetState = UNTRIED) -> str:
        """The user on whose rights, and under whose name, a target runs."""
        return target.sponsor or self.state.sponsor or self.creator

    def is_held(self, now: datetime) -> bool:
        """Whether nothing may be applied or claimed now. A wave holds back only the later ones."""
        return self.state.needs_approval or bool(self.state.pause) or self.intent.at > now

    def workable(self, now: datetime) -> frozenset[TargetStatus]:
        """Which targets the worker may touch. Leases run out under a hold too."""
        return _WATCHED if self.is_held(now) else _WATCHED | {TargetStatus.PENDING}

    def next_untried(self, most: int, now: datetime) -> range:
        """The positions that the next slice may take."""
        reached = self.state.reached
        if self.is_held(now) or not self.tally.untried:
            return range(0)
        if self.guardrails.stop_at is not None and reached < JUDGED_FROM:
            most = min(most, JUDGED_FROM - reached)
        return range(reached + 1, min(reached + most, self.state.released) + 1)

    def expiry(self, now: datetime) -> Cause | None:
        """Why the targets that have not started never will, once that time has come."""
        time, cause = self.expires or (None, None)
        return cause if time and time <= now else None

    @property
    def expires(self) -> tuple[datetime, Cause] | None:
        if not self.tally.unstarted:
            return None
        ends = []
        if self.guardrails.deadline:
            ends.append((self.guardrails.deadline, Cause.DEADLINE_PASSED))
        if self.state.needs_approval:
            ends.append((self.created_at + APPROVAL_LAPSES, Cause.APPROVAL_LAPSED))
        return min(ends, default=None)

    def with_state(self, **changes: Any) -> "Job":
        return self._replace(state=self.state._replace(**changes))
