"""The sweep: find what is due, and give each tenant its turn.

A tenant has one turn at a time in each lane, and goes to the back of the lane after it. Local
work and MDM servers have lanes of their own, so a dead server delays no local job.
"""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from bulkjobs.application.apply import apply_slice
from bulkjobs.application.context import Context
from bulkjobs.application.dispatch import dispatch_slice
from bulkjobs.application.slices import Bench, NotOurs, Slice
from bulkjobs.application.syncing import tend_connector
from bulkjobs.domain.refusals import invalid
from bulkjobs.ports.faults import CommitUnknown, Fault, Transient, Unavailable
from bulkjobs.ports.storage import DueJob

log = logging.getLogger(__name__)

MAX_CONCURRENCY = 32
BEAT_SECONDS = 30.0
_SERVER_TURNS = 64  # tenants whose MDM servers can be slow at once before another must wait
_BUSY_PAUSE = 0.05
_OUTAGE_PAUSE = 1.0

Lane = tuple[str, Literal["local", "remote", "connectors"]]
Observer = Callable[[DueJob, Slice, float], None]


@dataclass(frozen=True)
class WorkerSettings:
    concurrency: int = 4  # transactions at once
    interval: float = 5.0  # seconds between sweeps when nothing wakes the worker
    pace: str = "eager"  # or "fixed": the timer alone
    lease: float = 120.0  # seconds within which a claimed command is sent and recorded

    def __post_init__(self) -> None:
        if not 1 <= self.concurrency <= MAX_CONCURRENCY:
            raise invalid(f"The concurrency must be from 1 to {MAX_CONCURRENCY}.")
        if not (0 < self.interval <= 3600 and 1 <= self.lease <= 3600):
            raise invalid("The interval must be above 0, the lease at least 1, both at most 3,600.")
        if self.pace not in ("eager", "fixed"):
            raise invalid("The pace is either eager or fixed.")


