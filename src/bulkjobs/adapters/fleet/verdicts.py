"""What Fleet's reply to a command proves."""

from bulkjobs.adapters.mdm_http.documents import as_documents, as_text
from bulkjobs.adapters.mdm_http.replies import NOT_ENROLLED, QUEUED, Reply
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.remote.messages import Order, Sent, Verdict


def judge(reply: Reply, order: Order) -> Sent:
    """A 408 or 422 stays unknown, like a 500: Fleet can give them after it has stored."""
    complaint = _complaint(reply)
    match reply.status:
        case 200 if reply.body.get("command_uuid") == order.command_id:
            return QUEUED
        case 409 if "duplicate entry" in complaint:  # it has this id from an earlier request
            return QUEUED
        case 502 if "push" in complaint:  # it pushes only what it has stored
            return QUEUED
        case 402:
            return Sent(Verdict.REFUSED, Cause.LICENCE_MISSING)
        case 400 if "not enrolled" in complaint:
            return NOT_ENROLLED
        case 404 if "no hosts" in complaint:
            return NOT_ENROLLED
        case 412:
            return NOT_ENROLLED
    return reply.verdict()


def _complaint(reply: Reply) -> str:
    """Fleet's own words. Empty for a reply in another form, such as a proxy's."""
    if not (errors := as_documents(reply.body.get("errors"))):
        return ""
    words = [reply.body.get("message"), *(error.get("reason") for error in errors)]
    return " ".join(map(as_text, words)).lower()
