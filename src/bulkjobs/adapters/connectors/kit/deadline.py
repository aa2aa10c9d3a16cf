"""A transport whose time limit covers a whole exchange.

httpx2 times each read on its own and name resolution not at all, so a server that answers a byte
at a time could hold a send past its lease. Its requests and responses also cost a third of a send,
so this works on the layer below them.
"""

import ssl
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

import httpcore2
import httpx2

BROKEN_OFF = (httpcore2.NetworkError, httpcore2.ProtocolError, httpcore2.TimeoutException)

_CONNECT_SECONDS = 5.0  # for each of a name's addresses, so that a dead one leaves time
_WRITE_BYTES = 16 * 1024

# A request that meets a connection just as the server closes it has an unknown outcome,
# so we let go of idle ones well before any server does.
_IDLE_SECONDS = 2.0

_deadline: ContextVar[float] = ContextVar("deadline")


class DeadlineTransport:
    """Neither retries nor follows redirects. Safe to share between threads."""

    def __init__(self, proxy: httpcore2.Proxy | None) -> None:
        self._trust, self.proxy = _trust(), proxy
        # Not a shared pool, where every request inspects, and may close, the others' connections.
        self._idle: deque[httpcore2.ConnectionPool] = deque()

    @contextmanager
    def exchange(self, request: httpcore2.Request, deadline: float) -> Iterator[httpcore2.Response]:
        """The response, to be read by `deadline` on the monotonic clock."""
        _deadline.set(deadline)
        connection = self._take_idle() or _connection(self._trust, self.proxy)
        try:
            with (
                _tunnelled(request) if self.proxy else nullcontext(),
                closing(connection.handle_request(request)) as response,
            ):
                yield response
        finally:
            self._idle.append(connection)

    def close(self) -> None:
        while connection := self._take_idle():
            connection.close()

    def _take_idle(self) -> httpcore2.ConnectionPool | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None


@contextmanager
def _tunnelled(request: httpcore2.Request) -> Iterator[None]:
    """Blame the proxy for a failure before the request began, which leaves its fate in no doubt."""
    methods: list[bytes] = []

    def trace(event: str, facts: dict[str, Any]) -> None:
        if event.endswith("send_request_headers.started"):
            methods.append(facts["request"].method)

    request.extensions = {"trace": trace}
    try:
        yield
    except BROKEN_OFF as error:
        if set(methods) == {b"CONNECT"} and not isinstance(error, httpcore2.ConnectError):
            raise httpcore2.ProxyError from error
        raise


def _connection(trust: ssl.SSLContext, proxy: httpcore2.Proxy | None) -> httpcore2.ConnectionPool:
    """A pool of one, which connects again when it has to."""
    return httpcore2.ConnectionPool(
        ssl_context=trust, proxy=proxy, keepalive_expiry=_IDLE_SECONDS, network_backend=_Backend()
    )


def _trust() -> ssl.SSLContext:
    try:
        return httpx2.create_ssl_context()
    except OSError:
        # SSL_CERT_FILE cannot be read. Trusting nobody reports that when it first matters.
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _seconds_left() -> float:
    # Never zero, which to a socket means "do not block" rather than "time out".
    return max(_deadline.get() - time.monotonic(), 1e-6)


def _allowance(expired: Callable[[], Exception]) -> float:
    if time.monotonic() >= _deadline.get():
        raise expired()
    return _seconds_left()


class _Stream(httpcore2.NetworkStream):
    def __init__(self, inner: httpcore2.NetworkStream) -> None:
        self._inner = inner

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._inner.read(max_bytes, _allowance(httpcore2.ReadTimeout))

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        for start in range(0, len(buffer), _WRITE_BYTES):
            piece = buffer[start : start + _WRITE_BYTES]
            self._inner.write(piece, _allowance(httpcore2.WriteTimeout))

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore2.NetworkStream:
        return _Stream(self._inner.start_tls(ssl_context, server_hostname, _seconds_left()))

    def get_extra_info(self, info: str) -> Any:
        return self._inner.get_extra_info(info)

    def close(self) -> None:
        self._inner.close()


class _Backend(httpcore2.NetworkBackend):
    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> httpcore2.NetworkStream:
        # Resolving a name cannot be interrupted, so it runs in a thread that we can leave behind.
        connection: Future[httpcore2.NetworkStream] = Future()
        threading.Thread(target=_connect, args=(host, port, connection), daemon=True).start()
        try:
            return _Stream(connection.result(_seconds_left()))
        except TimeoutError:
            connection.add_done_callback(_discard)
            raise httpcore2.ConnectTimeout from None


def _connect(host: str, port: int, connection: Future[httpcore2.NetworkStream]) -> None:
    try:
        connection.set_result(httpcore2.SyncBackend().connect_tcp(host, port, _CONNECT_SECONDS))
    except Exception as error:  # an impossible name or port is not an OSError
        connection.set_exception(httpcore2.ConnectError(str(error)))


def _discard(connection: Future[httpcore2.NetworkStream]) -> None:
    if connection.exception() is None:
        connection.result().close()
