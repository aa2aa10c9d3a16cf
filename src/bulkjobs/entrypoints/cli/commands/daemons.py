"""The processes that keep running."""

import logging
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Annotated, Literal

from bulkjobs.application.app import App
from bulkjobs.application.background import repeating
from bulkjobs.application.worker.sweep import WorkerSettings
from bulkjobs.entrypoints.cli.exits import Misuse, on_stop_signal
from bulkjobs.entrypoints.cli.framework import Context, From, Group
from bulkjobs.entrypoints.cli.links import DEFAULT_HOST, DEFAULT_PORT, Host, Port, PublicUrl
from bulkjobs.entrypoints.cli.parameters import Option
from bulkjobs.entrypoints.cli.shared import Installation, Out, Parts
from bulkjobs.entrypoints.cli.start_up import collect_as_usual
from bulkjobs.entrypoints.cli.values import seconds_option
from bulkjobs.entrypoints.logs import configure_logging
from bulkjobs.entrypoints.metrics import Metrics

log = logging.getLogger("bulkjobs.worker")
commands = Group()

_REVIVE_EVERY = 1.0


@dataclass(frozen=True)
class _Settings:
    pace: Annotated[
        Literal["eager", "fixed"],
        Option(help="Sweep as soon as work is due, or only on the timer."),
    ] = "eager"
    concurrency: Annotated[int, Option(metavar="N", help="Transactions at once.")] = (
        WorkerSettings.concurrency
    )
    interval: Annotated[float, seconds_option("The timer between sweeps.")] = (
        WorkerSettings.interval
    )
    lease: Annotated[
        float,
        seconds_option(
            "A claimed command that is not recorded by then is uncertain.", envvar="BULKJOBS_LEASE"
        ),
    ] = WorkerSettings.lease


def _supervised(ctx: Context, parts: Parts, app: Installation) -> App:
    """The installation, whose embedded database is started again if it dies."""

    def revive() -> None:
        if parts.cluster().revive():
            log.warning("database restarted")

    if parts.is_embedded:
        ctx.with_resource(repeating(revive, _REVIVE_EVERY, "database not restarted"))
    return app


Settings = Annotated[_Settings, From(_Settings)]
Supervised = Annotated[App, From(_supervised)]


@commands.add("worker")
def run_worker(
    settings: Settings,
    app: Supervised,
    out: Out,
    once: Annotated[bool, Option("--once", help="One sweep, then exit.")] = False,
    until_idle: Annotated[bool, Option("--until-idle", help="Exit when nothing is due.")] = False,
    metrics_port: Annotated[
        int | None, Option(metavar="N", help="Serve Prometheus metrics on 127.0.0.1.")
    ] = None,
) -> None:
    """Run the queued jobs of every tenant. Any number of workers may run.

    On SIGTERM or Ctrl-C it finishes the slices under way, and exits with status 0.

    $ bulkjobs worker
    $ bulkjobs worker --until-idle
    """
    if once and until_idle:
        raise Misuse("Choose either --once or --until-idle.")
    configure_logging()
    metrics = Metrics(app)
    worker = app.worker(metrics.observe, **vars(settings))
    work = worker.sweep if once else worker.run_until_idle if until_idle else worker.run
    serving = nullcontext(None) if metrics_port is None else metrics.served(metrics_port)
    with on_stop_signal(worker.stop), serving as metrics_url:
        log.info("worker started", extra={**vars(settings), "metrics_url": metrics_url})
        collect_as_usual()
        work()
    log.info("worker stopped")
    out.show({"stopped": True}, lambda *_: None)


@commands.add("serve")
def run_server(
    settings: Settings,
    app: Supervised,
    out: Out,
    host: Host = DEFAULT_HOST,
    port: Port = DEFAULT_PORT,
    public_url: PublicUrl = None,
    no_worker: Annotated[bool, Option("--no-worker", help="Leave the jobs to `worker`.")] = False,
) -> None:
    """Run the console, the HTTP API, the webhooks and a worker.

    $ bulkjobs serve
    $ bulkjobs serve --port 8080 --public-url https://jobs.example.org
    """
    from bulkjobs.entrypoints.http.server import serve

    def announce(url: str) -> None:
        collect_as_usual()
        hint = "To sign in, get a link from `bulkjobs users link NAME`."
        out.done({"url": url}, f"Serving at {url}. {hint}")

    configure_logging()
    serve(
        app,
        host=host,
        port=port,
        public_url=public_url,
        worker_settings=None if no_worker else vars(settings),
        on_ready=announce,
    )
