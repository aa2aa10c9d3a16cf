"""Retention: removing old jobs, a few at a time. The audit trail stays."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta

from bulkjobs.application.context import Scope, record
from bulkjobs.application.remote.pins import pin_states
from bulkjobs.domain.jobs.job import Job
from bulkjobs.ports.faults import Transient
from bulkjobs.ports.storage import Gate, UnitOfWork

_JOBS_AT_ONCE = 20
_TARGETS_AT_ONCE = 10_000


@dataclass(frozen=True, slots=True)
class Pruned:
    tenant: str
    retention_days: int | None
    removed: int
    kept: int  # old enough, but remote and with a device that is not retired


def prune(scope: Scope, *, dry_run: bool = False) -> Pruned:
    """Remove the jobs that finished more than `retention_days` ago, if the tenant has set that."""
    removed = kept = 0
    after = None
    while True:
        with scope.transaction(Gate.WORK) as uow:
            if (days := uow.tenant.limits.retention_days) is None:
                break
            cutoff = uow.now - timedelta(days=days)
            if not (batch := _small(uow.jobs.finished_before(cutoff, after, _JOBS_AT_ONCE))):
                break
            after = batch[-1].id
            # A retry may have reopened one since it was listed.
            locked = uow.jobs.lock([job.id for job in batch])
            old = [job for job in locked if (at := job.state.finished_at) and at < cutoff]
            gone = [job.id for job in old if not _is_still_evidence(uow, job)]
            removed, kept = removed + len(gone), kept + len(old) - len(gone)
            if gone and not dry_run:
                states = pin_states(uow, uow.pins.of_jobs(gone))
                uow.pins.save([replace(pin, last_state=state) for pin, state in states.items()])
                uow.jobs.remove(gone)
                record(uow, "job.prune", scope.actor, ids=gone)
                uow.commit()
    if not dry_run:
        with suppress(Transient):  # other work holds the gate or a device, and this can wait
            _catch_up(scope)
    return Pruned(scope.tenant, days, removed, kept)


def _catch_up(scope: Scope) -> None:
    """A worker does this by itself, but there may be none."""
    while True:
        with scope.transaction(Gate.APPLY) as uow:
            if not uow.devices.catch_up():
                return
            uow.commit()


def _small(jobs: list[Job]) -> list[Job]:
    targets = 0
    for taken, job in enumerate(jobs, 1):
        if (targets := targets + job.size) >= _TARGETS_AT_ONCE:
            return jobs[:taken]
    return jobs


def _is_still_evidence(uow: UnitOfWork, job: Job) -> bool:
    if not job.remote:
        return False
    devices = uow.devices.get([target.serial for target in uow.targets.page(job.id)])
    return job.tally.uncertain > 0 or not all(device.retired_at for device in devices.values())
