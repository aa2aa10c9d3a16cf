"""Sending one action, with a second administrator's approval where the directory demands it."""

import base64
import re
from dataclasses import replace
from datetime import timedelta

from bulkjobs.adapters.connectors.intune import progress
from bulkjobs.adapters.connectors.intune.graph import (
    APPROVALS,
    DEVICES,
    GUID,
    Graph,
    complaint,
    fault,
)
from bulkjobs.adapters.connectors.intune.progress import ACTIONS, DOMAIN, WIPING, Before
from bulkjobs.adapters.connectors.kit.documents import Document, as_text
from bulkjobs.adapters.connectors.kit.replies import (
    NOT_ENROLLED,
    REFUSED,
    UNKNOWN,
    UNREACHED,
    Reply,
    RequestFailed,
)
from bulkjobs.adapters.connectors.kit.sending import answered, failed
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.remote.messages import CommandRequest, SendOutcome, SendResult

_CODE = "x-msft-approval-code"
_CODE_IN_TEXT = re.compile(rf"{_CODE}\W+({GUID.pattern})")
_WANTS_APPROVAL = re.compile(r"approval ?required|approval request already exists")
_OVER_CAP = re.compile(r"\b(daily|per day)\b")  # its real wording is not published
_UNAPPROVED = ("rejected", "cancelled", "expired")
_LEAVING = (*WIPING, "retirePending", "retireIssued", "deletePending")

_AWAITS_APPROVAL = SendResult(SendOutcome.DEFERRED, Cause.VENDOR_APPROVAL, timedelta(minutes=1))
_AWAITS_ROOM = SendResult(SendOutcome.DEFERRED, Cause.DAILY_CAP, timedelta(hours=1))


def send(graph: Graph, request: CommandRequest, deadline: float) -> SendResult:
    if request.operation.name not in ACTIONS:
        return REFUSED
    code = request.reference
    try:
        if code and (unsent := _unapproved(graph, request, code, deadline)):
            return unsent
        record = graph.device(request.record_id, progress.FIELDS, deadline)
    except RequestFailed as trouble:  # these were only reads
        if trouble.before_the_send().sent != UNREACHED:
            raise
        return _AWAITS_APPROVAL if code else UNREACHED  # only a wait keeps the code
    if record is None:
        return NOT_ENROLLED
    state = record.get("managementState")
    if state in (WIPING if request.operation.wipes else _LEAVING):
        meaning = "Intune already holds a wipe, retire or delete for it, and would ignore this."
        return answered(failed(request, DOMAIN, state, meaning))
    action = ACTIONS[request.operation.name]
    reply = graph.writes.request(
        "POST",
        f"{DEVICES}/{request.record_id}/{action}",
        json=_wipe(request) if request.operation.wipes else None,
        headers={_CODE: code} if code else _justification(action),
        deadline=deadline,
    )
    if reply.status == 204:
        return SendResult(SendOutcome.QUEUED, reference=str(Before.of(record, request)))
    return _judge(reply, request)


def _wipe(request: CommandRequest) -> Document:
    pin = {"macOsUnlockCode": request.pin} if request.pin else {}
    return {"keepEnrollmentData": False, "keepUserData": False, **pin}


def _justification(action: str) -> dict[str, str]:
    reason = f"{action}, asked for in bulkjobs"
    return {"x-msft-approval-justification": base64.b64encode(reason.encode()).decode()}


def _unapproved(
    graph: Graph, request: CommandRequest, code: str, deadline: float
) -> SendResult | None:
    """None if the code is worth offering. Where we may not read its status, Intune judges it."""
    reply = graph.reads.request("GET", f"{APPROVALS}/{code}", deadline=deadline)
    if reply.status >= 500:
        raise fault(reply)
    status = as_text(reply.body.get("status"))
    if status in _UNAPPROVED:
        meaning = "No second administrator approved it in Intune."
        return answered(failed(request, DOMAIN, status, meaning))
    # A completed request has been carried out already, by someone else.
    return {"needsApproval": _AWAITS_APPROVAL, "completed": UNKNOWN}.get(status)


def _judge(reply: Reply, request: CommandRequest) -> SendResult:
    words = complaint(reply)
    if reply.status in (400, 403, 409, 412):
        named = _CODE_IN_TEXT.search(f"{_CODE}: {reply.header(_CODE)} {words}")
        code = named[1] if named else None
        if code or _WANTS_APPROVAL.search(words):
            return replace(_AWAITS_APPROVAL, reference=code)
        if request.operation.wipes and _OVER_CAP.search(words):
            return _AWAITS_ROOM
    if reply.status in (400, 409, 412) and (error := reply.error):
        meaning = "Intune refused it. Check that this device and its enrolment take the command."
        return answered(failed(request, DOMAIN, error.get("code"), meaning))
    return NOT_ENROLLED if reply.is_gone else reply.outcome()
