"""The console's words for operations, audited actions and the state of a job."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from bulkjobs.application.inventory.views import ImportReport
from bulkjobs.application.jobs.views import JobView
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.inventory.rows import Platform
from bulkjobs.domain.jobs.job import Hold, JobStatus
from bulkjobs.domain.operations.write_back import WriteBack
from bulkjobs.domain.text import counted
from bulkjobs.entrypoints.phrases import caveat

_NAMES = {
    "device.undoLocation": "Undo a location update",
    "device.undoAssetTag": "Undo an asset tag update",
    "device.undo": "Undo",
    "device.undoImport": "Undo an import",
    "inventory.undoImport": "Undo an import",
    "inventory.import": "Import",
    "inventory.stocktake": "Stocktake",
    "device.keep": "Keep our value",
    "device.releaseField": "Release to sync",
    "device.releaseLocation": "Release location to sync",
    "device.moveOrgUnit": "Move to an organisational unit",
    "device.setName": "Rename",
    "device.enableLostMode": "Enable Lost Mode",
    "device.disableLostMode": "Disable Lost Mode",
    "device.ranOutOfOrder": "Ran out of order",
    "device.revealPin": "Reveal PIN",
    "user.signIn": "Sign in",
    "user.setMail": "Turn mail on or off",
    "tenant.set": "Change settings",
    "user.link": "Make sign-in link",
}
HOLDS = {
    Hold.PAUSED: "Paused",
    Hold.SCHEDULED: "Scheduled",
    Hold.APPROVAL: "Awaiting approval",
    Hold.WAVE: "Between waves",
}
_IMPORT_COUNTS = {  # each one's label and tone
    "added": ("Added", "good"),
    "removed": ("Removed", "bad"),
    "changed": ("Changed", "busy"),
    "moved": ("Moved", "warn"),
    "held_moves": ("Moves held", "warn"),
    "kept": ("Manual kept", "all"),
    "disagreed": ("Led by another", "all"),
    "stale": ("Out of date", "warn"),
    "unchanged": ("Unchanged", "all"),
    "skipped": ("Skipped", "bad"),
    "left": ("Left alone", "warn"),
}
_NEEDS_A_PERSON = (Hold.PAUSED, Hold.APPROVAL)


class Headline(NamedTuple):
    tone: str
    label: str


def as_sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def name_of(action: str) -> str:
    """'Set location' for device.setLocation, and 'Submit job' for job.submit."""
    if action in _NAMES:
        return _NAMES[action]
    subject, _, verb = action.rpartition(".")
    words = re.sub("(?=[A-Z])", " ", verb), "" if subject == "device" else subject
    return " ".join(words).strip().capitalize()


def title_of(operation: str, given: Mapping[str, Any]) -> str:
    match operation, given:
        case "device.setLocation", {"location": location}:
            return f"Set location to “{location}”"
        case "device.setLocation", {"clear": True}:
            return "Clear location"
        case "device.setLocation", _:
            return "Set a location per device"
        case "device.setFields", {"values": values}:
            return as_sentence(", ".join(_setting(name, value) for name, value in values.items()))
        case "device.setFields", _:
            return f"Set {_labels(given.get('fields') or ['fields'])} per device"
        case "device.releaseField", {"field": name}:
            return f"Release {_labels([name])} to sync"
        case "device.undo", {"fields": names}:
            return f"Undo a change of {_labels(names)}"
        case "device.query", _:
            return f"Query {given.get('about', 'information')}"
        case _, {"profile": name} | {"app": name}:
            return f"{name_of(operation)} “{name}”"
    return name_of(operation)


def platform_name(platform: Platform) -> str:
    if platform == Platform.CHROMEOS:
        return "ChromeOS"
    return f"{platform[:-2]}OS" if platform.endswith("os") else platform.capitalize()


def job_title(job: JobView) -> str:
    title = title_of(job.operation, job.input)
    return f"{title} to {job.via}" if job.operation == WriteBack.name else title


def _setting(name: str, value: str | None) -> str:
    if not value:
        return f"clear {_labels([name])}"
    return (
        f"assign to “{value}”" if name == "assigned_to" else f"set {_labels([name])} to “{value}”"
    )


def _labels(names: Iterable[str]) -> str:
    return ", ".join(name.replace("_", " ") for name in names)


def headline_of(job: JobView) -> Headline:
    """Only a job in which every device succeeded looks, or reads, as clean."""
    counts = job.counts
    if job.cancel and job.cancel.reason is Cause.REJECTED:
        return Headline("idle", f"Rejected by {job.cancel.by}")
    if job.hold:
        return Headline("warn" if job.hold in _NEEDS_A_PERSON else "busy", HOLDS[job.hold])
    if job.status is JobStatus.PENDING:
        return Headline("busy", "Queued")
    if job.status is JobStatus.RUNNING:
        return Headline("busy", "Waiting for devices" if not counts.pending else "Running")
    troubles = [
        *([counted(counts.failed, "failure")] if counts.failed else []),
        *([f"{counts.uncertain:,} uncertain"] if counts.uncertain else []),
    ]
    ending = job.status.capitalize()
    if troubles:
        return Headline("bad" if counts.failed else "warn", f"{ending} with {', '.join(troubles)}")
    if job.status is JobStatus.CANCELLED:
        return Headline("idle", ending)
    if reservation := caveat(job):
        return Headline("warn", f"{ending} {reservation}")
    if counts.cancelled:
        return Headline("warn", f"{ending} with {counts.cancelled:,} not changed")
    return Headline("warn", f"{ending} out of order") if job.warnings else Headline("good", ending)


def counts_of(report: ImportReport) -> dict[str, int]:
    found = {name: getattr(report, name, 0) for name in _IMPORT_COUNTS}
    return {name: each if isinstance(each, int) else len(each) for name, each in found.items()}


def import_tiles(counts: Mapping[str, int]) -> list[tuple[str, int, str]]:
    return [
        (label, counts.get(name, 0), tone)
        for name, (label, tone) in _IMPORT_COUNTS.items()
        if counts.get(name) or name == "changed"
    ]
