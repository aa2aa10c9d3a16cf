"""The server's first process, as its `postmaster.pid` file describes it."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self


@dataclass(frozen=True, slots=True)
class Postmaster:
    pid: int
    started_at: int
    port: int
    socket_folder: str
    status: str

    @classmethod
    def recorded_in(cls, data: Path) -> Self | None:
        """The last server to run on `data`, which may be long dead."""
        try:
            lines = os.fsdecode((data / "postmaster.pid").read_bytes()).splitlines()
            # A server that is starting fills the file in line by line.
            pid, _, started_at, port, socket_folder, _, _, status, *_ = lines + [""] * 8
            return cls(int(pid), int(started_at), int(port), socket_folder, status.strip())
        except (FileNotFoundError, ValueError):
            return None

    @property
    def socket(self) -> Path:
        return Path(self.socket_folder, f".s.PGSQL.{self.port}")

    @property
    def url(self) -> str:
        # The port names the socket file. Left out, it would come from the client's PGPORT.
        return f"postgresql://postgres@/postgres?host={self.socket_folder}&port={self.port}"

    def is_alive(self) -> bool:
        """Whether the pid is still this server's, and not a zombie's or some later process's."""
        if self.pid <= 0 or not self.socket_folder:
            return False
        try:
            if Path("/proc/self").exists():
                command = Path(f"/proc/{self.pid}/cmdline").read_bytes()
                return os.fsencode(self.socket_folder) in command
            os.kill(self.pid, 0)
        except OSError:
            return False
        return True

    def send(self, signal: int) -> None:
        with suppress(ProcessLookupError):
            os.kill(self.pid, signal)
