"""Handing a command to a server that takes Apple's own property lists."""

import time
from collections.abc import Callable

from bulkjobs.adapters.connectors.apple.commands import Unwritable, write_command
from bulkjobs.adapters.connectors.apple.identifiers import is_id
from bulkjobs.adapters.connectors.kit.replies import (
    NOT_ENROLLED,
    UNWRITABLE,
    RequestFailed,
    deferred,
)
from bulkjobs.domain.remote.messages import CommandRequest, SendResult


def send_command(
    request: CommandRequest,
    deadline: float,
    enqueue: Callable[[CommandRequest, bytes, float], SendResult],
) -> SendResult:
    """Write the command and hand it to `enqueue`. Every way of failing becomes an outcome."""
    if not is_id(request.record_id):
        return NOT_ENROLLED
    try:
        command = write_command(request)
        if time.monotonic() >= deadline:
            return deferred(0)
        return enqueue(request, command, deadline)
    except Unwritable:
        return UNWRITABLE
    except RequestFailed as fault:
        return fault.sent
