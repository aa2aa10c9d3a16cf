"""A locked job while it is being changed. Every change to a target goes through here."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from bulkjobs.application.outbox import post
from bulkjobs.application.write_backs import follow
from bulkjobs.domain.access.grants import Grant
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.jobs.job import Cancel, Job
from bulkjobs.domain.jobs.job_status import apply_guardrails, derive_status
from bulkjobs.domain.jobs.tally import Tally
from bulkjobs.domain.jobs.targets import (
    CANCELLED,
    FAILED,
    PENDING,
    UNCERTAIN,
    UNRESOLVED,
    Target,
    TargetChange,
    TargetState,
)
from bulkjobs.domain.notices import about_job
from bulkjobs.ports.storage import DueJob, UnitOfWork


class Step(NamedTuple):
    """How one committed transaction changed a job's counts."""

    job: DueJob
    before: Tally
    after: Tally


class LockedJob:
    def __init__(self, uow: UnitOfWork, job: Job) -> None:
        self.uow = uow
        self.job = self._stored = self._opened = job

    @property
    def step(self) -> Step:
        return Step(DueJob.of(self.uow.tenant.slug, self.job), self._opened.tally, self.job.tally)

    def next_slice(self, most: int, untried: int | None = None) -> tuple[list[Target], int]:
        """Untried targets first, then those that are due; and where they leave the cursor."""
        job, targets, now = self.job, self.uow.targets, self.uow.now
        positions = job.next_untried(untried := untried or most, now)
        taken = targets.untried(job.id, positions) if positions else []
        if job.tally.scheduled and len(taken) < untried:
            taken += targets.due(job.id, job.workable(now), now, most - len(taken))
        if job.tally.scheduled:
            # One person's rights are checked for a slice. The others' targets stay due.
            taken = [t for t in taken if job.actor(t.state) == job.actor(taken[0].state)]
        return taken, positions[-1] if positions else job.state.reached

    def update(self, changes: Sequence[TargetChange]) -> None:
        counts = Counter[tuple[TargetState, TargetState]]()
        for targets, state, _ in changes:
            counts[targets[0].state, state] += len(targets)
        self.job = self.job._replace(tally=self.job.tally.after(counts, self.job.moves))
        self.uow.targets.save(self.job, changes)

    def change(self, targets: Iterable[Target], to: Callable[[TargetState], TargetState]) -> None:
        """Of a local job, whose targets have no result until they have succeeded."""
        by_state = defaultdict(list)
        for target in targets:
            by_state[target.state].append(target)
        self.update([TargetChange(alike, to(state)) for state, alike in by_state.items()])

    def sponsor(self, user: str) -> None:
        """From here on, all that is pending runs on this user's rights."""
        self.job = self.job.with_state(sponsor=None if user == self.job.creator else user)
        pending = self.uow.targets.page(self.job.id, {PENDING}) if self.job.tally.scheduled else []
        retried = [target for target in pending if target.state.sponsor]
        self.update([TargetChange([t], t.state._replace(sponsor=None), t.result) for t in retried])

    def forget(self, targets: Sequence[Target]) -> None:
        """Their devices are being deleted."""
        removals = [(target.state, None) for target in targets]
        self.job = self.job._replace(tally=self.job.tally.after(removals, self.job.moves))

    def withdraw(self, pending: Sequence[Target], cause: Cause) -> None:
        self.change(pending, lambda state: state.ended(CANCELLED, self.uow.now, cause))

    def stop(self, cause: Cause, by: Grant | None = None) -> Cancel:
        """Cancel the job. One that has finished only keeps the fact, and can still be retried."""
        targets = self.uow.targets.page(self.job.id, UNRESOLVED)
        pending = [target for target in targets if target.state.status is PENDING]
        if self.job.tally.unfinished:
            self.job = self.job.with_state(cancel_asked=True, needs_approval=False)
        self.withdraw(pending, cause)
        if pending:
            self.job = self.job.with_state(cancel_took_effect=True)
        seen = [target.state.status for target in targets if not by or by.sees(target.campus)]
        stopped = seen.count(PENDING)
        cancel = Cancel(by.user if by else None, self.uow.now, stopped, len(seen) - stopped, cause)
        self.job = self.job.with_state(cancel=cancel)
        return cancel

    def expire(self) -> None:
        """Enforce the deadline, and the time allowed for approval."""
        cause = self.job.expiry(self.uow.now)
        if cause is Cause.APPROVAL_LAPSED:
            self.stop(cause)
        elif cause:
            pending = self.uow.targets.page(self.job.id, {PENDING})
            self.withdraw([each for each in pending if not each.state.attempts], cause)

    def save(self) -> Job:
        now = self.uow.now
        job = apply_guardrails(self.job, now)
        due = self.uow.targets.next_due(job.id, job.workable(now)) if job.tally.scheduled else None
        self.job = derive_status(job, now, due)
        has_ended = self.job.state.finished_at and not self._stored.state.finished_at
        if has_ended and job.sets and job.tally.succeeded:
            self.job = follow(self.uow, self.job)
        if job.undoes and job.tally.succeeded and not self._stored.tally.succeeded:
            self._mark_undone()
        if notice := about_job(self._stored, self.job):
            self.job = self.job.with_state(told=self.job.state.told | {notice.topic})
            post(self.uow, notice, self._concerned())
        if self.job != self._stored:
            self.uow.jobs.save(self.job)
            wake_at, known = self.job.state.wake_at, self._stored.state.wake_at
            if wake_at and (known is None or wake_at < known):
                self.uow.wake_workers()
        self._stored = self.job
        return self.job

    def _concerned(self) -> Iterator[str]:
        """Its creator, and the supervisors who resumed it or retried what has now gone wrong."""
        job = self.job
        troubled = self.uow.targets.page(job.id, {FAILED, UNCERTAIN})
        yield from {job.creator, job.actor(), *(job.actor(each.state) for each in troubled)}

    def _mark_undone(self) -> None:
        """Undoing an undo brings the first job's work back, so that one is no longer undone."""
        jobs, chain = self.uow.jobs, [self.job]
        while (earlier := chain[-1].undoes) and (found := jobs.get([earlier])):
            chain += found
        by = {job.id: None if n % 2 else undo.id for n, (undo, job) in enumerate(pairwise(chain))}
        for job in jobs.lock(by):
            jobs.save(job.with_state(undone_by=by[job.id]))
