"""The upkeep of indexes, which jobs and imports leave for later."""

from bulkjobs.application.worker.context import WorkerContext
from bulkjobs.ports.storage import Gate


def catch_up(worker: WorkerContext, tenant: str, _: str) -> None:
    """One batch, between two of the tenant's local slices. The chore stays due for the rest."""
    with worker.transaction(tenant, Gate.APPLY) as uow:
        uow.devices.catch_up()
        uow.commit()
