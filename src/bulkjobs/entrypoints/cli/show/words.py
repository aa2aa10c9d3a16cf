"""Names, states and ages in the command line's own words."""

import re
from dataclasses import asdict
from datetime import UTC, datetime

from bulkjobs.application.views import Counts
from bulkjobs.domain.text import counted
from bulkjobs.entrypoints.cli.screen import DIM, GREEN, RED, YELLOW, Styled

_STYLES = {
    **dict.fromkeys(("succeeded", "acknowledged", "completed"), GREEN),
    **dict.fromkeys(("failed", "error", "format_error"), RED),
    **dict.fromkeys(("uncertain", "not_now", "silent", "offline"), YELLOW),
    "cancelled": DIM,
}
_AGES = {"day": 86_400, "hour": 3_600, "minute": 60}


def command_name(operation: str) -> str:
    """`device.setLocation` is `set-location`."""
    return re.sub("(?=[A-Z])", "-", operation.removeprefix("device.")).lower()


def state(name: str | None) -> Styled:
    return Styled(name and name.replace("_", " "), style_of(name))


def style_of(name: str | None) -> str:
    return _STYLES.get(name or "", "")


def tally(counts: Counts) -> str:
    by_status = asdict(counts)
    del by_status["total"]
    order = sorted(by_status, key=lambda status: status != "succeeded")
    return ", ".join(f"{by_status[s]:,} {s}" for s in order if by_status[s]) or "no devices"


def age(since: datetime) -> str:
    seconds = int((datetime.now(UTC) - since).total_seconds())
    ages = (counted(seconds // size, unit) for unit, size in _AGES.items() if seconds >= size)
    return next(ages, "under a minute")


def change(before: object, after: object) -> str:
    return f"{before or '(none)'} → {after or '(none)'}"
