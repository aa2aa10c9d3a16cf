"""Devices, their histories, and the evidence of their retirement."""

import shlex

from bulkjobs.application.inventory.keep_values import Kept
from bulkjobs.application.inventory.views import (
    DeviceDetail,
    DeviceView,
    HistoryItem,
    WaitingView,
)
from bulkjobs.application.paging import Selected
from bulkjobs.domain.inventory.fields import FIELDS, FieldName
from bulkjobs.domain.remote.retirement import Evidence
from bulkjobs.domain.text import counted
from bulkjobs.entrypoints.cli.output import Columns, Output
from bulkjobs.entrypoints.cli.screen import BOLD, YELLOW, Styled, text_of
from bulkjobs.entrypoints.cli.show.jobs import short
from bulkjobs.entrypoints.cli.show.words import change, command_name, label, state, style_of
from bulkjobs.entrypoints.files.reports import Disputed
from bulkjobs.entrypoints.phrases import FINAL_CHECKS, why_waiting


def _owned(device: DeviceView, name: FieldName) -> object:
    value, owner = getattr(device, name), device.owner(name)
    if owner == "sync" or not (value or owner == "manual"):
        return value
    return f"{value or '(none)'} ({owner if owner == 'manual' else f'from {owner}'})"


def _event(item: HistoryItem) -> str:
    changed = f"{item.field}: {change(item.before, item.after)}" if item.field else None
    detail = {name: value for name, value in (item.detail or {}).items() if value is not None}
    return "; ".join(filter(None, (changed, text_of(detail))))


DEVICES: Columns[DeviceView] = {
    "Serial": lambda device: device.serial,
    "Name": lambda device: device.name,
    "Campus": lambda device: device.campus,
    "Location": lambda device: device.location,
    "Owner": lambda device: device.location_owner,
    "Asset tag": lambda device: device.asset_tag,
    "Assigned to": lambda device: device.assigned_to,
    "Status": lambda device: device.status,
    "Retired": lambda device: device.retired_at,
}
DISAGREEMENTS: Columns[Disputed] = {
    "Serial": lambda each: each.serial,
    "Campus": lambda each: each.campus,
    "Field": lambda each: label(each.field),
    "Value": lambda each: each.ours or "(none)",
    "Owner": lambda each: each.owner,
    "Source": lambda each: each.source or "(a sheet)",
    "Says": lambda each: each.theirs,
}
RETIREMENTS: Columns[Evidence] = {
    "Serial": lambda each: each.serial,
    "Retired": lambda each: each.retired_at,
    "Final check": lambda each: Styled(FINAL_CHECKS[each.check], YELLOW if each.objection else ""),
    "Last erase": lambda each: each.last_erase_at,
    "Note": lambda each: each.note,
}
HISTORY: Columns[HistoryItem] = {
    "When": lambda item: item.at,
    "Who": lambda item: item.actor,
    "Action": lambda item: item.action,
    "Job": lambda item: short(item.job_id),
    "Import": lambda item: short(item.import_id),
    "Source": lambda item: item.source,
    "What": _event,
}
_WAITING: Columns[WaitingView] = {
    "Job": lambda each: short(each.job_id),
    "Open": lambda each: command_name(each.operation),
    "By": lambda each: each.creator,
    "Since": lambda each: each.created_at,
    "Status": lambda each: state(each.status),
    "Why": why_waiting,
}


def show_device(out: Output, device: DeviceDetail) -> None:
    out.screen.line(Styled(device.serial, BOLD), device.name)
    out.screen.facts(
        {
            **{
                spec.label.capitalize(): _owned(device, name)
                for name, spec in FIELDS.items()
                if name is not FieldName.NAME
            },
            "Sources": list(device.sources),
            "Last seen": device.last_seen,
            "Last verified": device.verified_at,
            "Retired": device.retired_at,
            "Warning": Styled(" ".join(device.warnings), YELLOW),
        }
    )
    if device.disagreements:
        out.screen.line()
        rows = ((d.source or "(a sheet)", label(d.field), d.theirs) for d in device.disagreements)
        out.screen.table(("Source", "Disagrees on", "And says"), rows, "  ")
    if device.waiting:
        out.screen.line()
        out.table(device.waiting, _WAITING, "  ")
    if job := next((short(each.job_id) for each in device.waiting if each.resolvable), None):
        resolve = f"devices resolve {shlex.quote(device.serial)} --job {job} --ran --note TEXT"
        out.suggest({"Once you know that it ran (or else --did-not-run)": resolve})


def show_evidence(out: Output, retired: Selected[Evidence]) -> None:
    for each in retired:
        command = each.last_transition and command_name(each.last_transition)
        ran = command and f"{command}, acknowledged {text_of(each.last_transition_at)}"
        erase = each.last_erase and f"{each.last_erase} {text_of(each.last_erase_at)}"
        when = "would be retired" if retired.dry_run else f"retired {text_of(each.retired_at)}"
        out.screen.line(Styled(each.serial, BOLD), when)
        out.screen.facts(
            {
                "Final check": RETIREMENTS["Final check"](each),
                "Note": each.note,
                "Last erase": Styled(erase, style_of(each.last_erase)),
                "Last state transition": ran or "none was acknowledged",
                "Last query": each.last_query or "none on record",
                "Last heartbeat": each.last_seen or "none is known",
            }
        )


def show_kept(out: Output, done: Selected[Kept]) -> None:
    rows = [
        (each.serial, d.ours or "(none)", d.source or "(a sheet)", d.theirs)
        for each in done
        for d in each.disagreements
    ]
    if out.screen.table(("Serial", "Value", "Source", "Says"), rows):
        out.screen.line()
    kept = sum(bool(each.disagreements) for each in done)
    said = f"{'Would keep' if done.dry_run else 'Kept'} our value on {counted(kept, 'device')}."
    rest = len(done.items) - kept
    out.screen.say(f"{said} {rest:,} had no such disagreement." if rest else said)
