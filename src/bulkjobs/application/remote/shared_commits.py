"""Webhooks that arrive together share a commit, so a burst does not queue on the job's lock."""

import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial

from bulkjobs.application.background import in_background
from bulkjobs.application.context import Context
from bulkjobs.application.locked_job import Step
from bulkjobs.application.remote.receipts import record_events
from bulkjobs.domain.remote.messages import Event
from bulkjobs.ports.faults import StorageFault, Transient
from bulkjobs.ports.spool import Queue

_SLOW = "The database is slow to commit. Try again shortly."


@dataclass(frozen=True)
class _Batch:
    events: list[Event]
    opened_at: float
    steps: Future[list[Step]]


class SharedCommits:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._guard = threading.Lock()
        self._filling: dict[Queue, _Batch] = {}
        self._writing: dict[Queue, threading.Lock] = defaultdict(threading.Lock)

    def commit(self, queue: Queue, events: Sequence[Event], within: float) -> Sequence[Step]:
        """Of those who share the commit, one is told what it did to each job.

        It fails once the batch is `within` seconds old, though the commit may still follow.
        """
        with self._guard:
            if is_first := queue not in self._filling:
                steps = in_background(partial(self._write, queue))
                self._filling[queue] = _Batch([], time.monotonic(), steps)
            batch = self._filling[queue]
            if (left := batch.opened_at + within - time.monotonic()) <= 0:
                raise Transient(_SLOW)
            batch.events.extend(events)
        try:
            done = batch.steps.result(left)
        except TimeoutError:
            raise Transient(_SLOW) from None
        except StorageFault:
            raise
        except Exception:
            # One request's events must not cost the others theirs.
            return record_events(self._context, queue.tenant, queue.connector, events)
        return done if is_first else ()

    def _write(self, queue: Queue) -> list[Step]:
        with self._guard:
            writing = self._writing[queue]
        with writing:
            with self._guard:
                events = self._filling.pop(queue).events
            return record_events(self._context, queue.tenant, queue.connector, events)
