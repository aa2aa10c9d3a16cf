"""`serve` as the deployment page runs it: on a socket that outlives each of its processes."""

import math
import resource
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Self

from tests.faults.processes import Process

# As systemd passes a socket.
ACTIVATED = ("sh", "-c", 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 </dev/null', "sh")


class Server(Process):
    def __enter__(self) -> Self:
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=1_024)
        self.port = self._socket.getsockname()[1]
        self.full_until = 0.0
        # Like a journal, it still takes the log when the server itself can write no file.
        with self.log.open("ab") as log:
            self._journal = subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=log)
        return super().__enter__()

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._journal.communicate()
        self._socket.close()

    @contextmanager
    def unable_to_write(self) -> Iterator[None]:
        """The kernel fails its every write to a file, as too large. A restart ends that."""
        child, usual = self._child, resource.getrlimit(resource.RLIMIT_FSIZE)
        self.full_until = math.inf
        _limit_files(child, (0, usual[1]))
        yield
        _limit_files(child, usual)
        self.full_until = time.monotonic()

    def _spawn(self, command: list[str], environ: dict[str, str]) -> subprocess.Popen:
        log = self._journal.stdin
        return subprocess.Popen(
            [*ACTIVATED, *command], env=environ, stdin=self._socket, stdout=log, stderr=log
        )


def _limit_files(child: subprocess.Popen, limits: tuple[int, int]) -> None:
    with suppress(ProcessLookupError):
        if child.poll() is None:
            resource.prlimit(child.pid, resource.RLIMIT_FSIZE, limits)
