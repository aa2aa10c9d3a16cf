"""Locks on folders. The kernel drops one when its last holder dies, so none is ever stale.

A lock belongs to its descriptor, so a child that inherits the descriptor holds the lock too.
"""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bulkjobs.domain.refusals import Code, Refusal

# Long enough for crash recovery to replay a full write-ahead log on a slow disk.
PATIENCE_SECONDS = 120.0


def wait_until(done: Callable[[], object], complaint: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not done():
        if time.monotonic() > deadline:
            raise Refusal(Code.UNAVAILABLE, complaint)
        time.sleep(0.005)


@contextmanager
def locked(folder: Path) -> Iterator[int]:
    """Wait for the folder's lock, and yield the descriptor that holds it."""
    with _opened(folder) as descriptor:
        wait_until(
            lambda: _try_lock(descriptor),
            f"Another process is keeping {folder} locked. Try again, or find it with `lsof`.",
        )
        yield descriptor


def is_locked(folder: Path) -> bool:
    with _opened(folder) as descriptor:
        return not _try_lock(descriptor)


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
