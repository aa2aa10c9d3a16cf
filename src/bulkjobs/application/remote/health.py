"""Keeping a connector's health."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from bulkjobs.application.context import Context
from bulkjobs.application.outbox import save_and_tell
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.remote.connectors import Connector
from bulkjobs.domain.remote.health import Activity, Failure, Health
from bulkjobs.domain.remote.messages import SendOutcome, SendResult
from bulkjobs.ports.storage import Gate, UnitOfWork


class Outcomes:
    """How one slice's calls to a connector went. One that worked shows that the server can."""

    def __init__(self, connector: Connector) -> None:
        self._connector = connector
        self._heard: dict[Activity, list[Cause | None]] = defaultdict(list)
        self.pause = timedelta()

    def add(self, activity: Activity, failure: Cause | None) -> None:
        self._heard[activity].append(failure)

    def sent(self, result: SendResult) -> None:
        cause = result.receipt.cause if result.receipt else result.cause
        if cause is Cause.SERVER_UNREACHABLE:
            self.add(Activity.REACH, cause)
        elif cause is Cause.KEY_REFUSED:
            self.add(Activity.REACH, None)
            self.add(Activity.SEND, cause)
        elif result.outcome is SendOutcome.QUEUED:
            self.add(Activity.REACH, None)
            self.add(Activity.SEND, None)
            self.add(Activity.PUSH, result.push_failure)
        elif result.outcome is SendOutcome.DEFERRED and cause is Cause.SERVER_BUSY:
            self.throttled(result.wait)

    def throttled(self, wait: timedelta) -> None:
        self.pause = max(self.pause, wait)

    def record(self, context: Context, tenant: str) -> None:
        """Opens a transaction only if the connector's health has changed."""
        news = {}
        for activity, failures in self._heard.items():
            known = self._connector.health.failure(activity)
            if (cause := failures[-1] if all(failures) else None) != (known and known.cause):
                news[activity] = cause
        if news or self.pause:
            with context.storage.begin(tenant, Gate.ADMIT) as uow:

                def changed(health: Health) -> Health:
                    for activity, cause in news.items():
                        failure = Failure.of(activity, cause, uow.now) if cause else None
                        health = health.after(activity, failure)
                    return health.paused(uow.now + self.pause) if self.pause else health

                change_health(uow, self._connector.name, changed)
                uow.commit()


def change_health(uow: UnitOfWork, name: str, change: Callable[[Health], Health]) -> None:
    if connector := uow.connectors.get(name):
        save_and_tell(uow, replace(connector, health=change(connector.health)))
