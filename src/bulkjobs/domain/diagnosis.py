"""Why a job has stalled, most basic cause first, each with the next step."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from bulkjobs.domain.causes import Cause
from bulkjobs.domain.census import Column, Group, by_column
from bulkjobs.domain.jobs import APPROVAL_LAPSES, Hold, Job, Pause
from bulkjobs.domain.remote.catalogue import Connector
from bulkjobs.domain.remote.enrolments import certificate_has_expired, certificate_notice
from bulkjobs.domain.targets import FAILED, PENDING

_OVERDUE = timedelta(minutes=1)
_SERVER_TROUBLE = {
    Cause.SERVER_UNREACHABLE: "Check the MDM server (`connectors test`), then retry.",
    Cause.KEY_REFUSED: "Set the connector's key where the worker runs, then retry.",
    Cause.LICENCE_MISSING: "The MDM server needs a paid licence for this command.",
    Cause.SERVER_REFUSED: "See the MDM server's log for why it refused, then retry.",
    Cause.SERVER_BUSY: "The MDM server asked for a pause. Sending goes on by itself.",
}
_WAITING = {
    Column.OFFLINE: "Switch these devices on and connect them. The command waits for them.",
    Column.NOT_NOW: "Unlock or wake these devices. They hold the command and will run it then.",
    Column.SILENT: "These were seen lately but have not answered. Retry wakes them again.",
    Column.UNCERTAIN: "Check each device, then record what happened (`devices resolve`).",
}
_FAILED = {
    Cause.FORMAT_ERROR: "Mend the profile or command and start a new job for these devices.",
    Cause.WRONG_DEVICE: "Check the serial against the enrolment before you retry.",
}


@dataclass(frozen=True, slots=True)
class Finding:
    code: str
    count: int
    advice: str


def explain_hold(job: Job) -> str | None:
    """Why the job waits, and what will release it."""
    match job.course.hold:
        case Hold.APPROVAL:
            lapses = _in_words(job.created_at + APPROVAL_LAPSES)
            return f"A second person with job.approve must approve it by {lapses}."
        case Hold.PAUSED if job.course.pause is Pause.FAILURES:
            share = f"{job.guardrails.stop_at:g}%"
            return f"It paused itself: more than {share} failed. Resume it to go on, or cancel it."
        case Hold.PAUSED:
            return "It was paused. Resume it to go on."
        case Hold.SCHEDULED:
            return f"It starts at {_in_words(job.intent.at)}."
        case Hold.WAVE:
            return "The next wave starts when this one has finished, or when you resume the job."
    return None


def hold_ends(job: Job) -> datetime | None:
    """The start time, or when the request for approval lapses."""
    ends = {Hold.SCHEDULED: job.intent.at, Hold.APPROVAL: job.created_at + APPROVAL_LAPSES}
    return ends.get(job.course.hold) if job.course.hold else None


def _in_words(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M %Z}"


def diagnose(
    job: Job, groups: Sequence[Group], connectors: Iterable[Connector], now: datetime
) -> list[Finding]:
    return [finding for finding in _findings(job, groups, connectors, now) if finding.count]


def _findings(
    job: Job, groups: Sequence[Group], connectors: Iterable[Connector], now: datetime
) -> Iterator[Finding]:
    columns = by_column(groups)
    total = sum(group.many for group in groups)
    pending = sum(group.many for group in groups if group.status is PENDING)
    causes: Counter[Cause] = Counter()
    for group in groups:
        if group.cause and (group.status is FAILED or group.cause in _SERVER_TROUBLE):
            causes[group.cause] += group.many
    unanswered = columns[Column.SILENT] + columns[Column.OFFLINE]
    expiring = []

    for connector in connectors:
        if notice := certificate_notice(connector, now):
            if certificate_has_expired(connector, now):
                yield Finding(
                    "push_certificate_expired", total - columns[Column.ACKNOWLEDGED], notice
                )
            else:
                expiring.append(Finding("push_certificate_expiring", total, notice))
    for cause, advice in _SERVER_TROUBLE.items():
        yield Finding(cause, causes.pop(cause, 0), advice)
    if not any(group.receipt for group in groups):
        advice = "No receipt has come. Check that the MDM server's webhook reaches us (`serve`)."
        yield Finding("no_receipts", unanswered, advice)
    for waiting, advice in _WAITING.items():
        yield Finding(waiting, columns[waiting], advice)
    for cause, count in causes.most_common():
        advice = _FAILED.get(cause, "Mend that, then retry.")
        yield Finding(cause, count, f"{cause.sentence} {advice}")
    if reason := explain_hold(job):
        yield Finding("on_hold", pending, reason)
    if job.course.wake_at and job.course.wake_at < now - _OVERDUE:
        yield Finding(
            "not_running", pending, "Work is due. Check that a worker runs (`worker` or `serve`)."
        )
    yield from expiring
