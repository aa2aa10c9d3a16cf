"""What a restored database can no longer be sure of."""

from dataclasses import replace

from bulkjobs.application.context import Scope, record
from bulkjobs.application.remote.locked_remote_job import lock_remote
from bulkjobs.ports.storage import Gate


def distrust_restored(scope: Scope) -> int:
    """Make every unfinished command that is unsafe to repeat uncertain. Returns how many."""
    with scope.transaction(Gate.EXCLUSIVE) as uow:
        uow.save_tenant(replace(uow.tenant, restores=uow.tenant.restores + 1))
        unfinished = {job.id: job for job in uow.jobs.unfinished()}
        doubted = 0
        for job_id, locked in lock_remote(scope.context, uow, unfinished).items():
            doubted += locked.save().tally.uncertain - unfinished[job_id].tally.uncertain
        record(uow, "database.restored", uncertain=doubted)
        uow.commit()
    return doubted
