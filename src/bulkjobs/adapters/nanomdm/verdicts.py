"""What NanoMDM's reply to an enqueue proves."""

from bulkjobs.adapters.mdm_http.documents import as_document, as_text
from bulkjobs.adapters.mdm_http.replies import NOT_ENROLLED, QUEUED, REFUSED, UNKNOWN, Reply
from bulkjobs.domain.remote.messages import Order, Sent

# Every storage failure is a 500, told apart only by the words of the back end.
_COMMAND_ERRORS = {
    "decoding command": REFUSED,
    "foreign key constraint": NOT_ENROLLED,  # MySQL and PostgreSQL; all is rolled back
    "duplicate entry": QUEUED,  # MySQL has this id from an earlier request
    "duplicate key": QUEUED,  # PostgreSQL does
    "command already exists": QUEUED,  # a key-value store does
}


def judge(reply: Reply, order: Order) -> Sent:
    if reply.status not in (200, 207, 500):
        return reply.verdict()
    device = as_document(as_document(reply.body.get("status")).get(order.udid))
    if error := reply.body.get("command_error") or device.get("command_error"):
        words = as_text(error).lower()
        return next((sent for sign, sent in _COMMAND_ERRORS.items() if sign in words), UNKNOWN)
    # A sign-in page in front of the server answers 200 too.
    if reply.body.get("command_uuid") != order.command_id:
        return UNKNOWN
    # NanoMDM pushes only what it has stored. It would here if a proxy dropped `nopush`.
    only_push_failed = reply.body.get("push_error") or device.get("push_error")
    return QUEUED if reply.status == 200 or only_push_failed else UNKNOWN
