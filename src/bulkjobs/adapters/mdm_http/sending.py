"""The steps of a send that are the same for every server."""

import time
from collections.abc import Callable

from bulkjobs.adapters.apple.commands import Unwritable, write_command
from bulkjobs.adapters.apple.identifiers import is_id
from bulkjobs.adapters.mdm_http.replies import NOT_ENROLLED, Fault, deferred
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.remote.messages import Order, Sent, Verdict


def send_order(
    order: Order, deadline: float, enqueue: Callable[[Order, bytes, float], Sent]
) -> Sent:
    """Write the command and hand it to `enqueue`. Every way of failing becomes a verdict."""
    if not is_id(order.udid):
        return NOT_ENROLLED
    try:
        command = write_command(order)
        if time.monotonic() >= deadline:
            return deferred(0)
        return enqueue(order, command, deadline)
    except Unwritable:
        return Sent(Verdict.REFUSED, Cause.OPERATION_FAILED)
    except Fault as fault:
        return fault.sent
