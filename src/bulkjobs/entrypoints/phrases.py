"""What the command line and the console say alike."""

from typing import TYPE_CHECKING

from bulkjobs.application.jobs.views import JobView, ResolvedView
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.jobs.answers import Answer
from bulkjobs.domain.jobs.job import Cancel
from bulkjobs.domain.jobs.targets import PENDING
from bulkjobs.domain.remote.pins import PinState
from bulkjobs.domain.remote.retirement import FinalCheck
from bulkjobs.domain.text import counted

if TYPE_CHECKING:
    from bulkjobs.application.inventory.views import WaitingView

UNREADABLE_PIN = (
    "An unreadable PIN is damaged, or was stored with another secret key. "
    "The MDM server may still have the command, with its PIN."
)
PIN_STATES = {
    PinState.ACKNOWLEDGED: "The device took this PIN",
    PinState.UNKNOWN: "No answer: the device may have this PIN",
    PinState.FAILED: "Not set: the device refused the command",
    PinState.NEVER_SENT: "Not set: it was never sent",
}
FINAL_CHECKS = {
    FinalCheck.ERASED: "It acknowledged an erase",
    FinalCheck.QUERIED: "It answered a query in the last 30 days",
    FinalCheck.NOT_POSSIBLE: "None: no connector can query it",
    FinalCheck.UNCHECKED: "None: it was retired unchecked",
}


def successes(job: JobView) -> int:
    """A hidden device counts only when every device succeeded."""
    return job.counts.submitted if job.all_succeeded else job.counts.succeeded


def success_percentage(job: JobView) -> float:
    """Rounded down to a tenth, so that 100 means every device."""
    return successes(job) * 1000 // job.counts.submitted / 10


def caveat(job: JobView) -> str | None:
    """Why a completed job is no clean success, where its visible devices do not show it."""
    if job.counts.hidden and not job.all_succeeded:
        return f"with {job.counts.hidden:,} out of sight"
    if job.cancel and not job.cancel.stopped:
        return "despite the cancel"
    if job.partly_superseded:
        return f"with {job.partly_superseded:,} only partly changed"
    return None


def who_cancelled(cancel: Cancel) -> str:
    if cancel.reason is Cause.APPROVAL_LAPSED:
        return "The request for approval lapsed"
    if cancel.reason is Cause.REJECTED:
        return f"{cancel.by} rejected it"
    return f"{cancel.by} cancelled it" if cancel.stopped else f"{cancel.by} asked to cancel it"


def what_it_stopped(cancel: Cancel, hidden: int) -> str:
    if cancel.stopped:
        stopped = f"That stopped {counted(cancel.stopped, 'device')}."
    else:
        stopped = "That stopped no device in sight." if hidden else "It was too late to stop any."
    if not cancel.not_recalled:
        return stopped
    return f"{stopped} {counted(cancel.not_recalled, 'command')} could not be recalled."


def who_resolved(resolved: ResolvedView) -> str:
    outcome = "ran" if resolved.ran else "did not run"
    return f"{resolved.by or 'A person'} confirmed that it {outcome}"


def why_waiting(waiting: "WaitingView") -> str:
    if waiting.hold:
        return f"Its job is on hold ({waiting.hold})."
    if waiting.reason:
        return waiting.reason
    if waiting.receipt is Answer.NOT_NOW:
        return "The device said “not now”, and still holds the command."
    return "Its turn has not come." if waiting.status is PENDING else "Sent, with no answer yet."
