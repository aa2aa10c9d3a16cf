"""A draft's preview, its corrections, and the confirmation."""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import TypeAdapter
from starlette.responses import Response

from bulkjobs.application.jobs.views import Preview, PreviewItem
from bulkjobs.domain.inventory.serials import Entry, normalise
from bulkjobs.domain.jobs.device_list import By, check_count
from bulkjobs.domain.refusals import Refusal
from bulkjobs.domain.text import counted
from bulkjobs.entrypoints.console import direct_changes
from bulkjobs.entrypoints.console.draft import Draft
from bulkjobs.entrypoints.console.form_values import carried, whole_number
from bulkjobs.entrypoints.console.gate import Pages
from bulkjobs.entrypoints.console.pages.compose import is_outage, show_form
from bulkjobs.entrypoints.console.rendering import device_path
from bulkjobs.entrypoints.console.visit import Visit
from bulkjobs.entrypoints.files.lists import EVERY_FIELD

pages = Pages()

_Value = str | dict[str, str | None] | None
_PREVIEWED = TypeAdapter(list[tuple[str, _Value]])
_FIXES = TypeAdapter(list[tuple[str, str | None]])


class Obstacle(NamedTuple):
    """A line of the list that cannot be used."""

    listed: str
    line: int
    reason: str
    suggestions: Sequence[str]


@pages.post("/new/{task}")
def advance(visit: Visit, task: str) -> Response:
    """Whatever is refused, the page that says so still holds the list."""
    draft = Draft.of(visit, task, visit.given)
    draft.typed["choice"] = visit.text("use") or draft.typed["choice"]
    try:
        if visit.text("step") == "confirm":
            return _confirm(visit, draft)
        draft.take_file(visit)
        if visit.text("step") == "edit":
            return show_form(visit, draft)
        if fix := visit.text("fix"):
            draft.box.fix(dict(carried(_FIXES, fix)))
        if not draft.is_complete and (rows := draft.unused_rows()):
            return show_form(visit, draft, unused_rows=rows)
        return show_preview(visit, draft)
    except Refusal as refusal:
        return show_form(visit, draft, refusal)


def _confirm(visit: Visit, draft: Draft) -> Response:
    """Act on the devices that were previewed, even if a tag has moved to another device since."""
    entries = [Entry(*pair) for pair in carried(_PREVIEWED, visit.text("previewed"))]
    try:
        expected = whole_number(visit.text("expect"), "number of devices")
        if not draft.choice.kind:
            check_count(len(entries), expected, required=True)
            return _change_at_once(visit, draft, entries)
        options = draft.options()
        options["by"], options["expect"] = By.SERIAL, expected
        operation = draft.operation(visit.site.app)
        job = visit.me.submit(operation, entries, key=visit.text("submission"), **options)
    except Refusal as refusal:
        # After an outage the job may have been made. Only the same form, with its key, can tell.
        return visit.hold(refusal) if is_outage(refusal) else show_preview(visit, draft, refusal)
    return visit.go_to(f"/jobs/{job.id}", made=draft.id)


def _change_at_once(visit: Visit, draft: Draft, entries: Sequence[Entry]) -> Response:
    change, given = direct_changes.CHANGES[draft.choice.key], draft.given()
    confirm = {"confirm": visit.text("confirm")} if change.is_held_to_preview else {}
    done = change.use_case(visit.me, entries, **given, **confirm).items
    path = device_path(done[0].serial) if len(done) == 1 else change.lands_on
    devices = counted(len(list(filter(change.was_changed, done))), "device")
    said = change.done.format(devices=devices, **given)
    return visit.report(said, path, made=draft.id)


def show_preview(visit: Visit, draft: Draft, refusal: Refusal | None = None) -> Response:
    preview, obstacles = _sift(visit, draft)
    is_job, visit.address = bool(draft.choice.kind), draft.address
    return visit.show(
        "preview",
        refusal,
        draft=draft,
        operation=draft.operation(visit.site.app) if is_job else None,
        options=draft.options() if is_job else None,
        change=None if is_job else direct_changes.CHANGES[draft.choice.key],
        unused_rows=draft.unused_rows(),
        preview=preview,
        previewed=[
            (item.serial, _value(draft, item)) for item in (preview.items if preview else ())
        ],
        obstacles=sorted(obstacles, key=lambda obstacle: obstacle.line),
        sure=[(each.listed, *each.suggestions) for each in obstacles if len(each.suggestions) == 1],
        drops=[(each.listed, None) for each in obstacles],
        key=secrets.token_hex(16),
    )


def _value(draft: Draft, item: PreviewItem) -> _Value:
    if draft.choice.per_row == EVERY_FIELD:
        return {name: change.after for name, change in item.changes.items()}
    return item.after if draft.choice.per_row else None


def _sift(visit: Visit, draft: Draft) -> tuple[Preview | None, list[Obstacle]]:
    """Set aside each line that is refused, until the rest can be previewed or none is left."""
    entries = draft.entries()
    obstacles: list[Obstacle] = []
    while entries or not obstacles:
        try:
            return _preview(visit, draft, entries), obstacles
        except Refusal as refusal:
            if not (found := _obstacles_in(visit, draft, refusal, entries)):
                raise
        obstacles += found
        refused = {obstacle.listed for obstacle in found}
        entries = [entry for entry in entries if normalise(entry.serial) not in refused]
    return None, obstacles


def _preview(visit: Visit, draft: Draft, entries: Sequence[Entry]) -> Preview:
    if not draft.choice.kind:
        return direct_changes.preview(visit.me, draft, entries)
    return visit.me.preview(draft.operation(visit.site.app), entries, **draft.options())


def _obstacles_in(
    visit: Visit, draft: Draft, refusal: Refusal, entries: Sequence[Entry]
) -> list[Obstacle]:
    problems = refusal.details.get("problems", ())
    listed_on = {entry.line or 0: normalise(entry.serial) for entry in entries}
    line_of = {} if all(each["line"] for each in problems) else _lines(visit, draft, listed_on)
    by_line = {each["line"] or line_of.get(each["serial"], 0): each for each in reversed(problems)}
    return [
        Obstacle(listed_on[line], line, reason, by_line[line]["suggestions"])
        for line, reason in draft.box.explain(by_line).items()
        if line in listed_on
    ]


def _lines(visit: Visit, draft: Draft, listed_on: dict[int, str]) -> dict[str, int]:
    """By serial, the first line that names each device, perhaps by its tag."""
    scans = visit.me.identify(listed_on.values(), by=draft.by)
    serial_of = {each.text: each.device.serial for each in scans if each.device}
    return {serial_of.get(text, text): line for line, text in reversed(listed_on.items())}
