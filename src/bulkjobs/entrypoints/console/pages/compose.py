"""The form that takes a list, and its answers to each scan."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import TypeAdapter
from starlette.responses import JSONResponse, Response

from bulkjobs.application.remote.connector_states import ConnectorState
from bulkjobs.application.remote.profiles_and_apps import Sendable
from bulkjobs.domain.inventory.fields import FIELDS, JOB_FIELDS
from bulkjobs.domain.operations.commands import DEPROVISION_REASONS, QUERIES
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.entrypoints.console.draft import Draft
from bulkjobs.entrypoints.console.form_values import carried
from bulkjobs.entrypoints.console.gate import Pages
from bulkjobs.entrypoints.console.rendering import labelled, menu
from bulkjobs.entrypoints.console.tasks import Choice
from bulkjobs.entrypoints.console.visit import Visit
from bulkjobs.entrypoints.http.limits import MAX_BODY_BYTES

pages = Pages()

MOST_ANSWERED = 5_000  # of a longer list, only the last lines are looked up after each scan
_LAST_LINES = 20
_EXPECTED = TypeAdapter(tuple[dict[str, str], list[str]])
_LINKED = ("draft", "choice", "location", "campus", "field")


@pages.get("/new/{task}")
def begin(visit: Visit, task: str) -> Response:
    """Empty, until the tab puts back the draft that the address names."""
    draft = Draft.of(visit, task, {name: visit.text(name) for name in _LINKED})
    return show_form(visit, draft, is_blank=True)


@pages.post("/new/{task}/answers")
def answer_scans(visit: Visit, task: str) -> Response:
    draft = Draft.of(visit, task, visit.given)
    try:
        return visit.show("answers", **_answers(visit, draft))
    except Refusal as refusal:
        return visit.show("answers", refusal)


def _answers(visit: Visit, draft: Draft) -> dict[str, Any]:
    entries = [entry._replace(value=None) for entry in draft.box.so_far()]
    if len(entries) > MOST_ANSWERED:
        return {"scans": visit.me.identify(entries[-_LAST_LINES:], by=draft.by), "of": len(entries)}
    answers: dict[str, Any] = {"scans": visit.me.identify(entries, by=draft.by)}
    if draft.task.key == "stocktake" and draft.is_complete:
        given = draft.given()
        # The last answer says what the room holds, so only a new room reads the inventory.
        room, expected = carried(_EXPECTED, visit.text("expected") or "[{}, []]")
        answers["room"] = given
        answers["stocktake"] = visit.me.stocktake(
            serials=entries,
            by=draft.by,
            dry_run=True,
            expected=expected if room == given else None,
            **given,
        )
    return answers


@pages.get("/locations")
def suggest_locations(visit: Visit) -> Response:
    return JSONResponse(visit.me.locations(visit.text("containing"), limit=50))


def show_form(
    visit: Visit, draft: Draft, refusal: Refusal | None = None, **values: Any
) -> Response:
    if refusal and is_outage(refusal):
        return visit.hold(refusal)
    sendable = visit.me.sendable() if draft.task.key == "command" else None
    sends = any(choice.command for choice in draft.task.choices)
    connectors = visit.me.connector_states() if sends else []
    visit.address = draft.address
    return visit.show(
        "compose",
        refusal,
        draft=draft,
        choices=[each for each in draft.task.choices if _is_of_use(each, sendable, connectors)],
        sendable=sendable,
        connectors=[each for each in connectors if sendable or each.writes],
        menus=_menus(visit, draft, sendable),
        most_bytes=MAX_BODY_BYTES,
        **values,
    )


def _is_of_use(
    choice: Choice, sendable: Sendable | None, connectors: Sequence[ConnectorState]
) -> bool:
    """With no connector yet, the commands are shown for what they could do."""
    if choice.command and choice.command.writes_fields:
        return any(each.writes for each in connectors)
    return not (sendable and sendable.commands) or choice.key in sendable.commands


def _menus(
    visit: Visit, draft: Draft, sendable: Sendable | None
) -> Mapping[str, Mapping[str, str]]:
    """For each input that is a choice, the label of each value."""
    if sendable:
        return {
            "about": {name: name for name in QUERIES},
            "reason": labelled(DEPROVISION_REASONS),
            "profile": {profile.name: profile.name for profile in sendable.profiles},
            "app": {app.name: app.name for app in sendable.apps},
        }
    if draft.task.key == "fields":
        names = [name for name in FIELDS if name in (*JOB_FIELDS, draft.typed["field"])]
        return {"field": {name: FIELDS[name].label.capitalize() for name in names}}
    if blank := {"care": "Choose one", "stocktake": "Any"}.get(draft.task.key):
        return {"campus": menu(visit.me.campuses(), blank)}
    return {}


def is_outage(refusal: Refusal) -> bool:
    return refusal.code is Code.UNAVAILABLE
