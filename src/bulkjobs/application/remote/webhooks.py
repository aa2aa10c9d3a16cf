"""Taking an MDM server's webhooks, which it sends once and never again."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from bulkjobs.application.background import Complaint, repeating
from bulkjobs.application.context import Context
from bulkjobs.application.locked_job import Step
from bulkjobs.application.remote.draining import StepObserver, drain
from bulkjobs.application.remote.links import CheckIn
from bulkjobs.application.remote.receivers import KnownReceivers, NoSecret
from bulkjobs.application.remote.shared_commits import SharedCommits
from bulkjobs.domain.access.tenants import is_slug
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.domain.remote.messages import Event
from bulkjobs.ports.gateway import MAX_WEBHOOK_BYTES
from bulkjobs.ports.spool import Content, Queue, Webhook

# In seconds.
SPOOL_AFTER = 5.0  # of waiting for a commit
PATIENCE = 90.0  # for which a webhook is held in memory, if the spool cannot take it either
_DRAIN_EVERY = 1.0
_REFRESH_EVERY = 2.0

# An outage; or the wrong key or schema, which another process may not have.
_MAY_PASS = (Code.UNAVAILABLE, Code.MISCONFIGURED)


class Inbox:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._receivers, self._commits = KnownReceivers(context), SharedCommits(context)
        self._is_spooling = False
        self._unusable = Complaint("spool unusable")

    def receive(
        self, tenant: str, name: str, body: bytes, headers: Mapping[str, str]
    ) -> Sequence[Step]:
        """Returns once the events are committed or spooled. A bad signature changes nothing."""
        if len(body) > MAX_WEBHOOK_BYTES:
            raise Refusal(Code.TOO_LARGE, f"A webhook holds at most {MAX_WEBHOOK_BYTES:,} bytes.")
        webhook = Webhook(body, {header.lower(): value for header, value in headers.items()})
        if (events := self._verified(tenant, name, webhook)) is None:
            # The same for a connector that does not exist, so that a stranger learns no names.
            raise Refusal(
                Code.UNAUTHENTICATED,
                "The webhook's signature is missing or wrong. Check its address, and that the MDM "
                "server signs with the connector's webhook secret.",
            )
        checks_in = any(isinstance(event, CheckIn) for event in events)
        queue = Queue(tenant, name, Content.CHECK_INS if checks_in else Content.RECEIPTS)
        return self._store(queue, events) if events else ()

    @contextmanager
    def spooling(self, observe: StepObserver) -> Iterator[None]:
        """Within it, what the database cannot take now waits on disk, and is committed later."""
        self._receivers.load()
        try:
            self._receivers.refresh()
        except Refusal as refusal:
            Complaint("spool not refreshed").about(refusal)
        with (
            repeating(self._receivers.refresh, _REFRESH_EVERY, "spool not refreshed"),
            repeating(partial(self.drain, observe), _DRAIN_EVERY, "spool not drained"),
        ):
            self._is_spooling = True
            try:
                yield
            finally:
                self._is_spooling = False

    def drain(self, observe: StepObserver = lambda _: None) -> None:
        drain(self._context, observe)

    def _verified(self, tenant: str, name: str, webhook: Webhook) -> Sequence[Event] | None:
        """One that cannot be checked now is not accepted, but is kept to be checked later."""
        if not (is_slug(tenant) and is_slug(name)):
            return None
        try:
            return self._receivers.events(tenant, name, webhook, however_old=self._is_spooling)
        except Refusal as refusal:
            if refusal.code in _MAY_PASS and self._may_spool():
                self._spool(Queue(tenant, name, Content.UNCHECKED), [webhook])
            if isinstance(refusal, NoSecret):
                return None
            raise

    def _store(self, queue: Queue, events: Sequence[Event]) -> Sequence[Step]:
        give_up = time.monotonic() + PATIENCE
        while True:
            may_spool = self._may_spool()
            try:
                return self._commits.commit(queue, events, SPOOL_AFTER if may_spool else PATIENCE)
            except Refusal as refusal:
                if refusal.code not in _MAY_PASS:
                    raise
                obstacle = self._spool(queue, events) if may_spool else refusal
                if obstacle is None:
                    return ()
                if refusal.code is Code.MISCONFIGURED or time.monotonic() > give_up:
                    raise obstacle from None
            time.sleep(0.25)

    def _may_spool(self) -> bool:
        """Not what the right key could never read."""
        is_in_vain = self._receivers.has_wrong_key and not self._context.spool.knows_the_key()
        return self._is_spooling and not is_in_vain

    def _spool(self, queue: Queue, items: Sequence[Event | Webhook]) -> Refusal | None:
        """Returns why not."""
        try:
            self._context.spool.keep(queue, items)
        except Refusal as refusal:
            self._unusable.about(refusal)
            return refusal
        return None
