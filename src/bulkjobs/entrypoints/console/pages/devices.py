"""The inventory, its disagreements and retirements, and one device with its history."""

from typing import Any

from starlette.responses import Response

from bulkjobs.application.inventory.views import DeviceCount
from bulkjobs.application.paging import Page
from bulkjobs.domain.inventory.fields import FIELDS, JOB_FIELDS
from bulkjobs.domain.inventory.serials import normalise
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.entrypoints.console.gate import Pages
from bulkjobs.entrypoints.console.pages.selecting import device_filters
from bulkjobs.entrypoints.console.rendering import device_path
from bulkjobs.entrypoints.console.visit import Visit, own_id
from bulkjobs.entrypoints.files.reports import (
    export_devices,
    export_disagreements,
    export_retirements,
)
from bulkjobs.entrypoints.http.service import FILES

pages = Pages()


@pages.get("/devices")
def devices(visit: Visit) -> Response:
    return _show_list(visit, "devices", {})


@pages.get("/disagreements")
def disagreements(visit: Visit) -> Response:
    source = device_filters(visit)["source"]
    connectors = [each for each in visit.me.connector_states() if source in (None, each.name)]
    written = {name for each in connectors for name in each.writes}
    return _show_list(visit, "disagreements", {"disagree": True}, written=written)


def _show_list(visit: Visit, template: str, fixed: dict[str, Any], **values: Any) -> Response:
    me, filters, ticks = visit.me, device_filters(visit) | fixed, own_id(visit.text("ticks"))
    found = me.devices(**filters, **visit.paging)
    visit.address = visit.address_with(ticks=ticks)
    is_retired_too = bool(filters["search"]) and not fixed and not found.items
    return visit.show(
        template,
        devices=found,
        matching=_count(visit, found, **filters),
        retired=me.devices(**filters, retired=True, limit=20).items if is_retired_too else [],
        filters=filters,
        ticks=ticks,
        campuses=me.campuses(),
        fields=FIELDS,
        **values,
    )


def _count(visit: Visit, shown: Page[Any], **filters: Any) -> DeviceCount:
    """Few matches cost the most to count, and one page has them all."""
    if shown.next_cursor or visit.text("cursor"):
        return visit.me.count_devices(**filters, quick=not visit.text("cursor"))
    return DeviceCount(len(shown.items), has_more=False)


@pages.get("/devices/export", threads=FILES)
def export(visit: Visit) -> Response:
    return visit.download(export_devices(visit.me, **device_filters(visit)))


@pages.get("/disagreements/export", threads=FILES)
def export_disputed(visit: Visit) -> Response:
    return visit.download(export_disagreements(visit.me, **device_filters(visit)))


@pages.get("/devices/retired")
def retired(visit: Visit) -> Response:
    evidence = visit.me.retirements(**visit.paging)
    return visit.show("retired", evidence=evidence, matching=_count(visit, evidence, retired=True))


@pages.get("/devices/retired/export", threads=FILES)
def export_retired(visit: Visit) -> Response:
    return visit.download(export_retirements(visit.me))


@pages.post("/devices/reinstate")
def reinstate(visit: Visit) -> Response:
    [device] = visit.me.reinstate_devices([visit.text("serial")])
    return visit.report("Reinstated.", device_path(device.serial))


@pages.get("/devices/{serial:path}")
def device(visit: Visit, serial: str) -> Response:
    history = visit.me.history(serial, **visit.paging)
    try:
        found = visit.me.device(serial)
    except Refusal as refusal:
        if refusal.code is not Code.NOT_FOUND:
            raise
        found = None  # deleted, and outlived by its history
    return visit.show(
        "device",
        serial=normalise(serial),
        device=found,
        history=history,
        fields=FIELDS,
        job_fields=JOB_FIELDS,
    )
