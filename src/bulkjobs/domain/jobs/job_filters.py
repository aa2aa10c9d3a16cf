"""Which jobs a reader sees, and which of those a list holds."""

from enum import StrEnum
from typing import NamedTuple

from bulkjobs.domain.access.grants import Campuses, Grant
from bulkjobs.domain.jobs.job import Job


class Sight(NamedTuple):
    """The user's own jobs, and anybody's that has a device in the `supervised` campuses."""

    user: str
    supervised: Campuses = frozenset()

    @classmethod
    def of(cls, grant: Grant) -> "Sight":
        return cls(grant.user, grant.campuses) if grant.supervises else cls(grant.user)


class JobFilter(StrEnum):
    """A status, a hold, or one of the last two."""

    PENDING = "pending"
    RUNNING = "running"
    COMPLETED = "completed"
    CANCELLED = "cancelled"
    PAUSED = "paused"
    SCHEDULED = "scheduled"
    APPROVAL = "approval"
    WAVE = "wave"
    UNFINISHED = "unfinished"
    FAILED = "failed"  # it has a failed or an uncertain target

    def matches(self, job: Job) -> bool:
        if self is JobFilter.FAILED:
            return job.tally.failed + job.tally.uncertain > 0
        if self is JobFilter.UNFINISHED:
            return job.state.finished_at is None
        return self.value in (job.state.status, job.state.hold)
