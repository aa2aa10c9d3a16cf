"""Storage for what remote jobs add: attempts, links and PINs."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Protocol

from bulkjobs.domain.remote.attempts import Attempt
from bulkjobs.domain.remote.links import Link
from bulkjobs.domain.remote.ordering import LateRun
from bulkjobs.domain.remote.pins import Pin


class Attempts(Protocol):
    """Lists come in the order of sequence. Whoever writes holds the job's lock."""

    def save(self, attempts: Sequence[Attempt]) -> None:
        """Add or replace."""

    def get(self, ids: Collection[str]) -> list[Attempt]:
        """Any text may be given as an id, since receipts for strangers' commands reach us too."""

    def of_targets(self, job_id: str, positions: Collection[int]) -> list[Attempt]: ...

    def of_devices(
        self, serials: Collection[str], operation: str | None = None
    ) -> list[Attempt]: ...

    def about(self, serials: Collection[str], subject: str) -> list[Attempt]: ...

    def unanswered(self, serials: Collection[str]) -> list[Attempt]:
        """Those that may have left, with no answer yet or only "not now"."""

    def first_lease_end(self, job_id: str) -> datetime | None:
        """Of the job's commands that have no outcome yet."""

    def erase_times(self, connector: str, since: datetime) -> list[datetime]:
        """When each erase that may have left was claimed, oldest first."""

    def remove(self, ids: Collection[str]) -> None: ...


class Links(Protocol):
    def save(self, links: Sequence[Link]) -> None:
        """Add or replace, by connector and record id in any letter case."""

    def get(self, connector: str, record_ids: Collection[str]) -> dict[str, Link]:
        """By each id as it was given."""

    def of_devices(self, serials: Collection[str]) -> list[Link]:
        """The active ones."""

    def active(self, connector: str, serials: Collection[str]) -> dict[str, Link]:
        """By serial."""

    def serials(self, connector: str) -> list[str]:
        """Of the devices with an active link there."""

    def with_tokens(self) -> list[Link]: ...

    def adopt(self, connector: str) -> None:
        """Give a connector that has no links yet all those that have no connector."""

    def remove(self, connector: str) -> None: ...


class Pins(Protocol):
    def save(self, pins: Sequence[Pin]) -> None:
        """Add or replace."""

    def of_devices(self, serials: Collection[str]) -> list[Pin]:
        """Newest first."""

    def of_jobs(self, ids: Collection[str]) -> list[Pin]: ...

    def all(self) -> list[Pin]: ...


class LateRuns(Protocol):
    def save(self, runs: Sequence[LateRun]) -> None:
        """Add or replace, by serial and subject."""

    def of_devices(self, serials: Collection[str]) -> list[LateRun]: ...

    def of_job(self, job_id: str) -> list[LateRun]:
        """Those in which it is the older job or the newer."""

    def remove(self, serials: Collection[str], subject: str | None = None) -> None: ...
