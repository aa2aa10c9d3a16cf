"""The ways in which storage fails. Adapters raise nothing else of their own."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bulkjobs.domain.refusals import Code, Refusal


class StorageFault(Refusal):
    """A caller that has no better answer reports it as it would any refusal."""

    def __init__(self, message: str) -> None:
        super().__init__(Code.UNAVAILABLE, message, retry_after=2)


class Transient(StorageFault):
    """This transaction failed and was rolled back; another may succeed."""


class Busy(Transient):
    """A tenant's gate is taken, which is nothing amiss."""


class Unavailable(StorageFault):
    """The database cannot be used now. Nothing was committed, and no target is to blame."""


class DiskFull(Unavailable):
    def __init__(self, place: Path | str) -> None:
        super().__init__(f"The disk that holds {place} is full. Make room on it, then try again.")


class CommitUnknown(StorageFault):
    """COMMIT got no answer. Read the state again before acting on it."""


@contextmanager
def writing_to(folder: Path | str) -> Iterator[None]:
    """A write that finds no room names no file, so this names the folder."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFull(folder) from None
        raise
