"""The sweep: find what is due, and hand it to the runners."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import timedelta

from bulkjobs.application.context import Context
from bulkjobs.application.worker.context import NotOurs, Permits, Slice, WorkerContext
from bulkjobs.application.worker.indexes import catch_up
from bulkjobs.application.worker.local_slice import apply_slice
from bulkjobs.application.worker.notices import deliver
from bulkjobs.application.worker.relay import Relay
from bulkjobs.application.worker.remote_slice import dispatch_slice
from bulkjobs.application.worker.scheduler import Due, Lane, Scheduler
from bulkjobs.application.worker.syncs import tend_connector
from bulkjobs.domain.refusals import invalid
from bulkjobs.ports.faults import Busy, CommitUnknown, StorageFault, Transient, Unavailable
from bulkjobs.ports.storage import Chore, DueJob

log = logging.getLogger(__name__)

MAX_CONCURRENCY = 32
BEAT_SECONDS = 30.0
_BUSY_PAUSE = 0.05
_OUTAGE_PAUSE = 1.0
_ASK_AGAIN = 10.0  # whether the connector now names a key that we have
_LOG_EVERY = 30.0

_CHORES = {"sync": tend_connector, "notices": deliver, "indexes": catch_up}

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
        only: Collection[str] | None = None,
    ) -> None:
        self._context, self._settings = context, settings
        self._observer, self._only = observer, only
        self._stopping, self._woken = threading.Event(), threading.Event()
        permits, lease = Permits(settings.concurrency), timedelta(seconds=settings.lease)
        self._worker = WorkerContext(context, permits, self._stopping, lease)
        self._scheduler = Scheduler(self._worker, self._attend, settings.concurrency, self._woken)
        self._is_eager = self._scheduler.go_on = settings.pace == "eager"
        self._is_daemon = False
        self._not_ours: dict[Due, float] = {}  # until when each is left to other processes
        self._logged: dict[Due, float] = {}  # until when its faults are not logged again
        self._error: Exception | None = None

    def stop(self) -> None:
        """Finish the slices under way, then return from `run`. Safe in a signal handler."""
        # From another thread, since a signal can interrupt this one while it holds an event's lock.
        threading.Thread(target=self._halt).start()

    def sweep(self) -> None:
        """One round over the tenants that have due targets."""
        self._scheduler.go_on = False
        with self._running():
            self._start_turns()
            self._drain()

    def run_until_idle(self) -> None:
        """Sweep until nothing is due now."""
        self.run_until(lambda is_idle: is_idle)

    def run_until(self, is_done: Callable[[bool], bool], every: float | None = None) -> None:
        """`is_done` hears whether nothing is due or under way, at least `every` seconds."""
        with self._running():
            while not self._stopping.is_set() and not self._error:
                is_idle, pause = self._start_turns()
                if is_done(is_idle):
                    self._drain()
                    if is_idle or is_done(False):  # what was under way may have left more to do
                        return
                self._sleep(min(pause, every or pause))

    def run(self) -> None:
        """Sweep until `stop`, outliving database outages."""
        self._is_daemon, next_beat = True, 0.0
        storage = self._context.storage
        with self._running(), storage.listen(self._woken.set) if self._is_eager else nullcontext():
            while not self._stopping.is_set():
                try:
                    if is_beat := time.monotonic() >= next_beat:
                        storage.beat()
                        next_beat = time.monotonic() + BEAT_SECONDS
                    _, pause = self._start_turns(restored=is_beat)
                except StorageFault as fault:
                    log.warning("database unavailable", extra={"reason": fault.message})
                    pause = _OUTAGE_PAUSE
                self._sleep(pause)

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._halt()
            self._scheduler.close()
        if self._error:
            raise self._error

    def _halt(self) -> None:
        self._stopping.set()
        self._woken.set()

    def _sleep(self, at_most: float) -> None:
        if self._error:
            return
        if not self._is_eager:
            self._stopping.wait(self._settings.interval)
        elif not self._stopping.is_set():
            self._woken.wait(min(at_most, self._settings.interval))

    def _drain(self) -> None:
        """Let the turns under way end, without cutting their sends short."""
        self._scheduler.go_on = False
        while self._scheduler.under_way and not self._stopping.is_set():
            self._woken.wait(_BUSY_PAUSE)
            self._woken.clear()
        self._scheduler.go_on = self._is_eager
        self._woken.set()

    def _start_turns(self, *, restored: bool = True) -> tuple[bool, float]:
        """Returns whether the worker is idle, and how long it may sleep.

        Restored jobs are judged early, while one whose start time is ahead can still be told apart.
        """
        self._woken.clear()
        was_busy = self._scheduler.under_way
        due_work = self._context.storage.due_work(restored=restored)
        self._forget(self._not_ours, self._logged)
        lanes: dict[Lane, list[Due]] = defaultdict(list)
        for job in due_work.jobs:
            is_ours = self._context.operations.knows(job.operation) and job not in self._not_ours
            if is_ours and (self._only is None or job.id in self._only):
                lanes[Lane.of(job)].append(job)
        for chore in () if self._only else due_work.chores:
            if chore not in self._not_ours:
                lanes[Lane.of(chore)].append(chore)
        pauses = self._scheduler.offer(lanes)
        if due_work.next_at:
            pauses.append((due_work.next_at - due_work.now).total_seconds())
        return not (was_busy or lanes), min(pauses, default=self._settings.interval)

    def _attend(self, job: Due, spent: int, relay: Relay) -> Slice | float:
        started = time.monotonic()
        try:
            if isinstance(job, Chore):
                _CHORES[job.kind](self._worker, job.tenant, job.id)
            elif done := self._run_slice(job, spent, relay):
                if self._observer:
                    self._observer(job, done, time.monotonic() - started)
                return done
        except NotOurs:
            self._not_ours[job] = time.monotonic() + _ASK_AGAIN
        except Busy:
            pass
        except (Transient, CommitUnknown) as fault:
            self._log(job, fault)  # the next slice reads the state afresh
        except Exception as error:
            if not self._is_daemon:
                self._error = error
            elif isinstance(error, Unavailable):
                self._log(job, error)
                return _OUTAGE_PAUSE
            else:
                log.exception("slice failed", extra={"tenant": job.tenant, "job_id": job.id})
            return self._settings.interval
        return _BUSY_PAUSE

    def _run_slice(self, job: DueJob, spent: int, relay: Relay) -> Slice | None:
        if job.remote:
            return dispatch_slice(self._worker, job, spent)
        return apply_slice(self._context, relay, job, spent)

    def _log(self, job: Due, fault: StorageFault) -> None:
        if job not in self._logged:
            self._logged[job] = time.monotonic() + _LOG_EVERY
            facts = {"tenant": job.tenant, "job_id": job.id, "reason": fault.message}
            log.warning("slice failed, and no device is charged for it", extra=facts)

    @staticmethod
    def _forget(*memories: dict[Due, float]) -> None:
        for memory in memories:
            for job, until in list(memory.items()):
                if until <= time.monotonic():
                    del memory[job]
