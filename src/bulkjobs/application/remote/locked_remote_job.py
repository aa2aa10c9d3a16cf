"""A locked remote job while it is being changed: its targets, with their commands."""

import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any, TypeVar

from bulkjobs.application.context import Context, database_of
from bulkjobs.application.locked_job import LockedJob
from bulkjobs.application.remote.pins import assign_pins
from bulkjobs.application.remote.routes import routes_of
from bulkjobs.domain.audit import Act, AuditEntry
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.targets import (
    PENDING,
    RUNNING,
    SUCCEEDED,
    UNRESOLVED,
    Target,
    TargetChange,
    TargetState,
    TargetStatus,
)
from bulkjobs.domain.operations.base import Effect, RemoteOperation
from bulkjobs.domain.remote.attempts import Attempt
from bulkjobs.domain.remote.delivery import Delivery, abandoned
from bulkjobs.domain.remote.links import Route
from bulkjobs.domain.remote.messages import SendOutcome, SendResult
from bulkjobs.ports.storage import UnitOfWork

News = TypeVar("News")
REFERENCE = "reference"  # in the result of a pending target that the vendor has deferred


@dataclass(slots=True)
class TrackedTarget:
    target: Target
    attempts: list[Attempt] = field(default_factory=list)
    audited: TargetStatus = PENDING

    @property
    def auditable(self) -> TargetStatus:
        """A claim counts only once it has an outcome, so one that is deferred leaves no trace."""
        is_claimed = self.state.status is RUNNING and self.attempts[-1].outcome is None
        return PENDING if is_claimed else self.state.status

    @property
    def state(self) -> TargetState:
        return self.target.state

    def attempt(self, command_id: str) -> Attempt | None:
        return next((each for each in self.attempts if each.id == command_id), None)


