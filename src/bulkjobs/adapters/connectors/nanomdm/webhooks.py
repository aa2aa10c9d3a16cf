"""NanoMDM's webhook: one signed request for each message that a device sends it."""

import base64
import hmac
from collections.abc import Mapping
from datetime import datetime

from bulkjobs.adapters.connectors.apple.check_ins import (
    is_from_user,
    read_authenticate,
    read_token_update,
)
from bulkjobs.adapters.connectors.apple.identifiers import is_id
from bulkjobs.adapters.connectors.apple.plists import Plist, read_plist
from bulkjobs.adapters.connectors.apple.results import ANSWERS, read_receipt
from bulkjobs.adapters.connectors.kit.documents import (
    Document,
    as_bytes,
    as_document,
    as_text,
    as_time,
    read_json,
)
from bulkjobs.domain.refusals import Code, Refusal, invalid
from bulkjobs.domain.remote.messages import CheckedOut, Event, Heartbeat
from bulkjobs.ports.gateway import MAX_WEBHOOK_BYTES

# The topics that matter to us, and the key that holds each one's details.
_DETAILS = {
    "mdm.Connect": "acknowledge_event",
    "mdm.Authenticate": "checkin_event",
    "mdm.TokenUpdate": "checkin_event",
    "mdm.CheckOut": "checkin_event",
}
_USER_CHANNELS = ("User", "Shared iPad", "User Enrollment")


def read_webhook(body: bytes, headers: Mapping[str, str], secret: bytes) -> list[Event]:
    if len(body) > MAX_WEBHOOK_BYTES:
        raise Refusal(Code.TOO_LARGE, f"The webhook is over {MAX_WEBHOOK_BYTES >> 20} MiB.")
    if not _is_signed(body, headers.get("x-hmac-signature", ""), secret):
        raise Refusal(
            Code.UNAUTHENTICATED,
            "The webhook's signature is missing or wrong. Give NanoMDM's -webhook-hmac-key "
            "and the connector's webhook secret the same value.",
        )
    return _events(as_document(read_json(body)))


def _is_signed(body: bytes, signature: str, secret: bytes) -> bool:
    expected = base64.b64encode(hmac.digest(secret, body, "sha256")).decode()
    return bool(secret) and signature.isascii() and hmac.compare_digest(signature, expected)


def _events(webhook: Document) -> list[Event]:
    topic = as_text(webhook.get("topic"))
    if not topic:
        raise invalid("The webhook is not a NanoMDM event: it has no topic. Check its sender.")
    if topic not in _DETAILS:
        return []
    details = as_document(webhook.get(_DETAILS[topic]))
    ids = as_document(details.get("ids"))
    message = read_plist(as_bytes(details.get("raw_payload")), "webhook's raw_payload")
    if ids.get("type") in _USER_CHANNELS or ids.get("parent_id") or is_from_user(message):
        return []
    udid = ids.get("id") or details.get("udid") or details.get("enrollment_id")
    if not is_id(udid):
        raise invalid("The webhook names no device. Check its sender.")

    at = as_time(webhook.get("created_at"))
    match topic:
        case "mdm.Authenticate":
            return [read_authenticate(udid, message, at)]
        case "mdm.TokenUpdate":
            return [read_token_update(udid, message, at)]
        case "mdm.CheckOut":
            return [CheckedOut(udid, at)]
    return _connect(udid, details, message, at)


def _connect(udid: str, details: Document, result: Plist, at: datetime | None) -> list[Event]:
    events: list[Event] = [Heartbeat(udid, at, asks_for_work=details.get("status") == "Idle")]
    answer = ANSWERS.get(as_text(details.get("status")))
    # Other programs share the server, and an id of another form is one of theirs.
    if answer and is_id(command_id := details.get("command_uuid")):
        events.append(read_receipt(udid, command_id, answer, result, at))
    return events
