"""A TCP proxy in front of PostgreSQL, which can cut a connection just after it sends COMMIT."""

import re
import select
import socket
import socketserver
import threading
import time
from collections import deque
from contextlib import suppress
from enum import Enum, auto
from typing import Self

_COMMIT = re.compile(rb"(^|;)\s*(COMMIT|END)\s*(;|$)", re.IGNORECASE)
_DELAY = 0.3


class Fate(Enum):
    """What becomes of the COMMIT. Its sender cannot tell these apart."""

    ARRIVES = auto()
    ARRIVES_LATE = auto()  # after its sender has begun to ask what happened
    IS_LOST = auto()


class CommitSpotter:
    """Follows what a client sends, in the simple and the extended protocol, without TLS."""

    def __init__(self) -> None:
        self._unread = b""
        self._tag_length = 0  # the first message has no tag
        self._statements: dict[bytes, bool] = {}  # by name, whether it commits
        self._portals: dict[bytes, bool] = {}

    def commits(self, data: bytes) -> bool:
        """Whether these bytes complete a message that runs COMMIT."""
        stream, start, found = self._unread + data, 0, False
        while len(stream) >= (body := start + self._tag_length + 4):
            end = body - 4 + int.from_bytes(stream[body - 4 : body])
            if len(stream) < end:
                break
            found |= self._runs_commit(stream[start : body - 4], stream[body:end])
            start, self._tag_length = end, 1
        self._unread = stream[start:]
        return found

    def _runs_commit(self, tag: bytes, body: bytes) -> bool:
        match tag, body.split(b"\0", 2):
            case b"Q", [text, *_]:
                return bool(_COMMIT.search(text))
            case b"P", [statement, text, *_]:
                self._statements[statement] = bool(_COMMIT.search(text))
            case b"B", [portal, statement, *_]:
                self._portals[portal] = self._statements.get(statement, False)
            case b"E", [portal, *_]:
                return self._portals.get(portal, False)
        return False


class CuttingProxy(socketserver.ThreadingTCPServer):
    """Each fate in `coming` is met by the next COMMIT on any connection."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, upstream_port: int) -> None:
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.port = self.server_address[1]
        self.coming: deque[Fate] = deque()
        self.cuts = 0
        self._upstream = ("127.0.0.1", upstream_port)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def through(self, url: str) -> str:
        url = url.replace(f":{self._upstream[1]}/", f":{self.port}/")
        return url + "?sslmode=disable&gssencmode=disable"

    def finish_request(self, client: socket.socket, _: object) -> None:
        with suppress(OSError), socket.create_connection(self._upstream) as server:
            spotter, poll = CommitSpotter(), select.poll()
            for each in (client, server):
                each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                poll.register(each, select.POLLIN)
            while True:
                [(ready, _), *_] = poll.poll()
                source, sink = (client, server) if ready == client.fileno() else (server, client)
                if not (data := source.recv(1 << 16)):
                    return
                if source is client and spotter.commits(data) and (fate := self._next_fate()):
                    self._cut(client, server, data, fate)
                    return
                sink.sendall(data)

    def _next_fate(self) -> Fate | None:
        with suppress(IndexError):
            return self.coming.popleft()

    def _cut(self, client: socket.socket, server: socket.socket, data: bytes, fate: Fate) -> None:
        self.cuts += 1
        client.shutdown(socket.SHUT_RDWR)
        if fate is Fate.IS_LOST:
            return
        if fate is Fate.ARRIVES_LATE:
            time.sleep(_DELAY)
        server.sendall(data)
        # Replies to statements ahead of the COMMIT need a reader, or the server gives up early.
        server.shutdown(socket.SHUT_WR)
        while server.recv(1 << 16):
            pass
