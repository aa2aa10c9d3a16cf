"""The remote runner: claim, send, record. No transaction is open while a request is out."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce

from bulkjobs.application.locked_job import Step
from bulkjobs.application.remote.locked_remote_job import LockedRemoteJob
from bulkjobs.application.remote.receipts import record_events
from bulkjobs.application.worker.claim import Claim
from bulkjobs.application.worker.context import NotOurs, Slice, WorkerContext
from bulkjobs.application.worker.requests import ServerCalls
from bulkjobs.application.worker.sender import NOT_TRIED, Lease, Report, Sender
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.remote.attempts import Attempt
from bulkjobs.domain.remote.messages import Event
from bulkjobs.ports.faults import Busy, CommitUnknown, StorageFault
from bulkjobs.ports.storage import DueJob, Gate


def dispatch_slice(worker: WorkerContext, due: DueJob, spent: int) -> Slice | None:
    """Run the job's next slice, or return None if somebody else holds the job."""
    done = last = _dispatch(worker, due, spent)
    with suppress(Busy):
        while done and last and last.spent and last.still_due and not last.share_is_spent:
            last = None if worker.stopping.is_set() else _dispatch(worker, due, spent + done.spent)
            done = done.followed_by(last) if last else done
    return done


def _dispatch(worker: WorkerContext, due: DueJob, spent: int) -> Slice | None:
    """As many of the slice's commands as can be under way at once."""
    recorder, calls = _Recorder(worker, due, Lease(worker.lease.total_seconds())), {}
    try:
        with worker.transaction(due.tenant, Gate.CLAIM) as uow:
            if (job := uow.jobs.try_lock(due.id)) is None:
                return None
            connectors = {connector.name: connector for connector in uow.connectors.all()}
            locked = LockedRemoteJob(worker.context, uow, job)
            locked.expire()
            locked.save()
            claim = Claim(worker, locked, connectors)
            if not worker.context.can_send(claim.its_connectors):
                uow.commit()
                raise NotOurs
            share = max(uow.tenant.limits.sweep_targets - spent, 1)
            claim.take(share)
            done, calls = Slice.of(uow, job, locked.save(), claim.spent, share), claim.calls
            uow.commit()
    except CommitUnknown:
        # The claim may stand, and only we know that nothing was sent on it.
        for name, each in calls.items():
            recorder.record(name, [(send.attempt, NOT_TRIED) for send in each.sends], [])
        raise

    def call(name: str) -> list[Step]:
        sender = Sender(worker, due.tenant, connectors[name], recorder.lease, uow.now)
        return recorder.call(name, sender, calls[name])

    with ThreadPoolExecutor(max(len(calls), 1), "bulkjobs-connector") as pool:
        steps = [step for steps in pool.map(call, calls) for step in steps]
    return reduce(Slice.then, (step for step in steps if step.job.id == due.id), done)


@dataclass(frozen=True)
class _Recorder:
    worker: WorkerContext
    due: DueJob
    lease: Lease

    def call(self, connector: str, sender: Sender, calls: ServerCalls) -> list[Step]:
        steps = self.record(connector, *sender.send(calls.sends))
        self._record_pushes(sender.wake(calls.wakes))
        steps += self.record(connector, [], sender.look(calls.looks))
        with self.worker.permits:
            sender.outcomes.record(self.worker.context, self.due.tenant)
        return steps

    def record(
        self, connector: str, reports: Sequence[Report], events: Sequence[Event]
    ) -> list[Step]:
        """Keep trying while the lease lasts: an outcome that is lost makes its target uncertain."""
        worker = self.worker
        while reports or events:
            try:
                with worker.permits:
                    return record_events(
                        worker.context, self.due.tenant, connector, events, reports
                    )
            except StorageFault:
                if not reports or self.lease.left() < 0 or worker.stopping.wait(0.25):
                    raise
        return []

    def _record_pushes(self, pushed: Sequence[tuple[Attempt, Cause | None]]) -> None:
        if not (news := [pair for pair in pushed if pair[1] != pair[0].push_failure]):
            return
        with self.worker.transaction(self.due.tenant, Gate.WORK) as uow:
            for job in uow.jobs.lock([self.due.id]):
                locked = LockedRemoteJob(self.worker.context, uow, job)
                for tracked, attempt, failure in locked.find(news):
                    locked.learn(tracked, attempt.pushed(failure))
                locked.save()
            uow.commit()
