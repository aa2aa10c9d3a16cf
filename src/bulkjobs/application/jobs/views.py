"""What the use cases about jobs return. Their attributes are the keys of the JSON."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from bulkjobs.domain.jobs.answers import Answer
from bulkjobs.domain.jobs.device_list import Problem
from bulkjobs.domain.jobs.job import Cancel, Hold, JobStatus
from bulkjobs.domain.jobs.targets import TargetStatus
from bulkjobs.domain.remote.diagnosis import Finding


@dataclass(frozen=True, slots=True)
class Counts:
    total: int
    pending: int = 0
    running: int = 0
    succeeded: int = 0
    failed: int = 0
    cancelled: int = 0
    uncertain: int = 0
    hidden: int = 0  # beyond `total`: moved out of the reader's campuses, or deleted

    @property
    def submitted(self) -> int:
        return self.total + self.hidden


@dataclass(frozen=True, slots=True)
class ReceiptCounts:
    acknowledged: int
    error: int
    format_error: int
    not_now: int
    silent: int
    offline: int
    uncertain: int
    not_now_since: datetime | None


@dataclass(frozen=True)
class JobView:
    id: str
    operation: str
    input: Mapping[str, Any]
    creator: str
    status: JobStatus
    hold: Hold | None
    hold_reason: str | None
    hold_until: datetime | None
    created_at: datetime
    finished_at: datetime | None
    counts: Counts
    completion: float
    all_succeeded: bool  # every device that was submitted, the hidden ones too
    partly_superseded: int  # devices that succeeded, but on which a later job keeps some field
    remote: bool
    receipts: ReceiptCounts | None  # for a remote job, except in a list of jobs
    warnings: Sequence[str]
    dropped: Sequence[Problem]  # in the answer to a submission
    undoes: str | None
    undone_by: str | None
    follows: str | None  # the job whose write-back this is
    write_backs: Sequence[str]
    sponsor: str | None  # the supervisor who resumed it, and on whose rights it runs
    via: str | None
    connectors: Sequence[str]  # those that it goes through
    not_before: datetime | None
    deadline: datetime | None
    waves: Sequence[int]
    stop_at: float | None
    approver: str | None
    cancel: Cancel | None

    @property
    def fell_short(self) -> bool:
        """Whether some device is known not to have succeeded."""
        counts = self.counts
        is_short = counts.failed + counts.uncertain + counts.cancelled > 0
        return is_short or (self.finished_at is not None and not self.all_succeeded)


Progress = Callable[[JobView], None]


@dataclass(frozen=True, slots=True)
class JobProgress:
    job: JobView
    is_busy: bool  # some target waits for a worker, rather than for a device or a person
    is_at_rest: bool  # finished, or paused with no answer awaited


@dataclass(frozen=True, slots=True)
class SerialReason:
    serial: str
    reason: str


@dataclass(frozen=True)
class RetryView(JobView):
    released: int
    woken: int
    skipped: Sequence[SerialReason]
    retried: Sequence[SerialReason]  # the released and the woken, and why
    needs_again: int  # of the skipped, those that `again` would release
    confirmation: str | None  # of a dry run


@dataclass(frozen=True)
class CancelView(JobView):
    stopped: int
    not_recalled: int  # commands that the MDM server may already hold


@dataclass(frozen=True)
class ApprovalView(JobView):
    serials: Sequence[str]


@dataclass(frozen=True, slots=True)
class ErrorView:
    code: str
    message: str
    device_code: str | None
    device_domain: str | None


@dataclass(frozen=True, slots=True)
class ResolvedView:
    by: str | None
    at: datetime
    ran: bool
    note: str | None


@dataclass(frozen=True, slots=True)
class TargetView:
    serial: str
    name: str | None
    campus: str
    location: str | None
    asset_tag: str | None
    status: TargetStatus
    attempts: int
    next_attempt_at: datetime | None
    retryable: bool
    error: ErrorView | None
    result: Mapping[str, Any] | None
    coming: Mapping[str, str | None]  # by field, what a pending one will be given
    finished_at: datetime | None
    resolved: ResolvedView | None
    warnings: Sequence[str]


@dataclass(frozen=True, slots=True)
class AttemptView:
    command_id: str
    dispatched_at: datetime
    outcome: str
    receipt: Answer | None
    receipt_at: datetime | None


@dataclass(frozen=True, slots=True)
class RemoteTargetView(TargetView):
    receipt: Answer | None
    dispatched_at: datetime | None
    receipt_at: datetime | None
    offline: bool
    column: str | None  # the one of the job's `receipts` that counts it
    commands: Sequence[AttemptView]


@dataclass(frozen=True, slots=True)
class FieldChange:
    before: str | None
    after: str | None


@dataclass(frozen=True, slots=True)
class PreviewItem:
    serial: str
    name: str | None
    campus: str
    location: str | None
    asset_tag: str | None
    before: str | None  # of the one field, or of the name; see `changes` for several
    after: str | None
    unchanged: bool
    changes: Mapping[str, FieldChange]
    superseded_by: str | None  # the later job that is in the way
    overwritten_by: str | None = None  # the scheduled job that will set another value


@dataclass(frozen=True, slots=True)
class Preview:
    items: Sequence[PreviewItem]
    duplicates: Sequence[str]
    needs_approval: bool
    warnings: Sequence[str]
    dropped: Sequence[Problem]
    confirmation: str | None = None  # of an undo


@dataclass(frozen=True, slots=True)
class Diagnosis:
    findings: Sequence[Finding]
    next_step: str
