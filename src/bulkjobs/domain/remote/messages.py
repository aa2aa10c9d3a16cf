"""What passes between us and a connector's server, whichever kind it is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from bulkjobs.domain.causes import Cause
from bulkjobs.domain.inventory.fields import FieldName
from bulkjobs.domain.inventory.rows import InventoryRow, Platform
from bulkjobs.domain.jobs.answers import Answer
from bulkjobs.domain.operations.base import RemoteOperation
from bulkjobs.domain.remote.profiles_and_apps import ManagedApp

SERIAL_NUMBER = "SerialNumber"  # among the values of a query's answer


@dataclass(frozen=True, slots=True)
class CommandRequest:
    """One command for one device, with everything needed to write it."""

    command_id: str
    record_id: str
    operation: RemoteOperation
    platform: Platform | None = None
    argument: str | None = None  # the serial's own value, such as its new name
    app: ManagedApp | None = None
    profile_identifier: str | None = None
    profile_content: bytes | None = field(default=None, repr=False)
    pin: str | None = field(default=None, repr=False)
    unlock_token: bytes | None = field(default=None, repr=False)
    behind_others: bool = False  # the device's queue may still hold an earlier command
    values: Mapping[FieldName, str | None] = field(default_factory=dict)  # None clears a field
    displaces: str | None = None  # the record that bears the tag, until this job gives it another
    reference: str | None = None  # the one with which it was last deferred


@dataclass(frozen=True, slots=True)
class AttemptRef:
    """A command that is out, or may be."""

    command_id: str
    record_id: str
    operation: RemoteOperation
    argument: str | None
    reference: str | None
    is_queued: bool  # if not, its reply was lost, and only a search can find it
    sent_after: datetime
    sent_before: datetime


class SendOutcome(StrEnum):
    QUEUED = "queued"
    UNKNOWN = "unknown"
    # The other three are certainly not queued.
    UNREACHED = "unreached"  # worth another attempt soon
    REFUSED = "refused"  # a person must fix something first
    DEFERRED = "deferred"  # not tried, or told to wait: it costs no attempt


@dataclass(frozen=True, slots=True)
class SendResult:
    outcome: SendOutcome
    cause: Cause | None = None  # for the outcomes that are certainly not queued
    wait: timedelta = timedelta()  # for DEFERRED; with SERVER_BUSY, the whole connector pauses
    push_failure: Cause | None = None  # why the device could not be woken for it
    reference: str | None = None  # the vendor's own id for the command
    receipt: "Receipt | None" = None  # with QUEUED, if the answer is immediate
    record: InventoryRow | None = None  # with QUEUED, if the reply to a write shows it


@dataclass(frozen=True, slots=True)
class Receipt:
    """`answer` already reflects an inner status; `values` holds only the listed fields."""

    record_id: str
    command_id: str
    answer: Answer
    at: datetime | None = None
    values: Mapping[str, Any] | None = None
    device_code: str | None = None  # the device's or the vendor's own name for the failure
    device_domain: str | None = None
    meaning: str | None = None  # our sentence for that code, never the server's
    cause: Cause | None = None  # of an error that is not the device's
    leaves_doubt: bool = False  # the device may have acted, although it reported this failure
    from_device: bool = True  # so it is a heartbeat too, which a vendor's own answer is not


@dataclass(frozen=True, slots=True)
class Held:
    """A look-up found the command at the server, unanswered."""

    record_id: str
    command_id: str
    reference: str | None = None


@dataclass(frozen=True, slots=True)
class InDoubt:
    """The server has lost track of the command, which may have run."""

    record_id: str
    command_id: str
    cause: Cause


@dataclass(frozen=True, slots=True)
class Heartbeat:
    record_id: str
    at: datetime | None = None
    asks_for_work: bool = False  # so the server hands it whatever is still queued


@dataclass(frozen=True, slots=True)
class Enrolled:
    """The device began or renewed an enrolment, and the server dropped its queue."""

    record_id: str
    serial: str | None
    at: datetime | None = None
    platform: Platform | None = None
    push_topic: str | None = None


@dataclass(frozen=True, slots=True)
class TokenUpdated:
    record_id: str
    at: datetime | None = None
    unlock_token: bytes | None = field(default=None, repr=False)
    push_topic: str | None = None


@dataclass(frozen=True, slots=True)
class CheckedOut:
    record_id: str
    at: datetime | None = None


CommandNews = Receipt | Held | InDoubt
Event = CommandNews | Heartbeat | Enrolled | TokenUpdated | CheckedOut
