"""One slice's calls to one connector, made with no transaction open."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import partial
from typing import TypeVar

from bulkjobs.application.remote.health import Outcomes
from bulkjobs.application.worker.context import WorkerContext
from bulkjobs.application.worker.requests import Look, Send
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.remote.attempts import Attempt
from bulkjobs.domain.remote.connectors import Connector
from bulkjobs.domain.remote.health import Activity
from bulkjobs.domain.remote.messages import Event, SendOutcome, SendResult
from bulkjobs.domain.remote.records import receipt_from
from bulkjobs.ports.gateway import Polls, ReadFailed, Reads, Sends, Wakes

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")
Report = tuple[Attempt, SendResult]

NOT_TRIED = SendResult(SendOutcome.DEFERRED)
_LONGEST_SEND = 20.0


class Lease:
    """Begun before the claim, so it never ends later than the one that the claim stores."""

    def __init__(self, seconds: float) -> None:
        self._ends = (time.monotonic() + seconds, time.time() + seconds)

    def left(self) -> float:
        # The steady clock stands still while a machine sleeps, and the other can be set back.
        return min(self._ends[0] - time.monotonic(), self._ends[1] - time.time())


class Sender:
    def __init__(
        self, worker: WorkerContext, tenant: str, connector: Connector, lease: Lease, now: datetime
    ) -> None:
        self._worker, self._lease, self._now = worker, lease, now
        self._facts = {"tenant": tenant, "connector": connector.name}
        self._kind = worker.context.gateways.kinds[connector.kind]
        self._gateway = worker.context.gateways.open(tenant, connector)
        self._within = min(_LONGEST_SEND, worker.lease.total_seconds() / 3)
        self.outcomes = Outcomes(connector)

    def send(self, sends: Sequence[Send]) -> tuple[list[Report], list[Event]]:
        """What became of each, and the receipts that need no waiting for."""
        reports: list[Report] = []
        for question in (True, False):
            if not (alike := [each for each in sends if each.attempt.question is question]):
                continue
            if question and not self._kind.asks_devices:  # its record will answer instead
                reports += [(each.attempt, SendResult(SendOutcome.QUEUED)) for each in alike]
            else:
                size = self._kind.commands[alike[0].request.operation.name].batch
                reports += self._in_batches(self._send, alike, size)
        receipts, unseen = [], []
        for attempt, sent in reports:
            if sent.outcome is SendOutcome.QUEUED:
                shown = sent.record and receipt_from(attempt, sent.record, self._now)
                if receipt := sent.receipt or shown:
                    receipts.append(receipt)
                elif self._shows_in_record(attempt):
                    unseen.append(attempt)
        return reports, [*receipts, *self._asking(self._read, unseen)]

    def wake(self, attempts: Sequence[Attempt]) -> list[tuple[Attempt, Cause | None]]:
        return self._in_batches(self._wake, attempts, 1)

    def look(self, looks: Sequence[Look]) -> list[Event]:
        records = [each.attempt for each in looks if self._shows_in_record(each.attempt)]
        commands = [each for each in looks if not self._shows_in_record(each.attempt)]
        return self._asking(self._read, records) + self._asking(self._poll, commands)

    def _shows_in_record(self, attempt: Attempt) -> bool:
        return attempt.written is not None or (attempt.question and not self._kind.asks_devices)

    def _send(self, batch: Sequence[Send]) -> list[Report]:
        attempts = [each.attempt for each in batch]
        if self._must_stop():
            return [(attempt, NOT_TRIED) for attempt in attempts]
        try:
            assert isinstance(self._gateway, Sends)
            results = self._gateway.send([each.request for each in batch], self._within)
            reports = list(zip(attempts, results, strict=True))
        except Exception as error:
            self._log(error)
            return [(attempt, SendResult(SendOutcome.UNKNOWN)) for attempt in attempts]
        for sent in results:
            self.outcomes.sent(sent)
        return reports

    def _wake(self, batch: Sequence[Attempt]) -> list[tuple[Attempt, Cause | None]]:
        [attempt] = batch
        if not (attempt.record_id and isinstance(self._gateway, Wakes)) or self._must_stop():
            return []
        failure = self._gateway.wake(attempt.record_id)
        self.outcomes.add(Activity.PUSH, failure)
        return [(attempt, failure)]

    def _poll(self, batch: Sequence[Look]) -> Iterator[Event]:
        if isinstance(self._gateway, Polls):
            yield from self._gateway.poll([each.ref for each in batch])

    def _read(self, batch: Sequence[Attempt]) -> Iterator[Event]:
        assert isinstance(self._gateway, Reads)
        records = self._gateway.read([each.record_id or "" for each in batch])
        for attempt in batch:
            if receipt := receipt_from(attempt, records.get(attempt.record_id or ""), self._now):
                yield receipt

    def _asking(
        self, ask: Callable[[Sequence[Item]], Iterator[Event]], items: Sequence[Item]
    ) -> list[Event]:
        return self._in_batches(partial(self._heard, ask), items, self._kind.poll_batch)

    def _heard(
        self, ask: Callable[[Sequence[Item]], Iterator[Event]], batch: Sequence[Item]
    ) -> list[Event]:
        events: list[Event] = []
        if self._must_stop():
            return events
        try:
            events.extend(ask(batch))
            self.outcomes.add(Activity.POLL, None)
        except ReadFailed as failure:
            if failure.cause is Cause.SERVER_BUSY:
                self.outcomes.throttled(failure.wait)
            else:
                self.outcomes.add(Activity.POLL, failure.cause)
        except Exception as error:  # which must not cost the slice its outcomes
            self._log(error)
            self.outcomes.add(Activity.POLL, Cause.OPERATION_FAILED)
        return events

    def _in_batches(
        self, call: Callable[[Sequence[Item]], list[Result]], items: Sequence[Item], size: int
    ) -> list[Result]:
        batches = [items[start : start + size] for start in range(0, len(items), size)]
        with ThreadPoolExecutor(self._kind.connections, "bulkjobs-send") as pool:
            return [result for results in pool.map(call, batches) for result in results]

    def _must_stop(self) -> bool:
        # A request must end inside its lease. This also stops a worker that was frozen past it.
        is_late = self._lease.left() < 1.5 * self._within
        return is_late or self._worker.stopping.is_set() or self.outcomes.pause > timedelta()

    def _log(self, error: Exception) -> None:
        # Its text could quote the request, which holds secrets.
        log.error("gateway failed", extra=self._facts | {"error": type(error).__name__})
