"""A real PgBouncer in transaction mode, in front of a test server."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from bulkjobs.adapters.embedded.account import Account
from tests.support.postgres import OWNER, SUPERUSER, PostgresServer

_PORT = 6432

# Round robin moves a client between server connections as often as it can, which
# exposes anything that relies on session state.
_CONFIGURATION = """
[databases]
* = host={server.socket_folder} port={server.port}

[pgbouncer]
pool_mode = transaction
server_round_robin = 1
default_pool_size = 40
max_client_conn = 500
unix_socket_dir = {folder}
listen_port = {port}
auth_type = trust
auth_file = {folder}/users.txt
log_connections = 0
log_disconnections = 0
"""


class PgBouncer:
    """Runs for the length of a `with` block, on a Unix socket in a private folder."""

    def __init__(self, server: PostgresServer) -> None:
        self._server = server

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            # TMPDIR may be too long for a socket, or closed to the server's account.
            self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
            process = self._launch()
            stack.callback(process.wait)
            stack.callback(process.kill)
            self._await_socket(process)
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def url(self, database: str = "postgres", user: str = SUPERUSER) -> str:
        return f"postgresql://{user}@/{database}?host={self._folder}&port={_PORT}"

    def _launch(self) -> subprocess.Popen[bytes]:
        program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
        if program is None:
            raise RuntimeError("PgBouncer is not installed: try `apt install pgbouncer`.")

        folder = self._folder
        configuration = folder / "pgbouncer.ini"
        configuration.write_text(
            _CONFIGURATION.format(server=self._server, folder=folder, port=_PORT)
        )
        (folder / "users.txt").write_text(f'"{SUPERUSER}" ""\n"{OWNER}" ""\n')

        # It refuses to run as root, and only the server's account can open the server's socket.
        account = Account.owning(Path(self._server.socket_folder))
        for path in (folder, *folder.iterdir()):
            os.chown(path, account.uid, -1)
        with (folder / "log").open("wb") as log:
            return subprocess.Popen(
                [program, configuration],
                stdout=log,
                stderr=log,
                user=None if account.is_current else account.uid,
                group=None if account.is_current else account.gid,
                extra_groups=None if account.is_current else (),
            )

    def _await_socket(self, process: subprocess.Popen[bytes]) -> None:
        deadline = time.monotonic() + 30
        while not (self._folder / f".s.PGSQL.{_PORT}").exists():
            if process.poll() is not None or time.monotonic() > deadline:
                log = (self._folder / "log").read_text()
                raise RuntimeError(f"PgBouncer did not start:\n{log}")
            time.sleep(0.01)
