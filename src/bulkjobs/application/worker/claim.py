"""The first step of a remote slice: commit each attempt and its lease before anything is sent."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property

from bulkjobs.application.access.authority import authority_of
from bulkjobs.application.remote.locked_remote_job import REFERENCE, LockedRemoteJob, TrackedTarget
from bulkjobs.application.remote.other_jobs import conflicts_of, queues_of, superseded_of
from bulkjobs.application.remote.routes import routes_of
from bulkjobs.application.remote.secret_key import secrets_of
from bulkjobs.application.worker.context import WorkerContext
from bulkjobs.application.worker.requests import Claimed, ServerCalls, look_at, write_requests
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.jobs.admission import ERASE_WINDOW
from bulkjobs.domain.jobs.targets import PENDING, TargetState
from bulkjobs.domain.operations.write_back import fields_in
from bulkjobs.domain.refusals import Refusal
from bulkjobs.domain.remote.connectors import Connector
from bulkjobs.domain.remote.delivery import awaited
from bulkjobs.domain.remote.links import Route
from bulkjobs.domain.remote.ordering import DeviceQueue

_LEFT_TO_OTHERS = timedelta(seconds=5)


@dataclass
class Claim:
    """One slice of a job. `calls` is what to do at each connector once it has committed."""

    worker: WorkerContext
    locked: LockedRemoteJob
    connectors: Mapping[str, Connector]
    calls: dict[str, ServerCalls] = field(default_factory=lambda: defaultdict(ServerCalls))
    spent: int = 0  # targets that were claimed, refused or parked
    _erases: dict[str, list[datetime]] = field(default_factory=dict)  # in a day, by connector

    @property
    def its_connectors(self) -> list[Connector]:
        return [
            each for name, each in self.connectors.items() if name in self.locked.job.connectors
        ]

    def take(self, most: int) -> None:
        locked, now, its = self.locked, self.locked.uow.now, self.its_connectors
        if its and all(pauses := [each.health.pause(now) for each in its]):
            self._rest(min(filter(None, pauses)))
        if (locked.job.state.rests_until or now) > now:
            return
        if locked.operation.writes_fields:
            locked.uow.keep_imports_out()  # or its outcomes could not be recorded in time
        at_once = min(most, self._at_once(its) or most)
        targets, reached = locked.next_slice(most, at_once)
        ready: list[TrackedTarget] = []
        for tracked in locked.track(targets):
            if tracked.state.status is PENDING and not awaited(tracked.state, tracked.attempts):
                ready.append(tracked)
            else:
                self._attend(tracked)
        locked.job = locked.job.with_state(reached=reached)
        self._spend_polls(may_rest=not ready)
        if ready := ready[:at_once]:
            claimed = list(self._start(ready))
            for name, send in write_requests(self.worker.context.vault, locked, claimed):
                self.calls[name].sends.append(send)
        self.spent = len(ready)

    def _at_once(self, connectors: Sequence[Connector]) -> int:
        """A crash puts all that is claimed in doubt, so no more than can leave together."""
        operation, kinds = self.locked.operation, self.worker.context.gateways.kinds
        if operation.effect.safe_to_repeat:
            return 0
        its = filter(None, (kinds.get(connector.kind) for connector in connectors))
        return min((kind.at_once(operation) for kind in its), default=0)

    def _rest(self, until: datetime) -> None:
        self.locked.job = self.locked.job.with_state(rests_until=until)

    def _attend(self, tracked: TrackedTarget) -> None:
        """Commands that are out: end the leases and silences that have run out, watch the rest."""
        locked, rules = self.locked, self.locked.rules
        out = awaited(tracked.state, tracked.attempts)
        locked.move(tracked, tracked.state._replace(due_at=rules.next_look(out)))
        for attempt in out:
            connector = self.connectors.get(attempt.connector or "")
            if connector and self.worker.context.gateways.has_key(connector):
                if attempt.wants_wake:
                    self.calls[connector.name].wakes.append(attempt)
                if attempt.polled and not connector.health.pause(rules.now):
                    look = look_at(locked.operation, tracked.target, attempt)
                    self.calls[connector.name].looks.append(look)
            attempt = attempt._replace(wants_wake=False)
            locked.note(tracked, attempt)
            locked.learn(tracked, attempt.lapsed(rules.now, rules.silence))

    def _spend_polls(self, *, may_rest: bool) -> None:
        """The job rests until the connector's share for polls has caught up with all its jobs."""
        uow = self.locked.uow
        for name, calls in self.calls.items():
            connector = self.connectors[name]
            rate = self.worker.context.gateways.kinds[connector.kind].polls_per_second
            if rate and calls.looks:
                health = connector.health.polled(len(calls.looks) / rate, uow.now)
                uow.connectors.save(replace(connector, health=health))
                if may_rest and health.polls_from:
                    until = max(health.polls_from, self.locked.job.state.rests_until or uow.now)
                    self._rest(min([until, *self._other_duties()]))

    def _other_duties(self) -> Iterator[datetime]:
        """When the job has more to do than poll, which a rest from polling must not delay."""
        uow, job = self.locked.uow, self.locked.job
        if lease_end := uow.attempts.first_lease_end(job.id):
            yield lease_end  # its sender may have died
        if job.tally.pending > job.tally.untried + job.tally.asking and not job.is_held(uow.now):
            waiting = (each.state for each in uow.targets.page(job.id, {PENDING}))
            yield from (state.due_at for state in waiting if state.due_at and not state.asking)

    def _start(self, batch: Sequence[TrackedTarget]) -> Iterator[Claimed]:
        """Claim those that may go now. Each of the others ends, or is parked."""
        context, locked = self.worker.context, self.locked
        uow, job, operation, rules = locked.uow, locked.job, locked.operation, locked.rules
        serials = [tracked.target.serial for tracked in batch]
        authority = authority_of(uow, job, operation, job.actor(batch[0].state))
        routes = routes_of(context, uow, operation, serials, job, self.connectors)
        routed = {serial: way for serial, way in routes.items() if isinstance(way, Route)}
        queues = queues_of(uow, job, operation, routed)
        conflicts = conflicts_of(context, uow, job, operation, serials, job.repeats_meant_at)
        superseded = superseded_of(uow, job, [tracked.target for tracked in batch])
        for tracked in batch:
            serial, queue = tracked.target.serial, queues.get(tracked.target.serial)
            denial = authority.refuses(tracked.target.campus) or self._is_off(tracked)
            if serial in superseded:
                locked.withdraw([tracked.target], Cause.SUPERSEDED)
            elif denial or serial in conflicts or queue is None:
                cause = Cause.COMMAND_CONFLICT if serial in conflicts else Cause.NOT_ENROLLED
                locked.move(
                    tracked, rules.refused(tracked.state, tracked.attempts, denial or cause)
                )
            elif parked := self._parked(tracked, queue):
                locked.move(tracked, parked)
            else:
                yield self._claim(tracked, queue)

    def _is_off(self, tracked: TrackedTarget) -> Cause | None:
        connector = self.connectors.get(self.locked.job.via or "")
        if self.locked.operation.writes_fields and connector:
            is_on = connector.writes.intersection(fields_in(tracked.target.argument))
            return None if is_on else Cause.WRITING_OFF
        return None

    def _parked(self, tracked: TrackedTarget, queue: DeviceQueue) -> TargetState | None:
        state, route, rules = tracked.state, queue.route, self.locked.rules
        is_secret = route.takes_pin or route.support.needs_unlock_token
        lacks_key = (is_secret or self.locked.operation.sends_profile) and not self._has_secret_key
        if lacks_key or not self.worker.context.gateways.has_key(route.connector):
            return state.waiting(PENDING, rules.now + _LEFT_TO_OTHERS, Cause.KEY_ELSEWHERE)
        if until := route.connector.health.pause(rules.now):
            return state.waiting(PENDING, until, Cause.SERVER_BUSY)
        if look := queue.next_look(state, rules.silence, rules.now):
            return state.waiting(PENDING, look, Cause.EARLIER_COMMAND)
        if (cap := route.kind.erases_a_day) and self.locked.operation.wipes:
            erases = self._erases_through(route.connector.name)
            if len(erases) >= cap:
                return state.waiting(PENDING, erases[-cap] + ERASE_WINDOW, Cause.DAILY_CAP)
        return None

    @cached_property
    def _has_secret_key(self) -> bool:
        try:
            secrets_of(self.worker.context.vault, self.locked.uow)
        except Refusal:
            return False
        return True

    def _erases_through(self, connector: str) -> list[datetime]:
        if connector not in self._erases:
            uow = self.locked.uow
            self._erases[connector] = uow.attempts.erase_times(connector, uow.now - ERASE_WINDOW)
        return self._erases[connector]

    def _claim(self, tracked: TrackedTarget, queue: DeviceQueue) -> Claimed:
        locked, route, target = self.locked, queue.route, tracked.target
        question = locked.rules.must_ask(tracked.attempts, route.link.record_id)
        reference = None if question else (target.result or {}).get(REFERENCE)
        attempt = locked.new_attempt(
            tracked, route, self.worker.lease, question=question, reference=reference
        )
        locked.move(tracked, locked.rules.claimed(tracked.state, tracked.attempts))
        if route.connector.name in self._erases and not question:
            self._erases[route.connector.name].append(attempt.claimed_at)
        return Claimed(tracked, attempt, queue)
