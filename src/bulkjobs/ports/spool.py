"""Where webhooks wait while the database cannot take them.

A spool that is full or cannot be used refuses, and says where it is.
"""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple, Protocol

from bulkjobs.domain.remote.connectors import Connector
from bulkjobs.domain.remote.messages import Event

Receivers = Mapping[str, Mapping[str, Connector]]  # that take webhooks, by tenant and name


class Webhook(NamedTuple):
    body: bytes
    headers: Mapping[str, str]  # with names in lower case


class Content(StrEnum):
    RECEIPTS = "receipt"
    CHECK_INS = "check-in"  # which wait for an import, as receipts need not
    UNCHECKED = "unchecked"  # whole webhooks, whose signatures could not be checked on arrival


class Queue(NamedTuple):
    """What may share a commit."""

    tenant: str
    connector: str
    content: Content


class Spool(Protocol):
    def keep(self, queue: Queue, items: Sequence[Event | Webhook]) -> None:
        """Returns once they would outlast a power cut."""

    def waiting(self) -> Mapping[Queue, Sequence[str]]:
        """The names of what was kept, by any process, oldest first."""

    def read(self, name: str) -> Sequence[Event | Webhook]:
        """Nothing, if another process has removed it."""

    def remove(self, names: Sequence[str]) -> None: ...

    def save_receivers(self, receivers: Receivers) -> None:
        """By a process with the database's secret key, which can read all that is kept later."""

    def knows_the_key(self) -> bool:
        """Whether such a process has used it."""

    def receivers(self) -> Receivers:
        """As they were last saved, so that a signature can be checked without the database."""
