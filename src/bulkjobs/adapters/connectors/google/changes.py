"""Changes of status and moves. They act on Google's records, in batches, and can be read back."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from bulkjobs.adapters.connectors.google import errors
from bulkjobs.adapters.connectors.google.directory import DEVICES, Directory
from bulkjobs.adapters.connectors.google.fields import DEPROVISIONED
from bulkjobs.adapters.connectors.kit.documents import Document, as_document, as_documents, as_text
from bulkjobs.adapters.connectors.kit.replies import (
    NOT_ENROLLED,
    QUEUED,
    UNKNOWN,
    Reply,
    RequestFailed,
)
from bulkjobs.adapters.connectors.kit.sending import answered, failed, succeeded
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.operations.base import RemoteOperation
from bulkjobs.domain.operations.commands import (
    Deprovision,
    DisableLostMode,
    EnableLostMode,
    MoveOrgUnit,
)
from bulkjobs.domain.remote.messages import (
    AttemptRef,
    CommandNews,
    CommandRequest,
    InDoubt,
    SendResult,
)
from bulkjobs.domain.remote.records import LAG
from bulkjobs.domain.text import folded

# Google's action, and the status that it leads to.
_ACTIONS = {
    EnableLostMode.name: ("DISABLE", "DISABLED"),
    DisableLostMode.name: ("REENABLE", "ACTIVE"),
    Deprovision.name: ("DEPROVISION", DEPROVISIONED),
}
# Of google.rpc.Code. Any other, such as a deadline or an internal error, leaves doubt.
_NOT_FOUND = 5
_REFUSALS = {
    3: "INVALID_ARGUMENT", 6: "ALREADY_EXISTS", 7: "PERMISSION_DENIED", 8: "RESOURCE_EXHAUSTED",
    9: "FAILED_PRECONDITION",
}  # fmt: skip
_REJECTED = "Google would not make this change. Check the device's status, and your free licences."
_NO_ORG_UNIT = "Google has no such organisational unit. Check its whole path."


def change(
    directory: Directory, requests: Sequence[CommandRequest], deadline: float
) -> list[SendResult]:
    results = _send(directory, requests, deadline)
    # Google passes over a move in silence, and may refuse a status that the device already has.
    with suppress(RequestFailed):
        for place, (request, sent) in enumerate(zip(requests, results, strict=True)):
            if sent == QUEUED or _is_refused_status(request, sent):
                record = directory.record(request.record_id, deadline)
                if record is None:
                    results[place] = NOT_ENROLLED
                elif _is_done(request.operation, record):
                    results[place] = answered(succeeded(request))
    return results


def read_back(directory: Directory, attempt: AttemptRef) -> CommandNews | None:
    """After a lost reply, a record that lacks the change does not prove that none is on its way."""
    if (record := directory.record(attempt.record_id)) is None:
        return InDoubt(attempt.record_id, attempt.command_id, Cause.RECORD_VANISHED)
    if _is_done(attempt.operation, record):
        return succeeded(attempt)
    if attempt.is_queued and datetime.now(UTC) > attempt.sent_after + LAG:
        return failed(attempt, errors.DOMAIN, None, cause=Cause.NOT_STORED)
    return None


def _is_done(operation: RemoteOperation, record: Document) -> bool:
    if isinstance(operation, MoveOrgUnit):
        return folded(as_text(record.get("orgUnitPath"))) == folded(operation.org_unit)
    _, status = _ACTIONS[operation.name]
    return record.get("status") == status


def _is_refused_status(request: CommandRequest, sent: SendResult) -> bool:
    return request.operation.name in _ACTIONS and bool(sent.receipt and sent.receipt.cause)


def _send(
    directory: Directory, requests: Sequence[CommandRequest], deadline: float
) -> list[SendResult]:
    try:
        reply = _post(directory, requests, deadline)
    except RequestFailed as fault:
        return [fault.sent] * len(requests)
    if errors.names_no_org_unit(reply):
        return [errors.judge(reply, request, _NO_ORG_UNIT) for request in requests]
    if (reply.is_gone or errors.is_rejected(reply)) and (half := len(requests) // 2):
        # One bad device can spoil a whole request, and Google does not say which.
        halves = (requests[:half], requests[half:])
        return [sent for part in halves for sent in _send(directory, part, deadline)]
    if reply.status not in (200, 204) or (reply.content and reply.document is None):
        return [errors.judge(reply, request, _REJECTED) for request in requests]
    if isinstance(requests[0].operation, MoveOrgUnit):
        return [QUEUED] * len(requests)
    listed = as_documents(reply.body.get("changeChromeOsDeviceStatusResults"))
    by_id = {as_text(result.get("deviceId")).lower(): result for result in listed}
    return [_judge(by_id.get(request.record_id.lower(), {}), request) for request in requests]


def _post(directory: Directory, requests: Sequence[CommandRequest], deadline: float) -> Reply:
    operation = requests[0].operation
    body: Document = {"deviceIds": [request.record_id for request in requests]}
    if isinstance(operation, MoveOrgUnit):
        path, query = f"{DEVICES}/moveDevicesToOu", {"orgUnitPath": operation.org_unit}
    else:
        path, query = f"{DEVICES}:batchChangeStatus", {}
        action, _ = _ACTIONS[operation.name]
        body["changeChromeOsDeviceStatusAction"] = f"CHANGE_CHROME_OS_DEVICE_STATUS_ACTION_{action}"
    if isinstance(operation, Deprovision):
        body["deprovisionReason"] = f"DEPROVISION_REASON_{operation.reason.upper()}"
    return directory.writer.request("POST", path, query=query, json=body, deadline=deadline)


def _judge(result: Document, request: CommandRequest) -> SendResult:
    if "error" not in result:
        return answered(succeeded(request)) if "response" in result else UNKNOWN
    code = as_document(result["error"]).get("code")
    if isinstance(code, int) and code in _REFUSALS:
        return answered(failed(request, errors.DOMAIN, _REFUSALS[code], _REJECTED))
    return NOT_ENROLLED if code == _NOT_FOUND else UNKNOWN