class LockedRemoteJob(LockedJob):
    def __init__(self, context: Context, uow: UnitOfWork, job: Job) -> None:
        super().__init__(uow, job)
        operation = context.operations.restore(job.operation, job.input)
        assert isinstance(operation, RemoteOperation)
        self.operation = operation
        self._tracked: dict[int, TrackedTarget] = {}
        self._targets: dict[int, Target] = {}
        self._attempts: dict[str, Attempt] = {}
        self._audit: list[AuditEntry] = []
        if job.state.database != (database := database_of(uow)):
            self.job = job.with_state(database=database)
            self._doubt_after_restore(context)

    @property
    def rules(self) -> Delivery:
        silence = self.uow.tenant.limits.silence
        return Delivery(self.operation, self.job.state.cancel_asked, silence, self.uow.now)

    def track(self, targets: Sequence[Target]) -> list[TrackedTarget]:
        """A target that this edit has met before comes as the edit has left it."""
        new = {
            each.position: TrackedTarget(each)
            for each in targets
            if each.position not in self._tracked
        }
        if tried := [position for position in new if position <= self.job.state.reached]:
            for attempt in self.uow.attempts.of_targets(self.job.id, tried):
                new[attempt.position].attempts.append(attempt)
        for tracked in new.values():
            tracked.audited = tracked.auditable
        self._tracked |= new
        return [self._tracked[target.position] for target in targets]

    def find(
        self, news: Sequence[tuple[Attempt, News]]
    ) -> Iterator[tuple[TrackedTarget, Attempt, News]]:
        """Each command as it stands now, if it still does, beside the news about it."""
        targets = self.uow.targets.at(self.job.id, {attempt.position for attempt, _ in news})
        batch = {tracked.target.position: tracked for tracked in self.track(targets)}
        for earlier, about in news:
            if (tracked := batch.get(earlier.position)) and (
                attempt := tracked.attempt(earlier.id)
            ):
                yield tracked, attempt, about

    def move(
        self, tracked: TrackedTarget, state: TargetState, result: Mapping[str, Any] | None = None
    ) -> None:
        before, target, job = tracked.state, tracked.target, self.job
        if state != before:
            self.job = job._replace(tally=job.tally.after([(before, state)], job.moves))
            if state.cause is Cause.CANCELLED:
                self.job = self.job.with_state(cancel_took_effect=True)
            result = result or (target.result if state.status is before.status else None)
            tracked.target = self._targets[target.position] = target.moved(state, result)
        if state.status is not before.status:
            for attempt in abandoned(state, tracked.attempts):
                self.note(tracked, attempt)
        backs_off = (before.status, state.status) == (RUNNING, PENDING)
        if backs_off and state.attempts == before.attempts:  # a deferral gives its attempt back
            self._audit_as(tracked, RUNNING, None)
        self._audit_as(tracked, tracked.auditable, state.cause)

    def _audit_as(self, tracked: TrackedTarget, status: TargetStatus, cause: Cause | None) -> None:
        if status is not tracked.audited:
            job, target, state = self.job, tracked.target, tracked.state
            act = Act(self.uow.now, job.actor(state), job.operation, job.id, "status")
            last = tracked.attempts[-1].id if tracked.attempts else None
            detail = {"attempt": state.attempts, "command_id": last, "cause": cause}
            self._audit.append(
                AuditEntry(act, target.serial, target.campus, tracked.audited, status, detail)
            )
            tracked.audited = status

    def new_attempt(
        self, tracked: TrackedTarget, route: Route | None, lease: timedelta, **more: Any
    ) -> Attempt:
        now = self.uow.now
        attempt = Attempt(
            id=str(uuid.uuid4()),
            job_id=self.job.id,
            position=tracked.target.position,
            serial=tracked.target.serial,
            sequence=len(tracked.attempts) + 1,
            operation=self.job.operation,
            subject=self.job.subject,
            intent_at=self.job.intent.at,
            question=False,
            connector=route.connector.name if route else None,
            record_id=route.link.record_id if route else None,
            polled=bool(route and route.kind.polled),
            claimed_at=now,
            lease_until=now + lease,
        )._replace(**more)
        tracked.attempts.append(attempt)
        self._attempts[attempt.id] = attempt
        return attempt

    def note(self, tracked: TrackedTarget, attempt: Attempt) -> bool:
        """Keep a command's new version. Returns whether it is new."""
        if tracked.attempts[attempt.sequence - 1] == attempt:
            return False
        tracked.attempts[attempt.sequence - 1] = self._attempts[attempt.id] = attempt
        return True

    def learn(
        self, tracked: TrackedTarget, attempt: Attempt, values: Mapping[str, Any] | None = None
    ) -> None:
        """Keep a command's new version, and let its target follow."""
        was = tracked.attempts[attempt.sequence - 1]
        if not self.note(tracked, attempt):
            return
        state = self.rules.follow(tracked.state, tracked.attempts, was)
        result = None
        values = attempt.written or values
        if state.status is SUCCEEDED and (attempt.written or self.operation.effect is Effect.QUERY):
            as_of = (attempt.answered_at or self.uow.now).isoformat().replace("+00:00", "Z")
            result = {"values": values or {}, "as_of": as_of}
        self.move(tracked, state, result)

    def report(self, tracked: TrackedTarget, attempt: Attempt, sent: SendResult) -> None:
        """What the sender says became of a command that it claimed."""
        is_current = attempt.outcome is None and attempt is tracked.attempts[-1]
        if sent.outcome is SendOutcome.DEFERRED and is_current:
            self.uow.attempts.remove([tracked.attempts.pop().id])
            unsent = attempt.sent(sent)
            state = self.rules.deferred(tracked.state, tracked.attempts, unsent, sent.wait)
            self.move(tracked, state, {REFERENCE: unsent.reference} if unsent.reference else None)
        else:
            self.learn(tracked, attempt.sent(sent))

    def resolve(self, tracked: TrackedTarget, ran: bool, by: str, note: str) -> None:
        """A person's confirmation covers every attempt that was in doubt."""
        for attempt in list(tracked.attempts):
            self.note(tracked, attempt.resolved(ran, self.uow.now, by, note))
        self.move(tracked, self.rules.resolved(tracked.state, tracked.attempts, ran))

    def unpark(self, targets: Sequence[Target]) -> None:
        """What they waited for may have ended, which their next claim will find out."""
        for tracked in self.track(targets):
            if tracked.state.is_parked:
                self.move(tracked, tracked.state.waiting(PENDING, self.uow.now))

    def withdraw(self, pending: Sequence[Target], cause: Cause) -> None:
        for tracked in self.track(pending):
            if tracked.state.status is PENDING:
                self.move(tracked, self.rules.withdrawn(tracked.state, tracked.attempts, cause))

    def _doubt_after_restore(self, context: Context) -> None:
        """Whatever could have been sent since the backup was taken, may have been."""
        if self.job.intent.at > self.uow.now:
            return  # its start time has yet to come
        rules, everyone = self.rules, self.uow.targets.page(self.job.id)
        if not (targets := [t for t in everyone if rules.may_have_gone_since_backup(t.state)]):
            return
        for tracked in self.track(targets):
            # A stand-in for whatever was sent, so that receipts, resolving and retry need no
            # special case.
            self.new_attempt(
                tracked, None, timedelta(), outcome=SendOutcome.UNKNOWN, cause=Cause.RESTORED
            )
            self.move(tracked, rules.restored(tracked.state, tracked.attempts))
        serials = [each.serial for each in targets]
        routes = routes_of(context, self.uow, self.operation, serials, self.job)
        macs = [t for t in targets if isinstance(way := routes[t.serial], Route) and way.takes_pin]
        assign_pins(context.vault, self.uow, self.job, macs)
        self.job = self.job.with_state(reached=self.job.size, released=self.job.size)
        self._flush()

    def save(self) -> Job:
        self._flush()
        if self.job.tally.ours_to_do > self._stored.tally.ours_to_do:
            self.job = self.job.with_state(rests_until=None)  # a rest from polls delays no send
        return super().save()

    def _flush(self) -> None:
        changes = [TargetChange([each], each.state, each.result) for each in self._targets.values()]
        self.uow.targets.save(self.job, changes)
        self.uow.attempts.save(list(self._attempts.values()))
        self.uow.audit.append(self._audit)
        self._targets, self._attempts, self._audit = {}, {}, []


def as_locked(context: Context, uow: UnitOfWork, job: Job) -> LockedJob:
    return LockedRemoteJob(context, uow, job) if job.remote else LockedJob(uow, job)


def lock_remote(
    context: Context, uow: UnitOfWork, ids: Collection[str]
) -> dict[str, LockedRemoteJob]:
    """Edits of those of the jobs that are remote."""
    remote = [job.id for job in uow.jobs.get(ids) if job.remote]
    return {job.id: LockedRemoteJob(context, uow, job) for job in uow.jobs.lock(remote)}


def jobs_of(uow: UnitOfWork, serials: Collection[str]) -> set[str]:
    """The jobs in which one of the devices has an unresolved target."""
    return {job_id for job_id, _ in uow.targets.of_devices(serials, UNRESOLVED)}


def unpark(
    uow: UnitOfWork, locked_jobs: Mapping[str, LockedRemoteJob], serials: Collection[str]
) -> None:
    """Let the commands that waited for these devices try again, in the jobs that are locked."""
    parked = [job_id for job_id, locked in locked_jobs.items() if locked.job.tally.parked]
    for job_id, target in uow.targets.of_devices(serials, {PENDING}, parked):
        locked_jobs[job_id].unpark([target])