class Worker:
    """Keeps no state that matters, so any number can run. Each instance runs once."""

    def __init__(
        self,
        context: Context,
        settings: WorkerSettings,
        observer: Observer | None = None,
        only: str | None = None,
    ) -> None:
        self._context, self._settings, self._observer, self._only = (
            context,
            settings,
            observer,
            only,
        )
        self._stopping, self._woken = threading.Event(), threading.Event()
        seats = threading.Semaphore(settings.concurrency)
        self._bench = Bench(context, seats, self._stopping, timedelta(seconds=settings.lease))
        self._local = ThreadPoolExecutor(settings.concurrency, "bulkjobs-local")
        self._remote = ThreadPoolExecutor(_SERVER_TURNS, "bulkjobs-remote")
        self._guard = threading.Lock()
        self._turns: dict[Lane, list[DueJob]] = {}  # lanes under way, and their due jobs
        self._resting: dict[tuple[Lane, str], float] = {}  # jobs to leave alone for a while
        self._not_ours: set[str] = set()
        self._goes_on = settings.pace == "eager"
        self._is_daemon = False
        self._error: Exception | None = None

    def stop(self) -> None:
        """Finish the slices under way, then return from `run`. Safe in a signal handler."""
        # From another thread, since a signal can interrupt this one while it holds an event's lock.
        threading.Thread(target=self._halt).start()

    def _halt(self) -> None:
        self._stopping.set()
        self._woken.set()

    def sweep(self) -> None:
        """One round over the tenants that have due targets."""
        self._goes_on = False
        with self._running():
            self._start_turns()
            self._drain()

    def run_until_idle(self) -> None:
        """Sweep until nothing is due now."""
        self.run_until(lambda is_idle: is_idle)

    def run(self) -> None:
        """Sweep until `stop`, outliving database outages."""
        self._is_daemon = True
        self.run_until(lambda is_idle: False)

    def run_until(self, is_done: Callable[[bool], bool], every: float | None = None) -> None:
        """`is_done` hears whether anything is due or under way, at least `every` seconds."""
        eager, next_beat = self._settings.pace == "eager", 0.0
        with self._running() as stack:
            if eager and self._is_daemon:
                stack.enter_context(self._context.storage.listen(self._woken.set))
            while not self._stopping.is_set() and not self._error:
                self._woken.clear()
                try:
                    if self._is_daemon and time.monotonic() >= next_beat:
                        self._context.storage.beat()
                        next_beat = time.monotonic() + BEAT_SECONDS
                    is_idle, pause = self._start_turns()
                except Fault as fault:
                    if not self._is_daemon:
                        raise
                    log.warning("database unavailable", extra={"reason": fault.message})
                    is_idle, pause = False, _OUTAGE_PAUSE
                if is_done(is_idle) and (is_idle or (self._drain() and is_done(False))):
                    return
                if eager:
                    self._woken.wait(min(pause, every or pause, self._settings.interval))
                else:
                    self._stopping.wait(self._settings.interval)

    def _running(self) -> ExitStack:
        stack = ExitStack()
        stack.callback(self._raise_any_error)
        stack.enter_context(self._local)
        stack.enter_context(self._remote)
        stack.callback(self._halt)
        return stack

    def _raise_any_error(self) -> None:
        if self._error:
            raise self._error

    def _drain(self) -> bool:
        """Let the turns under way end, without cutting their sends short."""
        went_on, self._goes_on = self._goes_on, False
        while self._turns and not self._stopping.is_set():
            self._woken.wait(_BUSY_PAUSE)
            self._woken.clear()
        self._goes_on = went_on
        self._woken.set()
        return True

    def _start_turns(self) -> tuple[bool, float]:
        """Returns whether the worker is idle, and how long it may sleep."""
        was_idle = not self._turns
        agenda = self._context.storage.agenda()
        lanes: dict[Lane, list[DueJob]] = defaultdict(list)
        for job in agenda.jobs:
            is_ours = self._context.operations.knows(job.operation) and job.id not in self._not_ours
            if is_ours and self._only in (None, job.id):
                lanes[job.tenant, "remote" if job.remote else "local"].append(job)
        for tenant, name in () if self._only else agenda.connectors:
            lanes[tenant, "connectors"].append(DueJob(tenant, name, "sync", remote=True))
        pauses = [(agenda.next_at - agenda.now).total_seconds()] if agenda.next_at else []
        now = time.monotonic()
        with self._guard:
            self._resting = {key: until for key, until in self._resting.items() if until > now}
            pauses += [until - now for until in self._resting.values()]
            for lane, jobs in lanes.items():
                jobs = [job for job in jobs if (lane, job.id) not in self._resting]
                is_new = lane not in self._turns
                if jobs:
                    self._turns[lane] = jobs
                if jobs and is_new:
                    self._queue(lane)
        return was_idle and not lanes, min(pauses, default=self._settings.interval)

    def _queue(self, lane: Lane) -> None:
        with suppress(RuntimeError):  # the pool has shut down, and the next worker will find it
            (self._local if lane[1] == "local" else self._remote).submit(self._turn, lane)

    def _turn(self, lane: Lane) -> None:
        """The tenant's share of a sweep, oldest job first. A job that must wait is passed over."""
        jobs, spent, passed, must_return = self._turns[lane], 0, set(), False
        for job in jobs:
            if self._stopping.is_set():
                break
            result = self._attend(lane, job, spent)
            if not (result and result.still_due):
                passed.add(job.id)
                must_return |= not result or result.after.unfinished + result.after.scheduled > 0
            spent += result.spent if result else 0
            if result and result.share_is_spent:
                break
        with self._guard:
            # A list that was refreshed meanwhile may know that a passed job is due again.
            must_return |= bool(passed) and self._turns[lane] is not jobs
            left = self._turns[lane] = [job for job in self._turns[lane] if job.id not in passed]
            if left and self._goes_on and not self._stopping.is_set():
                self._queue(lane)
            else:
                del self._turns[lane]
        if must_return or not self._turns:
            self._woken.set()

    def _attend(self, lane: Lane, job: DueJob, spent: int) -> Slice | None:
        started, rest = time.monotonic(), _BUSY_PAUSE
        try:
            if lane[1] == "connectors":
                tend_connector(self._bench, job.tenant, job.id)
                return None
            run = dispatch_slice if job.remote else apply_slice
            if result := run(self._bench, job, spent):
                if self._observer:
                    self._observer(job, result, time.monotonic() - started)
                return result
        except NotOurs:
            self._not_ours.add(job.id)
        except (Transient, CommitUnknown):
            pass  # the next slice reads the state afresh
        except Exception as error:
            is_outage = isinstance(error, Unavailable)
            rest = _OUTAGE_PAUSE if is_outage else self._settings.interval
            if not self._is_daemon:
                self._error = error
            elif not is_outage:
                log.exception("slice failed", extra={"tenant": job.tenant, "job_id": job.id})
        with self._guard:
            self._resting[lane, job.id] = time.monotonic() + rest
        return None
