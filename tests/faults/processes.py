"""The product's long-lived processes, under a supervisor that restarts only those it killed."""

import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

_BULKJOBS = (sys.executable, "-m", "bulkjobs")
_SECONDS_TO_STOP = 30


class Process:
    def __init__(
        self, name: str, arguments: Sequence[str], environ: Mapping[str, str], folder: Path
    ) -> None:
        self.name, self.log = name, folder / f"{name}.log"
        self.deaths = 0  # that nobody asked for
        self._command, self._environ = [*_BULKJOBS, *arguments], environ

    def __enter__(self) -> Self:
        self.log.write_bytes(b"")
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._child.kill()
        self._child.wait()

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def has_exited(self) -> bool:
        return self._child.poll() is not None

    def signal(self, number: int) -> None:
        self._child.send_signal(number)

    def kill_and_restart(self) -> None:
        self.deaths += self.has_exited
        self.__exit__()
        self._start()

    def stops_when_asked(self) -> bool:
        self._child.terminate()
        try:
            return self._child.wait(_SECONDS_TO_STOP) == 0
        except subprocess.TimeoutExpired:
            return False

    def _start(self) -> None:
        with self.log.open("ab") as log:
            self._child = subprocess.Popen(
                self._command, env=self._environ, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )


def reserve(port: int = 0) -> socket.socket:
    """Keeps a port from being handed to a stranger while its own server is down."""
    holder = socket.socket()
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", port))
    return holder
