"""Prometheus metrics. Anybody may read them, so no name or label comes from a tenant."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
    start_http_server,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from bulkjobs.application.app import App
from bulkjobs.application.locked_job import Step
from bulkjobs.application.worker.context import Slice
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.ports.storage import DueJob

log = logging.getLogger(__name__)

_OUTCOMES = ("succeeded", "failed", "cancelled", "uncertain")
_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Metrics:
    """The installation's gauges, and this process's counters: `app.worker(metrics.observe)`."""

    def __init__(self, app: App) -> None:
        self._registry = registry = CollectorRegistry()
        registry.register(_Installation(app))
        ProcessCollector(registry=registry)
        self._outcomes = Counter(
            "bulkjobs_target_outcomes",
            "Outcomes that this process's worker and webhooks recorded.",
            ["kind", "outcome"],
            registry=registry,
        )
        self._slices = Histogram(
            "bulkjobs_sweep_slice_seconds",
            "The time that a sweep spent on one slice of a job.",
            ["kind"],
            registry=registry,
            buckets=_SECONDS,
        )
        self._requests = Histogram(
            "bulkjobs_http_request_seconds",
            "The time to answer a request.",
            ["route", "status"],
            registry=registry,
            buckets=_SECONDS,
        )
        # A series that appears only with its first failure would show no rise.
        for kind in ("local", "remote"):
            self._slices.labels(kind)
            for outcome in _OUTCOMES:
                self._outcomes.labels(kind, outcome)

    def observe(self, job: DueJob, done: Slice, seconds: float) -> None:
        """Time, count and log a worker's slice, once it has committed."""
        self._slices.labels(_kind(job)).observe(seconds)
        self.observe_step(Step(job, done.before, done.after))

    def observe_step(self, step: Step) -> None:
        job, before, after = step
        totals = {outcome: getattr(after, outcome) for outcome in _OUTCOMES}
        for outcome, total in totals.items():
            if (more := total - getattr(before, outcome)) > 0:
                self._outcomes.labels(_kind(job), outcome).inc(more)
        facts = {"tenant": job.tenant, "job_id": job.id, "operation": job.operation, **totals}
        if before.unfinished and not after.unfinished:
            log.info("job finished", extra=facts)
        else:
            log.debug("job advanced", extra=facts)

    def observe_request(self, route: str, status: int, seconds: float) -> None:
        self._requests.labels(route, status).observe(seconds)

    def render(self) -> bytes:
        return generate_latest(self._registry)

    @contextmanager
    def served(self, port: int) -> Iterator[str]:
        """Serve them on loopback, for a worker without an API. Yields their URL."""
        try:
            server, _ = start_http_server(port, "127.0.0.1", self._registry)
        except (OSError, OverflowError) as error:
            cause = str(getattr(error, "strerror", error)).rstrip(".")
            message = f"Cannot serve metrics on port {port}: {cause}. Give another --metrics-port."
            raise Refusal(Code.MISCONFIGURED, message) from None
        with server:
            try:
                yield f"http://127.0.0.1:{server.server_port}/metrics"
            finally:
                server.shutdown()


class _Installation(Collector):
    """Read from the database at each scrape, so every process reports the same."""

    def __init__(self, app: App) -> None:
        self._app = app

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with suppress(Refusal):
            yield _gauge("spooled_webhooks", "Webhooks that wait on disk.", self._app.spooled())
        try:
            backlog = self._app.pulse()
        except Refusal:
            backlog = None
        yield _gauge("database_up", "1 if the database can be used.", backlog is not None)
        if backlog is None:
            return

        def age(time: datetime | None) -> float:
            return max((backlog.now - time).total_seconds(), 0) if time else 0

        oldest, seen = backlog.oldest_due_at, backlog.worker_seen_at
        yield _gauge("backlog_targets", "Pending targets, those on hold too.", backlog.pending)
        yield _gauge("running_commands", "Commands that await a receipt.", backlog.running)
        yield _gauge(
            "uncertain_commands", "Commands that may or may not have run.", backlog.uncertain
        )
        yield _gauge("oldest_due_age_seconds", "How long due work has waited.", age(oldest))
        yield _gauge(
            "worker_seen_age_seconds",
            "Since any worker's last heartbeat.",
            age(seen) if seen else float("inf"),
        )


def _kind(job: DueJob) -> str:
    return "remote" if job.remote else "local"


def _gauge(name: str, meaning: str, value: float) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"bulkjobs_{name}", meaning, value=float(value))
