"""A device's answer to a command."""

from datetime import datetime

from bulkjobs.adapters.apple.plists import Plist, dictionaries
from bulkjobs.adapters.apple.queries import kept_values
from bulkjobs.domain.remote.messages import Answer, Receipt

ANSWERS = {
    "Acknowledged": Answer.ACKNOWLEDGED,
    "Error": Answer.ERROR,
    "CommandFormatError": Answer.FORMAT_ERROR,
    "NotNow": Answer.NOT_NOW,
}

# An app that waits for a redemption code waits for ever, since we send none.
_DEAD_APP_STATES = (
    "Failed", "UserRejected", "UpdateRejected", "ManagementRejected", "NeedsRedemption",
)  # fmt: skip
_HARMLESS_REJECTIONS = (None, "AppAlreadyInstalled", "AppAlreadyQueued")


def read_receipt(
    udid: str, command_id: str, outer: Answer, result: Plist, at: datetime | None
) -> Receipt:
    """The receipt for a result whose own `Status` is `outer`."""
    answer = _inner_answer(result) if outer is Answer.ACKNOWLEDGED else outer
    values = kept_values(result) if answer is Answer.ACKNOWLEDGED else None
    return Receipt(udid, command_id, answer, at, values)


def _inner_answer(result: Plist) -> Answer:
    """Settings and app installations are acknowledged even when they fail."""
    statuses = [each.get("Status") for each in dictionaries(result.get("Settings"))]
    if "CommandFormatError" in statuses:
        return Answer.FORMAT_ERROR
    failed = (
        any(status not in (None, "Acknowledged") for status in statuses)
        or result.get("State") in _DEAD_APP_STATES
        or result.get("RejectionReason") not in _HARMLESS_REJECTIONS
    )
    return Answer.ERROR if failed else Answer.ACKNOWLEDGED
