"""`bulkjobs serve`: Uvicorn, with a worker beside it."""

import asyncio
import logging
import resource
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from queue import SimpleQueue
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from bulkjobs.application.app import App
from bulkjobs.entrypoints.http import create_app
from bulkjobs.entrypoints.http.middleware import Traffic
from bulkjobs.entrypoints.http.sockets import BACKLOG, listen
from bulkjobs.entrypoints.metrics import Metrics
from bulkjobs.ports.faults import StorageFault

log = logging.getLogger("bulkjobs.http")

_OPEN_FILES = 65_536
_KEEP_ALIVE_SECONDS = 120  # longer than its clients', so that a request never meets our close
_DRAIN_SECONDS = 30
_LAST_CALL_SECONDS = 1
_SIGNAL_SECONDS = 0.1  # a signal does not always wake this thread, where its handler must run
_MAX_HEAD_BYTES = 256_000


def serve(
    app: App,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    public_url: str | None = None,
    worker_settings: dict[str, Any] | None,
    on_ready: Callable[[str], None] | None = None,
) -> None:
    """Serve until SIGTERM or SIGINT, then finish the requests and slices under way.

    With `worker_settings` None, no worker runs. `on_ready` gets the URL once it is listening.
    """
    _check_schema(app)
    _allow_many_connections()
    metrics = Metrics(app)
    endings: SimpleQueue[None] = SimpleQueue()  # unlike an event, it is safe in a signal handler
    end = partial(endings.put, None)
    with ExitStack() as stack:
        listener = stack.enter_context(listen(host, port))
        server = Server(create_app(app, public_url=public_url, metrics=metrics), listener)
        app.link_notices_to(public_url or server.url)
        stack.enter_context(_on_signals(end))
        stack.enter_context(app.spooling(metrics.observe_step))
        # The server stops last, so that it takes the receipts of the worker's last commands.
        stack.enter_context(_running(server.run, server.drain, when_done=end))
        if worker_settings is not None:
            # If the worker dies, so does the server: it must not look well while nothing is done.
            worker = app.worker(metrics.observe, **worker_settings)
            stack.enter_context(_running(worker.run, worker.stop, when_done=end))
        log.info("listening", extra={"url": server.url})
        if on_ready:
            on_ready(server.url)
        while endings.empty():
            time.sleep(_SIGNAL_SECONDS)
        log.info("draining")
    log.info("stopped")


class Server:
    """Uvicorn on a socket that already listens, so a client may connect before it runs."""

    def __init__(self, web: ASGIApp, listener: socket.socket) -> None:
        self._traffic = Traffic(web)
        self._is_draining = False
        config = uvicorn.Config(
            self._traffic,
            http="h11",  # httptools would hold a header of any length in memory
            h11_max_incomplete_event_size=_MAX_HEAD_BYTES,
            ws="none",
            backlog=BACKLOG,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_DRAIN_SECONDS,
            server_header=False,
            log_config=None,
            access_log=False,  # it would show query strings
        )
        self._uvicorn, self._listener = uvicorn.Server(config), listener
        host, port, *_ = listener.getsockname()
        self.url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    def run(self) -> None:
        asyncio.run(self._serve())

    def stop(self) -> None:
        self._uvicorn.should_exit = True

    def drain(self) -> None:
        """Stop, without dropping a webhook that is on its way."""
        self._is_draining = True

    async def _serve(self) -> None:
        serving = asyncio.create_task(self._uvicorn.serve([self._listener]))
        await _until(lambda: serving.done() or (self._is_draining and self._uvicorn.started))
        if not serving.done():
            # Webhooks are taken for as long as there is anything else to wait for.
            with suppress(TimeoutError):
                await asyncio.wait_for(_until(lambda: not self._traffic.others), _DRAIN_SECONDS)
            # Uvicorn closes a connection whose request it has yet to read. So first leave new ones
            # in the socket's queue, for the next process, and let those that we have finish.
            self._traffic.is_closing = True
            asyncio.get_running_loop().remove_reader(self._listener)
            await asyncio.sleep(_LAST_CALL_SECONDS)
            self.stop()
        await serving


async def _until(holds: Callable[[], bool]) -> None:
    while not holds():
        await asyncio.sleep(0.1)


def _check_schema(app: App) -> None:
    """A wrong schema is refused. An outage is not, since it will pass."""
    try:
        app.pulse()
    except StorageFault as fault:
        log.warning("database unavailable", extra={"reason": fault.message})


def _allow_many_connections() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    most = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
    if 0 <= soft < most:
        with suppress(OSError, ValueError):  # macOS has a lower ceiling than it reports
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


@contextmanager
def _on_signals(stop: Callable[[], None]) -> Iterator[None]:
    def handle(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C ends it at once
        stop()

    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                restore.callback(signal.signal, number, signal.signal(number, handle))
        yield


@contextmanager
def _running(
    run: Callable[[], None], stop: Callable[[], None], when_done: Callable[[], None]
) -> Iterator[None]:
    """On another thread, where Uvicorn leaves the signals to us."""
    with ThreadPoolExecutor(1, "bulkjobs-serve") as thread:
        running = thread.submit(run)
        running.add_done_callback(lambda _: when_done())
        try:
            yield
        finally:
            stop()
        running.result()
