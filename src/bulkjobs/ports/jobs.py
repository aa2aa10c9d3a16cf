"""Storage for jobs and their targets."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Protocol

from bulkjobs.domain.access.grants import Campuses
from bulkjobs.domain.jobs.breakdown import Group
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.job_filters import JobFilter, Sight
from bulkjobs.domain.jobs.targets import Target, TargetChange, TargetStatus


class Jobs(Protocol):
    def add(self, job: Job) -> None: ...

    def save(self, job: Job) -> None:
        """Store its state and tally."""

    def get(self, ids: Collection[str]) -> list[Job]:
        """Those that exist, by id."""

    def lock(self, ids: Collection[str]) -> list[Job]:
        """As `get`, once nobody else holds them."""

    def try_lock(self, job_id: str) -> Job | None:
        """None if it is gone, or somebody else holds it."""

    def starting_with(self, prefix: str, sight: Sight) -> list[Job]:
        """At most two. The prefix is lower-case hexadecimal, hyphenated as an id is."""

    def with_key(self, creator: str, key: str) -> Job | None: ...

    def unfinished(self) -> list[Job]:
        """Oldest first."""

    def creation_times(self, creator: str, since: datetime) -> list[datetime]:
        """Oldest first, without `since` itself and the write-backs that follow other jobs."""

    def created_since(self, creator: str, operation: str, since: datetime) -> list[Job]: ...

    def write_backs(self, connector: str, since: datetime) -> list[Job]:
        """Those to this connector that are unfinished, or finished after `since`."""

    def unresolved(self) -> list[Job]:
        """Those that are unfinished or have uncertain targets, oldest first."""

    def page(
        self, sight: Sight, before: Job | None, limit: int, only: JobFilter | None = None
    ) -> list[Job]:
        """Newest first."""

    def wholly_in(self, ids: Collection[str], campuses: frozenset[str]) -> set[str]:
        """Those with no target elsewhere."""

    def decided_by(self, user: str, limit: int) -> list[Job]:
        """Those that the user approved or rejected, newest first."""

    def finished_before(self, time: datetime, after_id: str | None, limit: int) -> list[Job]:
        """By id."""

    def remove(self, ids: Collection[str]) -> None:
        """With their targets and commands."""


class Targets(Protocol):
    """Lists come in the order of position unless they say otherwise."""

    def add(self, job_id: str, targets: Sequence[Target]) -> None:
        """Untried ones."""

    def save(self, job: Job, changes: Sequence[TargetChange]) -> None:
        """The caller holds the job's lock."""

    def at(self, job_id: str, positions: Collection[int]) -> list[Target]: ...

    def untried(self, job_id: str, positions: range) -> list[Target]: ...

    def due(
        self, job_id: str, statuses: Collection[TargetStatus], now: datetime, limit: int
    ) -> list[Target]:
        """Longest due first."""

    def next_due(self, job_id: str, statuses: Collection[TargetStatus]) -> datetime | None: ...

    def page(
        self,
        job_id: str,
        statuses: Collection[TargetStatus] | None = None,
        campuses: Campuses = None,
        after: int = 0,
        limit: int | None = None,
    ) -> list[Target]: ...

    def of_devices(
        self,
        serials: Collection[str],
        statuses: Collection[TargetStatus] | None = None,
        job_ids: Collection[str] | None = None,
    ) -> list[tuple[str, Target]]:
        """Across all jobs or those named, each with its job's id, in no order."""

    def jobs_waiting_for(self, serials: Collection[str]) -> set[str]:
        """Those with a target that waits for one of the devices to answer an earlier command."""

    def count(
        self, job_ids: Collection[str], campuses: Campuses
    ) -> dict[str, dict[TargetStatus, int]]:
        """By job, for the jobs that have any there. They must have been saved."""

    def breakdown(self, job_id: str, campuses: Campuses, seen_since: datetime) -> list[Group]:
        """The job must have been saved. Those that succeeded may lack their receipts' time."""

    def move(self, campuses: Mapping[str, str]) -> None:
        """Follow devices, by serial, to their new campuses."""
