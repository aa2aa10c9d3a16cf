"""The connectors that take webhooks, remembered so that a signature needs no database."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from bulkjobs.application.context import Context, Scope
from bulkjobs.application.remote.secret_key import check_secret_key
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.domain.remote.connectors import Connector
from bulkjobs.domain.remote.health import Health
from bulkjobs.domain.remote.messages import Event
from bulkjobs.ports.gateway import Receives
from bulkjobs.ports.spool import Receivers, Webhook
from bulkjobs.ports.storage import Gate

_FRESH = 2.0  # seconds
_REST = 20  # times as long as reading them all took, which matters with thousands of tenants


class NoSecret(Refusal):
    """This process lacks a connector's webhook secret, which another may have."""


def signed_events(
    context: Context, tenant: str, connector: Connector, webhook: Webhook
) -> Sequence[Event] | None:
    """None unless this connector signed it."""
    try:
        gateway = context.gateways.open(tenant, connector)
        return gateway.read_webhook(*webhook) if isinstance(gateway, Receives) else None
    except Refusal as refusal:
        if refusal.code is Code.MISCONFIGURED and _takes_webhooks(connector):
            raise NoSecret(refusal.code, refusal.message) from None
        if refusal.code in (Code.UNAUTHENTICATED, Code.MISCONFIGURED):
            return None
        raise


def _takes_webhooks(connector: Connector) -> bool:
    return bool(connector.webhook_secret_env or connector.sealed_webhook_secret)


class KnownReceivers:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._known: dict[tuple[str, str], tuple[float, Connector]] = {}
        self._saved: Receivers = {}
        self._refresh_at = 0.0
        self.has_wrong_key = False

    def events(
        self, tenant: str, name: str, webhook: Webhook, *, however_old: bool
    ) -> Sequence[Event] | None:
        """None unless that connector signed it. Refuses if that cannot be told here and now."""
        read_at, known = self._known.get((tenant, name), (0.0, None))
        if known and (however_old or time.monotonic() < read_at + _FRESH):
            with suppress(NoSecret):
                if (events := signed_events(self._context, tenant, known, webhook)) is not None:
                    return events
        try:  # its secret may have just changed
            with self._context.storage.begin(tenant, Gate.READ) as uow:
                if known := uow.connectors.get(name):
                    self._known[tenant, name] = (time.monotonic(), known)
        except Refusal:
            if not known:
                raise
        return signed_events(self._context, tenant, known, webhook) if known else None

    def load(self) -> None:
        """From the spool, for a process that may be starting in an outage."""
        with suppress(Refusal):  # `refresh` replaces a copy that cannot be read, or says why not
            self._remember(self._context.spool.receivers())

    def refresh(self) -> None:
        """From the database, and into the spool."""
        if (started := time.monotonic()) < self._refresh_at:
            return
        tenants = (each.slug for each in self._context.storage.tenants())
        receivers = {tenant: its for tenant in tenants if (its := self._of(tenant))}
        self._refresh_at = started + _REST * min(time.monotonic() - started, 3)
        self._remember(receivers)
        if receivers != self._saved or (receivers and not self._is_readable()):
            self._check_key(receivers)
            self._context.vault.keys(may_make=True)
            self._context.spool.save_receivers(receivers)
            self._saved = receivers

    def _check_key(self, receivers: Receivers) -> None:
        try:
            check_secret_key(Scope(self._context, tenant) for tenant in receivers)
        except Refusal as refusal:
            self.has_wrong_key |= refusal.code is Code.MISCONFIGURED
            raise
        self.has_wrong_key = False

    def _of(self, tenant: str) -> dict[str, Connector]:
        with self._context.storage.begin(tenant, Gate.READ) as uow:
            return {
                each.name: replace(each, sync_at=None, health=Health())  # these change often
                for each in uow.connectors.all()
                if _takes_webhooks(each)
            }

    def _is_readable(self) -> bool:
        """Not after the key was rotated."""
        with suppress(Refusal):
            return bool(self._context.spool.receivers())
        return False

    def _remember(self, receivers: Receivers) -> None:
        self._known = {
            (tenant, name): (0.0, connector)
            for tenant, its in receivers.items()
            for name, connector in its.items()
        }
