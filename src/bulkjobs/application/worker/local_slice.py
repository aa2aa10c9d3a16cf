"""The local runner: one slice's effects, audit rows and results, in one transaction."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from bulkjobs.application.access.authority import authority_of
from bulkjobs.application.context import Context
from bulkjobs.application.jobs.local_edits import with_leaders_words
from bulkjobs.application.locked_job import LockedJob
from bulkjobs.application.worker.context import Slice
from bulkjobs.application.worker.relay import Relay
from bulkjobs.application.worker.tag_swaps import keep_tags_apart
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.inventory.devices import Fields
from bulkjobs.domain.inventory.fields import FieldName
from bulkjobs.domain.jobs import local_slice as local
from bulkjobs.domain.jobs.targets import Target
from bulkjobs.domain.operations.base import FieldOperation
from bulkjobs.ports.faults import CommitUnknown, Transient, Unavailable
from bulkjobs.ports.storage import DueJob, UnitOfWork

log = logging.getLogger(__name__)


@dataclass
class _Try:
    """How narrow this try at a slice is, and the targets that it got as far as."""

    most: int | None = None
    skip_locked: bool = False
    guilty: tuple[Target, Cause] | None = None
    targets: list[Target] | None = None
    is_locking: bool = False

    @property
    def is_first(self) -> bool:
        return self.most is None


def apply_slice(context: Context, relay: Relay, due: DueJob, spent: int) -> Slice | None:
    """Run the job's next slice, or return None if somebody else holds the job.

    A slice that fails is rolled back and narrowed, by passing over locked devices or by halving,
    until the target at fault stands alone. Only that one is charged an attempt, and only if the
    tables would have taken another's writes.
    """
    attempt = _Try()
    while True:
        try:
            return _run(context, relay, due, spent, attempt)
        except (Unavailable, CommitUnknown):
            raise
        except Exception as error:
            if not attempt.targets or attempt.guilty:
                raise  # no target is to blame
            attempt = _narrowed(due, attempt, attempt.targets, error)


def _narrowed(due: DueJob, failed: _Try, targets: list[Target], error: Exception) -> _Try:
    if failed.is_locking and not failed.skip_locked:
        return _Try(len(targets), skip_locked=True)
    if len(targets) > 1 or failed.is_first:
        return _Try(max(len(targets) // 2, 1), failed.skip_locked)
    cause = Cause.TRANSIENT if isinstance(error, Transient) else Cause.OPERATION_FAILED
    facts = {"tenant": due.tenant, "job_id": due.id, "serial": targets[0].serial}
    log.warning("target charged", extra=facts, exc_info=error)
    return _Try(failed.most, guilty=(targets[0], cause))


def _run(context: Context, relay: Relay, due: DueJob, spent: int, attempt: _Try) -> Slice | None:
    with relay.transaction(due, is_whole=attempt.is_first and not spent) as uow:
        if (job := uow.jobs.try_lock(due.id)) is None:
            return None
        if not attempt.is_first:
            uow.check_writable()
        operation = context.operations.restore(job.operation, job.input)
        assert isinstance(operation, FieldOperation)
        locked = LockedJob(uow, job)
        locked.expire()
        share = max(uow.tenant.limits.sweep_targets - spent, 1)
        targets, reached = locked.next_slice(min(share, attempt.most or share))

        if attempt.guilty:
            guilty, cause = attempt.guilty
            if targets != [guilty]:
                return None  # it has changed since the failure, so look afresh
            locked.update([local.charged(guilty, uow.now, cause)])
        elif targets:
            authority = authority_of(uow, job, operation, job.actor(targets[0].state))
            attempt.targets, attempt.is_locking = targets, True
            fields = _lock(uow, operation, targets, attempt)
            attempt.is_locking = False
            decide = partial(local.apply, job, operation, authority, now=uow.now)
            if FieldName.ASSET_TAG in operation.field_names:
                lock = partial(_lock, uow, operation, attempt=attempt)
                targets, applied = keep_tags_apart(
                    uow, job, operation, targets, fields, lock, decide
                )
            else:
                applied = decide(targets, fields)
            for name, edits in applied.edits.items():
                uow.devices.save_field(name, job.intent, edits)
            uow.audit.append(applied.audit)
            locked.update(applied.changes)
            if more := applied.partly_superseded:
                so_far = job.state.partly_superseded
                locked.job = locked.job.with_state(partly_superseded=so_far + more)

        locked.job = locked.job.with_state(reached=reached)
        done = Slice.of(uow, job, locked.save(), len(targets), share)
        relay.commit(uow, due, done)
        return done


def _lock(
    uow: UnitOfWork, operation: FieldOperation, targets: Sequence[Target], attempt: _Try
) -> dict[str, Fields]:
    serials = [target.serial for target in targets]
    fields = uow.devices.lock_fields(
        operation.field_names, serials, skip_locked=attempt.skip_locked
    )
    return with_leaders_words(uow, operation, fields)
