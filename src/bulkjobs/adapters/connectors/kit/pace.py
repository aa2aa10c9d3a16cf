"""Staying inside a vendor's limits, together with every other process."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue

from bulkjobs.adapters.connectors.kit.access import Access
from bulkjobs.adapters.connectors.kit.replies import RequestFailed, no_turn
from bulkjobs.ports.faults import StorageFault

# A request may start a little before its turn, so that the gap between two slices wastes none,
# or a little after. These are shares of the quota's window, and together stay below the whole.
_USED, _EARLY, _LATE = 0.96, 0.015, 0.01
_BLOCK = 0.25  # seconds' worth of turns that one visit to the database fetches
_LOOK_AGAIN = 0.02


class Rate:
    """At most so many requests in any window of so many seconds."""

    def __init__(self, access: Access, requests: float, seconds: float, name: str = "rate") -> None:
        self._access, self._key = access, f"{access.connector.name}/{name}"
        self._gap, self._window = seconds / (requests * _USED), seconds
        self._lock = threading.Lock()
        self._next, self._left = 0.0, 0

    def wait(self, latest: float) -> None:
        """Sleep until the request may start. Raises `RequestFailed` if that is after `latest`."""
        early = _EARLY * self._window
        with self._lock:
            if not self._left or self._next < time.monotonic() - _LATE * self._window:
                turns = math.ceil(_BLOCK / self._gap)
                within = latest + early - time.monotonic()
                wait = _reserve(self._access, self._key, turns * self._gap, within)
                if wait is None:
                    raise _busy()
                self._next, self._left = time.monotonic() + wait, turns
            turn = self._next - early
            self._next, self._left = self._next + self._gap, self._left - 1
        time.sleep(max(turn - time.monotonic(), 0))


class Connections:
    """At most so many requests under way at once."""

    def __init__(self, access: Access, most: int, name: str = "connection") -> None:
        self._access = access
        self._free: SimpleQueue[str] = SimpleQueue()  # as far as this process goes
        for number in range(most):
            self._free.put(f"{access.connector.name}/{name} {number}")

    @contextmanager
    def held(self, latest: float, deadline: float) -> Iterator[None]:
        """If its holder dies, a connection is free again at `deadline`."""
        key = self._take(latest, deadline)
        try:
            yield
        finally:
            with suppress(StorageFault):
                self._access.quotas.release(self._access.tenant, key)
            self._free.put(key)

    def _take(self, latest: float, deadline: float) -> str:
        with suppress(Empty):
            while (left := latest - time.monotonic()) > 0:
                key = self._free.get(timeout=left)
                if _reserve(self._access, key, deadline + 1 - time.monotonic(), 0) is not None:
                    return key
                self._free.put(key)
                time.sleep(_LOOK_AGAIN)
        raise _busy()


def _reserve(access: Access, key: str, seconds: float, within: float) -> float | None:
    try:
        return access.quotas.reserve(access.tenant, key, seconds, within=max(within, 0))
    except StorageFault:
        return None


def _busy() -> RequestFailed:
    return RequestFailed(no_turn(), "is busy with other work, within its limits. Try again soon.")
