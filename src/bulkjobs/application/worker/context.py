"""What the worker and its two runners share."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from bulkjobs.application.context import Context
from bulkjobs.application.locked_job import Step
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.tally import Tally
from bulkjobs.ports.storage import Gate, UnitOfWork


class Permits:
    """One for each transaction that a worker may have open."""

    def __init__(self, many: int) -> None:
        self._free = threading.Semaphore(many)
        self._first_in_line = threading.Lock()  # so that who gives one back cannot snatch it again

    @property
    def are_awaited(self) -> bool:
        return self._first_in_line.locked()

    def take(self) -> None:
        with self._first_in_line:
            self._free.acquire()

    def give_back(self, *_: object) -> None:
        self._free.release()

    __enter__, __exit__ = take, give_back


@dataclass(frozen=True)
class WorkerContext:
    """One worker's means."""

    context: Context
    permits: Permits
    stopping: threading.Event
    lease: timedelta

    @contextmanager
    def transaction(self, tenant: str, gate: Gate) -> Iterator[UnitOfWork]:
        with self.permits, self.context.storage.begin(tenant, gate) as uow:
            yield uow


class NotOurs(Exception):
    """The work is for another process, which has its connector's key."""


class Slice(NamedTuple):
    """What one transaction on one job came to."""

    spent: int  # of the tenant's share of the sweep
    share_is_spent: bool
    still_due: bool
    before: Tally
    after: Tally

    @classmethod
    def of(cls, uow: UnitOfWork, before: Job, after: Job, spent: int, share: int) -> "Slice":
        wake_at = after.state.wake_at
        still_due = wake_at is not None and wake_at <= uow.now
        return cls(spent, spent >= share, still_due, before.tally, after.tally)

    def then(self, step: "Step | Slice") -> "Slice":
        """With a later transaction's changes, but not those that others made in between."""
        counts = zip(self.after, step.before, step.after, strict=True)
        return self._replace(after=Tally._make(ours - old + new for ours, old, new in counts))

    def followed_by(self, later: "Slice") -> "Slice":
        both = self.then(later)
        return later._replace(spent=self.spent + later.spent, before=both.before, after=both.after)
