"""From the devices that are ticked in a list to a new draft."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any

from starlette.responses import Response

from bulkjobs.application.paging import every
from bulkjobs.domain.access.tenants import MAX_JOB_SIZE
from bulkjobs.domain.inventory.serials import Entry
from bulkjobs.domain.refusals import Refusal, invalid
from bulkjobs.entrypoints.console.draft import Draft
from bulkjobs.entrypoints.console.gate import Pages
from bulkjobs.entrypoints.console.pages.compose import show_form
from bulkjobs.entrypoints.console.pages.confirming import show_preview
from bulkjobs.entrypoints.console.visit import Visit

pages = Pages()

_FILTERS = ("search", "campus", "location", "status", "field")


def device_filters(visit: Visit) -> dict[str, Any]:
    texts = {name: visit.text(name).strip() or None for name in _FILTERS}
    source = visit.text("source").strip().lower() or None  # as sources and connectors are named
    return {**texts, "source": source, "disagree": bool(visit.text("disagree"))}


@pages.post("/devices/select")
def select(visit: Visit) -> Response:
    """`others` are the ticks on other pages or, with `all`, the devices to leave out."""
    others, then = visit.text("others").splitlines(), visit.text("then")
    serials = list(dict.fromkeys([*others, *visit.texts("serial")]))
    if visit.text("all"):
        left_out = set(others)
        matching = every(partial(visit.me.devices, **device_filters(visit)))
        wanted = (device.serial for device in matching if device.serial not in left_out)
        serials = list(islice(wanted, MAX_JOB_SIZE + 1))
    if not serials and then in visit.tasks:
        return visit.go_to(f"/new/{then}")
    if not 0 < len(serials) <= MAX_JOB_SIZE:
        raise invalid(f"Select from 1 to {MAX_JOB_SIZE:,} devices first.")
    field, source, campus = map(visit.text, ("field", "source", "to_campus"))
    inputs = {"field": field, "source": source, "via": source, "campus": campus}
    return carry(visit, then, serials, inputs)


def carry(visit: Visit, then: str, serials: Sequence[str], inputs: Mapping[str, str]) -> Response:
    """`then` is a task, or a task and its choice. With nothing left to ask, it is previewed."""
    task, _, choice = then.partition("/")
    draft = Draft.of(visit, task, {**inputs, "choice": choice})
    draft.box.write(map(Entry, serials))
    if not (choice and draft.is_complete):
        return show_form(visit, draft)
    try:
        return show_preview(visit, draft)
    except Refusal as refusal:
        return show_form(visit, draft, refusal)
