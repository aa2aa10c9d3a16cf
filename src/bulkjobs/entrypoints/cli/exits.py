"""The ways in which a command ends."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import Any

from click import UsageError

from bulkjobs.domain.refusals import Refusal


class ExitStatus(IntEnum):
    DONE = 0
    REFUSED = 1
    MISUSED = 2
    NOT_ALL_SUCCEEDED = 3
    INTERRUPTED = 130


class Misuse(UsageError):
    """Arguments that are each valid, but do not go together."""


class Refused(Exception):
    """A refusal, with the context of the command that met it."""

    def __init__(self, refusal: Refusal, ctx: Any) -> None:
        self.refusal, self.ctx = refusal, ctx


class Interrupted(Exception):
    """By Ctrl-C or SIGTERM."""


@contextmanager
def on_stop_signal(stop: Callable[[], None]) -> Iterator[None]:
    """Call `stop` on Ctrl-C or SIGTERM. A second signal ends the process at once."""
    signals = (signal.SIGINT, signal.SIGTERM)

    def handle(*_: object) -> None:
        for each in signals:
            signal.signal(each, signal.SIG_DFL)
        stop()

    earlier = {each: signal.signal(each, handle) for each in signals}
    try:
        yield
    finally:
        for each, handler in earlier.items():
            signal.signal(each, handler)
