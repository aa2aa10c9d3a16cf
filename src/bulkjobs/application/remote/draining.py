"""Moving spooled webhooks into the database. A crash may repeat some, which does no harm."""

import logging
from collections.abc import Callable, Iterator, Sequence

from bulkjobs.application.context import Context
from bulkjobs.application.locked_job import Step
from bulkjobs.application.remote.receipts import record_events
from bulkjobs.application.remote.receivers import NoSecret, signed_events
from bulkjobs.domain.refusals import Refusal
from bulkjobs.domain.remote.connectors import Connector
from bulkjobs.domain.remote.messages import Event
from bulkjobs.ports.faults import StorageFault, Transient
from bulkjobs.ports.spool import Queue, Webhook
from bulkjobs.ports.storage import Gate

log = logging.getLogger(__name__)

StepObserver = Callable[[Step], None]

_AT_ONCE = 200


def drain(context: Context, observe: StepObserver) -> None:
    """Commit all that can be. The rest stays, and the first lasting reason is raised."""
    errors: list[Exception] = []

    def take(queue: Queue, names: Sequence[str]) -> None:
        try:
            steps = _commit(context, queue, names)
        except (StorageFault, NoSecret):
            raise
        except Exception as error:
            if len(names) == 1:
                errors.append(error)
            else:  # one that is damaged must not hold the others back
                for name in names:
                    take(queue, [name])
        else:
            for step in steps:
                observe(step)

    for queue, names in context.spool.waiting().items():
        try:
            for start in range(0, len(names), _AT_ONCE):
                take(queue, names[start : start + _AT_ONCE])
        except Transient:
            continue  # this tenant is busy
        except NoSecret as refusal:
            errors.append(refusal)
    if errors:
        raise errors[0]


def _commit(context: Context, queue: Queue, names: Sequence[str]) -> Sequence[Step]:
    tenant, items = queue.tenant, [item for name in names for item in context.spool.read(name)]
    with context.storage.begin(tenant, Gate.READ) as uow:
        connector = uow.connectors.get(queue.connector)  # None if it was removed since
    events = list(_events(context, tenant, connector, items)) if connector else []
    steps = record_events(context, tenant, queue.connector, events) if events else []
    context.spool.remove(names)
    facts = {"tenant": tenant, "connector": queue.connector, "webhooks": len(names)}
    log.info("spool drained" if events else "spool discarded", extra=facts)
    return steps


def _events(
    context: Context, tenant: str, connector: Connector, items: Sequence[Event | Webhook]
) -> Iterator[Event]:
    for item in items:
        if not isinstance(item, Webhook):
            yield item
            continue
        try:
            yield from signed_events(context, tenant, connector, item) or ()
        except Refusal as refusal:
            if isinstance(refusal, NoSecret):  # any other would have been its answer on arrival
                raise
