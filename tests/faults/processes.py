"""The product's long-lived processes, under a supervisor that restarts only those it killed."""

import math
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from tests.faults.waiting import wait_for

_BULKJOBS = (sys.executable, "-m", "bulkjobs")
_SECONDS_TO_STOP = 60


class Process:
    def __init__(
        self, name: str, arguments: Sequence[str], environ: Mapping[str, str], folder: Path
    ) -> None:
        self.name, self.log = name, folder / f"{name}.log"
        self.deaths: list[int] = []  # the statuses of those that nobody asked for
        self.bad_stops = 0  # when it was asked to
        # By the steady clock, the ends of its latest kill and of its latest wrong settings.
        self.killed_until = self.misconfigured_until = 0.0
        self._command, self._environ = [*_BULKJOBS, *arguments], environ

    def __enter__(self) -> Self:
        self.log.write_bytes(b"")
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._kill()

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def has_exited(self) -> bool:
        return self._child.poll() is not None

    def signal(self, number: int) -> None:
        self._child.send_signal(number)

    def kill_and_restart(self) -> None:
        if self.has_exited:
            self.deaths.append(self._child.returncode)
        self.killed_until = math.inf
        self._kill()
        self.killed_until = time.monotonic()
        self.start()

    def restart(self) -> None:
        """As `systemctl restart` does."""
        self.stop()
        self.start()

    @contextmanager
    def misconfigured(self, **variables: str) -> Iterator[None]:
        """Restarted with these variables, and afterwards without."""
        self.stop()
        self.misconfigured_until = math.inf
        self.start(**variables)
        yield
        self.stop()
        self.misconfigured_until = time.monotonic()
        self.start()

    def stop(self) -> None:
        if self.has_exited:
            self.deaths.append(self._child.returncode)
        elif not self.stops_when_asked():
            self.bad_stops += 1
            self._kill()

    def stops_when_asked(self) -> bool:
        self._child.terminate()
        try:
            return self._child.wait(_SECONDS_TO_STOP) == 0
        except subprocess.TimeoutExpired:
            return False

    def wait_until_it_works(self) -> None:
        """For a worker, which until then has no handler for a request to stop."""
        wait_for(lambda: b"worker started" in self.log.read_bytes()[self._logged_before :], 60)

    def _kill(self) -> None:
        self._child.kill()
        self._child.wait()

    def start(self, **variables: str) -> None:
        self._logged_before = self.log.stat().st_size
        self._child = self._spawn(self._command, {**self._environ, **variables})

    def _spawn(self, command: list[str], environ: dict[str, str]) -> subprocess.Popen:
        with self.log.open("ab") as log:
            return subprocess.Popen(
                command, env=environ, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )


def reserve(port: int = 0) -> socket.socket:
    """Keeps a port from being handed to a stranger while its own server is down."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", port))
    return holder
