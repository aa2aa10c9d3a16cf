"""What Fleet knows of one command."""

from bulkjobs.adapters.apple.plists import read_plist
from bulkjobs.adapters.apple.results import ANSWERS, read_receipt
from bulkjobs.adapters.mdm_http.documents import as_bytes, as_documents, as_text, as_time
from bulkjobs.adapters.mdm_http.replies import Reply
from bulkjobs.domain.refusals import Refusal
from bulkjobs.domain.remote.messages import Answer, Held, Receipt


def read_results(reply: Reply, command_id: str, udid: str) -> Receipt | Held | None:
    # A 404 may come from a replica that lags, and a 200 that is not JSON from a sign-in page.
    if reply.status != 200 or reply.document is None:
        return None
    # Of an unanswered command, older versions list nothing and newer ones say "Pending".
    if reply.body in ({}, {"results": []}, {"results": None}):
        return Held(udid, command_id)
    for row in as_documents(reply.body.get("results")):
        if (row.get("host_uuid"), row.get("command_uuid")) != (udid, command_id):
            continue
        if (answer := ANSWERS.get(as_text(row.get("status")))) is None:
            return Held(udid, command_id)
        try:
            result = read_plist(as_bytes(row.get("result")), "result")
        except Refusal:
            if answer is Answer.ACKNOWLEDGED:  # which may hide a failure that we cannot read
                return Held(udid, command_id)
            result = {}
        return read_receipt(udid, command_id, answer, result, as_time(row.get("updated_at")))
    return None
