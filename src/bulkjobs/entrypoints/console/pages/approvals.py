"""Approving or rejecting other people's jobs."""

from starlette.responses import Response

from bulkjobs.domain.refusals import Refusal, invalid
from bulkjobs.entrypoints.console.gate import Pages
from bulkjobs.entrypoints.console.visit import Visit

pages = Pages()


@pages.get("/approvals")
def approvals(visit: Visit, refusal: Refusal | None = None) -> Response:
    me = visit.me
    requests, decided, threshold = me.approvals(), me.decisions(), me.approval_threshold()
    return visit.show(
        "approvals", refusal, requests=requests.items, decided=decided.items, threshold=threshold
    )


@pages.post("/approvals/{job_id}")
def decide(visit: Visit, job_id: str) -> Response:
    if (decision := visit.text("decision")) not in ("approve", "reject"):
        return approvals(visit, invalid("Choose whether to approve the job or reject it."))
    approved = decision == "approve"
    try:
        (visit.me.approve if approved else visit.me.reject)(job_id)
    except Refusal as refusal:
        return approvals(visit, refusal)
    news = "Approved. The job goes ahead." if approved else "Rejected. Nothing was sent."
    return visit.report(news, "/approvals")
