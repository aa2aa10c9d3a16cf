"""The operating-system user that the server runs as. PostgreSQL refuses to run as root."""

import os
import pwd
import stat
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from bulkjobs.domain.refusals import Code, Refusal

# The server outlives the command that started it, and has no use for that command's
# secrets or its PG* settings.
_INHERITED_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")


@dataclass(frozen=True, slots=True)
class Account:
    uid: int
    gid: int

    @classmethod
    def for_new_cluster(cls) -> Self:
        if os.geteuid() != 0:
            return cls(os.geteuid(), os.getegid())
        for name in ("postgres", "nobody"):
            with suppress(KeyError):
                user = pwd.getpwnam(name)
                return cls(user.pw_uid, user.pw_gid)
        raise Refusal(
            Code.MISCONFIGURED,
            "PostgreSQL does not run as root, and there is no user 'postgres' or 'nobody' to "
            "run it as. Add one, or run bulkjobs as an ordinary user.",
        )

    @classmethod
    def owning(cls, data: Path) -> Self:
        found = data.stat()
        if found.st_uid == 0:
            raise Refusal(
                Code.MISCONFIGURED,
                f"{data} belongs to root, and PostgreSQL does not run as root. "
                "Give it to an unprivileged user with `chown -R`.",
            )
        return cls(found.st_uid, found.st_gid)

    @property
    def is_current(self) -> bool:
        return self.uid == os.geteuid()

    def can_reach(self, folder: Path) -> bool:
        """Whether the permission bits let this account into `folder`, all the way from `/`."""
        return self.is_current or all(map(self._can_enter, (folder, *folder.parents)))

    def make_folder(self, folder: Path) -> None:
        """Create a folder for this account alone."""
        folder.mkdir(mode=0o700)
        if not self.is_current:
            os.chown(folder, self.uid, self.gid, follow_symlinks=False)

    def run(
        self,
        command: Sequence[str | Path],
        *,
        output: IO[bytes] | int = subprocess.PIPE,
        descriptors: Sequence[int] = (),
        variables: Mapping[str, str] | None = None,
    ) -> subprocess.CompletedProcess[bytes]:
        """Run a program as this account, out of reach of the terminal's Ctrl-C."""
        inherited = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ}
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            pass_fds=descriptors,
            cwd="/",
            env={**inherited, "LC_ALL": "C", "TZ": "UTC", **(variables or {})},
            start_new_session=True,
            user=None if self.is_current else self.uid,
            group=None if self.is_current else self.gid,
            extra_groups=None if self.is_current else (),
        )

    def _can_enter(self, folder: Path) -> bool:
        found = folder.stat()
        if found.st_uid == self.uid:
            return bool(found.st_mode & stat.S_IXUSR)
        return bool(found.st_mode & (stat.S_IXGRP if found.st_gid == self.gid else stat.S_IXOTH))
