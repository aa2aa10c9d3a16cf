"""Tenants taking turns.

A tenant has one turn at a time in each lane, and goes to the back of the lane after it. Local
work and each connector have lanes of their own, so a dead server delays nothing else.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import NamedTuple

from bulkjobs.application.worker.context import Slice, WorkerContext
from bulkjobs.application.worker.relay import Relay
from bulkjobs.domain.operations.write_back import WriteBack
from bulkjobs.ports.storage import Chore, DueJob

Due = DueJob | Chore


class Lane(NamedTuple):
    tenant: str
    work: str
    names: tuple[str, ...] = ()  # of its connectors, or its destination

    @classmethod
    def of(cls, due: Due) -> "Lane":
        if isinstance(due, Chore):
            return cls(due.tenant, due.kind, (due.id,))
        if not due.remote:
            return cls(due.tenant, "local")
        # A long write-back must not hold up the lock of a stolen device.
        is_writing = due.operation == WriteBack.name
        return cls(due.tenant, "write-backs" if is_writing else "commands", due.connectors)


# Runs a job's next slice, given what its tenant has spent. Or says how many seconds to leave it.
Attend = Callable[[Due, int, Relay], Slice | float]

_SERVER_TURNS = 64  # lanes whose servers can be slow at once before another must wait


class _Line:
    """The lanes that wait for one of so many threads."""

    def __init__(self, name: str, threads: int) -> None:
        self.pool = ThreadPoolExecutor(threads, f"bulkjobs-{name}")
        self.free = threads
        self.waiting: deque[Lane] = deque()


class Scheduler:
    """Sets `woken` whenever it is worth looking for work again."""

    def __init__(
        self, worker: WorkerContext, attend: Attend, concurrency: int, woken: threading.Event
    ) -> None:
        self.go_on = True  # whether a lane with work left takes another turn by itself
        self._worker, self._attend = worker, attend
        self._stopping, self._woken = worker.stopping, woken
        self._local, self._remote = _Line("local", concurrency), _Line("remote", _SERVER_TURNS)
        self._guard = threading.Lock()
        self._due: dict[Lane, list[Due]] = {}  # the lanes under way
        self._resting: dict[Due, float] = {}  # until when

    @property
    def under_way(self) -> bool:
        return bool(self._due)

    def offer(self, lanes: Mapping[Lane, list[Due]]) -> list[float]:
        """Start or refresh these lanes. Returns the seconds until each resting job may run."""
        now = time.monotonic()
        with self._guard:
            self._resting = {job: until for job, until in self._resting.items() if until > now}
            for lane, jobs in lanes.items():
                if ready := [job for job in jobs if job not in self._resting]:
                    if lane not in self._due:
                        line = self._local if lane.work == "local" else self._remote
                        line.waiting.append(lane)
                        self._add_thread(line)
                    self._due[lane] = ready
            return [until - now for until in self._resting.values()]

    def close(self) -> None:
        """Returns once the turns under way have ended."""
        self._local.pool.shutdown()
        self._remote.pool.shutdown()

    def _add_thread(self, line: _Line) -> None:
        if line.free:
            line.free -= 1
            with suppress(RuntimeError):  # the pool has shut down, and the next worker will find it
                line.pool.submit(self._take_turns, line)

    def _take_turns(self, line: _Line) -> None:
        booked: list[Lane] = []  # taken from the line early, by this thread
        with closing(Relay(self._worker, partial(self._book, booked))) as relay:
            while True:
                with self._guard:
                    if not (booked or line.waiting):
                        line.free += 1
                        return
                    lane = booked.pop(0) if booked else line.waiting.popleft()
                    jobs = self._due[lane]
                    if line.waiting:
                        self._add_thread(line)
                self._end_turn(line, lane, jobs, *self._spend_share(jobs, relay))

    @contextmanager
    def _book(self, booked: list[Lane], job: DueJob, done: Slice) -> Iterator[DueJob | None]:
        waiting, upcoming = self._local.waiting, None
        with self._guard:
            if done.share_is_spent and waiting:
                booked.append(waiting.popleft())
                upcoming = self._due[booked[0]][0]
            elif done.share_is_spent and done.still_due and self.go_on:
                upcoming = job
        assert not isinstance(upcoming, Chore)
        try:
            yield upcoming
        except BaseException:
            with self._guard:  # it must not wait while a slice that failed is narrowed
                waiting.extendleft(booked)
                booked.clear()
                self._add_thread(self._local)
            raise

    def _end_turn(
        self, line: _Line, lane: Lane, jobs: list[Due], passed: set[Due], must_return: bool
    ) -> None:
        with self._guard:
            # A list that was refreshed meanwhile may know that a passed job is due again.
            must_return |= bool(passed) and self._due[lane] is not jobs
            left = self._due[lane] = [job for job in self._due[lane] if job not in passed]
            if left and self.go_on and not self._stopping.is_set():
                line.waiting.append(lane)
            else:
                del self._due[lane]
        if must_return or not self._due:
            self._woken.set()

    def _spend_share(self, jobs: list[Due], relay: Relay) -> tuple[set[Due], bool]:
        """Oldest job first. Returns those that are no longer due, and whether any will be again."""
        spent, passed, must_return = 0, set(), False
        for job in jobs:
            if self._stopping.is_set():
                break
            done = self._attend(job, spent, relay)
            if not isinstance(done, Slice):
                with self._guard:
                    self._resting[job] = time.monotonic() + done
                passed.add(job)
                must_return = True
                continue
            if not done.still_due:
                passed.add(job)
                must_return |= done.after.unfinished + done.after.scheduled > 0
            if done.share_is_spent:
                break
            spent += done.spent
        return passed, must_return
