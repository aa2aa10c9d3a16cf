"""Commands that the device itself runs. Google can neither list nor cancel them."""

from functools import partial

from bulkjobs.adapters.connectors.google import errors
from bulkjobs.adapters.connectors.google.directory import DEVICES, Directory, is_id
from bulkjobs.adapters.connectors.kit.documents import Document, as_document, as_text, as_time
from bulkjobs.adapters.connectors.kit.replies import NOT_ENROLLED
from bulkjobs.adapters.connectors.kit.sending import failed
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.jobs.answers import Answer
from bulkjobs.domain.operations.commands import Erase, Restart, WipeUsers
from bulkjobs.domain.remote.messages import (
    AttemptRef,
    CommandNews,
    CommandRequest,
    Held,
    InDoubt,
    Receipt,
    SendOutcome,
    SendResult,
)

TYPES = {Restart.name: "REBOOT", WipeUsers.name: "WIPE_USERS", Erase.name: "REMOTE_POWERWASH"}

_FAILURES = {
    "FAILURE": "The Chromebook tried the command, and it failed.",
    "IGNORED": "The Chromebook ignored the command as out of date.",
}
_REJECTED = "Google would not send this to the device. Check its status and ChromeOS version."


def issue(directory: Directory, request: CommandRequest, deadline: float) -> SendResult:
    if not is_id(request.record_id):
        return NOT_ENROLLED
    path = f"{DEVICES}/{request.record_id}:issueCommand"
    command = {"commandType": TYPES[request.operation.name]}
    reply = directory.writer.request("POST", path, json=command, deadline=deadline)
    if reply.status == 200 and is_id(reference := reply.body.get("commandId")):
        return SendResult(SendOutcome.QUEUED, reference=reference)
    return errors.judge(reply, request, _REJECTED)


def look_up(directory: Directory, attempt: AttemptRef) -> CommandNews | None:
    """Only Google's id finds a command, so nothing can be learnt after a lost reply."""
    if not (is_id(attempt.reference) and is_id(attempt.record_id)):
        return None
    path = f"{DEVICES}/{attempt.record_id}/commands/{attempt.reference}"
    reply = directory.reader.request("GET", path)
    if reply.status == 200 and reply.body.get("commandId") == attempt.reference:
        return _news(attempt, reply.body)
    if not reply.is_gone:
        raise errors.fault(reply)
    if directory.record(attempt.record_id) is None:
        return InDoubt(attempt.record_id, attempt.command_id, Cause.RECORD_VANISHED)
    return None  # Google may yet find it


def _news(attempt: AttemptRef, command: Document) -> CommandNews:
    about = (attempt.record_id, attempt.command_id)
    ran = as_document(command.get("commandResult"))
    result, at = as_text(ran.get("result")), as_time(ran.get("executeTime"))
    failure = partial(failed, attempt, errors.DOMAIN)
    match command.get("state"):
        case "EXECUTED_BY_CLIENT" if result == "SUCCESS":
            return Receipt(*about, Answer.ACKNOWLEDGED, at, from_device=False)
        case "EXECUTED_BY_CLIENT" if result in _FAILURES:
            return failure(result, _FAILURES[result], Cause.DEVICE_ERROR)
        case "CANCELLED":  # which is possible only before it is sent
            return failure("CANCELLED", "An administrator cancelled it at Google.", Cause.DROPPED)
        case "EXPIRED":
            # This hides whether it was ever sent, and a device wipes even if its report is lost.
            return InDoubt(*about, Cause.EXPIRED)
    return Held(*about, attempt.reference)
