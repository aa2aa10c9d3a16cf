"""Reading devices, within the reader's campuses."""

import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from bulkjobs.application import paging
from bulkjobs.application.context import Caller
from bulkjobs.application.inventory.views import DeviceCount, DeviceDetail, DeviceView, WaitingView
from bulkjobs.application.match_serials import no_such_device, sound
from bulkjobs.application.paging import Page
from bulkjobs.domain.access.grants import Grant
from bulkjobs.domain.inventory.campuses import campus_named
from bulkjobs.domain.inventory.devices import Device, DeviceFilter, Dispute
from bulkjobs.domain.inventory.fields import FIELDS, FieldSpec, field_named
from bulkjobs.domain.inventory.serials import normalise
from bulkjobs.domain.inventory.sources import SourceRecord, checked_source, disagreements
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.targets import OUT, PENDING, UNRESOLVED, TargetState
from bulkjobs.domain.remote.links import Link
from bulkjobs.domain.text import tidy
from bulkjobs.ports.storage import UnitOfWork

MOST_COUNTED = 10_000
MOST_DISPUTED = 1_000  # since each device is compared with its sources
SEARCHED_AT_ONCE = 20_000  # devices
# A cursor names its part of a search in lower case, which no serial has.
_STARTING, _INSIDE = "starting:", "inside:"
_PARTS = {_STARTING: True, _INSIDE: False, "": None}
# Interned, since a call matches any other keyword by comparing it with each parameter's name.
_PROVENANCE = {
    name: (sys.intern(f"{name}_owner"), sys.intern(f"synced_{name}"))
    for name in FIELDS
    if FIELDS[name].by_hand
}
_BLANK: dict[str, Any] = {sys.intern(str(name)): None for name in FIELDS}
_BLANK |= {owner: "sync" for owner, _ in _PROVENANCE.values()}
_BLANK |= {synced: None for _, synced in _PROVENANCE.values()}


def rights(me: Caller) -> Grant:
    """The user's permissions and campuses now."""
    with me.reading() as (_, grant):
        return grant


def campuses(me: Caller) -> list[str]:
    with me.reading() as (uow, grant):
        return visible_campuses(uow, grant)


def locations(me: Caller, containing: str = "", limit: int = 200) -> list[str]:
    """Locations in use in the user's campuses."""
    with me.reading() as (uow, grant):
        text = _search(containing) or ""
        return uow.devices.locations(grant.campuses, text, paging.rows_to_read(limit) - 1)


def devices(
    me: Caller,
    *,
    campus: str | None = None,
    search: str | None = None,
    disagree: bool = False,
    field: str | None = None,
    source: str | None = None,
    retired: bool | None = False,
    cursor: str | None = None,
    limit: int | None = None,
    skip: int = 0,
    **values: str | None,
) -> Page[DeviceView]:
    """By serial. `values` are whole values of fields, in any letter case, such as `location="Lab"`.

    `disagree` keeps those that a source contradicts; `field` and `source` narrow that. Retired
    devices are left out. With `retired` True they are the only ones; with None, all come.

    Among over 20,000 devices, a search comes in two parts: first the devices with a value
    that starts with the text, then those that have it inside one.
    """
    place = paging.text_in(cursor) if cursor else ""
    with me.reading() as (uow, grant):
        wanted = _filter(uow, grant, campus, search, disagree, field, source, retired, values)
        part = _STARTING if not cursor and _comes_in_two_parts(uow, wanted) else _part_in(place)
        wanted, after = wanted._replace(at_start=_PARTS[part]), place.removeprefix(part)
        inside = wanted._replace(at_start=False)
        skip, rows = max(skip, 0), paging.rows_to_read(limit)
        starting = uow.devices.count(wanted, skip + 1, after) if skip and wanted.at_start else None
        if starting is not None and starting <= skip:
            part, wanted, after, skip = _INSIDE, inside, "", skip - starting
        found = uow.devices.page(wanted, after, rows, skip)
        if part == _STARTING and limit is None:
            part, found = _INSIDE, found + uow.devices.page(inside, "", rows)
        page = paging.cut(found, limit, lambda each: part + each.serial)
        rest = paging.cursor_at(_INSIDE) if part == _STARTING else None
        return Page(device_views(uow, page.items), page.next_cursor or rest)


def _comes_in_two_parts(uow: UnitOfWork, wanted: DeviceFilter) -> bool:
    """Indexes find what starts with a text, so that need not wait for all else to be read."""
    if not (wanted.text and uow.devices.page(wanted._replace(at_start=True), "", 1)):
        return False
    everyone = DeviceFilter(wanted.campuses, retired=None)
    return uow.devices.count(everyone, SEARCHED_AT_ONCE + 1) > SEARCHED_AT_ONCE


def _part_in(place: str) -> str:
    return next(part for part in _PARTS if place.startswith(part))


def count_devices(
    me: Caller,
    *,
    campus: str | None = None,
    search: str | None = None,
    disagree: bool = False,
    field: str | None = None,
    source: str | None = None,
    retired: bool | None = False,
    quick: bool = False,
    **values: str | None,
) -> DeviceCount:
    """How many `devices` would list, up to 10,000, or 1,000 with disagreements.

    With `quick`, it counts only the first part of a search that comes in two.
    """
    with me.reading() as (uow, grant):
        wanted = _filter(uow, grant, campus, search, disagree, field, source, retired, values)
        most = MOST_DISPUTED if wanted.dispute else MOST_COUNTED
        is_partial = quick and _comes_in_two_parts(uow, wanted)
        count = uow.devices.count(wanted._replace(at_start=is_partial or None), most + 1)
    return DeviceCount(min(count, most), has_more=is_partial or count > most)


def _filter(
    uow: UnitOfWork,
    grant: Grant,
    campus: str | None,
    search: str | None,
    disagree: bool,
    field: str | None,
    source: str | None,
    retired: bool | None,
    values: Mapping[str, str | None],
) -> DeviceFilter:
    given = {field_named(name): text for name, text in values.items() if text}
    dispute, within = None, grant.campuses
    if disagree or field or source:
        dispute = Dispute(field_named(field) if field else None, source and checked_source(source))
    if campus:
        within = frozenset({campus_named(campus, visible_campuses(uow, grant))})
    equal = {name: FIELDS[name].checked(text) for name, text in given.items()}
    return DeviceFilter(within, equal, _search(search), dispute, retired)


def _search(text: str | None) -> str | None:
    return FieldSpec("search").checked(text) if text and tidy(text) else None


def device(me: Caller, serial: str) -> DeviceDetail:
    """With what waits for it, in anybody's job."""
    serial = normalise(serial)
    with me.reading() as (uow, grant):
        found = uow.devices.get(sound([serial])).get(serial)
        if found is None or not grant.sees(found.campus):
            raise no_such_device(serial)
        targets = dict(uow.targets.of_devices([serial], UNRESOLVED))
        jobs = sorted(uow.jobs.get(targets), key=lambda job: job.created_at)
        return DeviceDetail(
            **_facts(
                found, uow.source_records.of_devices([serial]), uow.links.of_devices([serial])
            ),
            waiting=[_waiting(job, targets[job.id].state) for job in jobs],
            warnings=[run.warning for run in uow.late_runs.of_devices([serial])],
        )


def _waiting(job: Job, state: TargetState) -> WaitingView:
    return WaitingView(
        job_id=job.id,
        operation=job.operation,
        creator=job.creator,
        created_at=job.created_at,
        status=state.status,
        hold=job.state.hold if state.status is PENDING else None,
        receipt=state.receipt,
        reason=state.explanation,
        resolvable=state.status in OUT,
    )


def visible_campuses(uow: UnitOfWork, grant: Grant) -> list[str]:
    return [campus.name for campus in uow.campuses.all() if grant.sees(campus.name)]


def device_views(uow: UnitOfWork, devices: Sequence[Device]) -> list[DeviceView]:
    serials = [device.serial for device in devices]
    records, links = defaultdict(list), defaultdict(list)
    for record in uow.source_records.of_devices(serials):
        records[record.serial].append(record)
    for link in uow.links.of_devices(serials):
        links[link.serial].append(link)
    return [
        DeviceView(**_facts(each, records[each.serial], links[each.serial])) for each in devices
    ]


def _facts(
    device: Device, records: Sequence[SourceRecord], links: Sequence[Link]
) -> dict[str, Any]:
    facts = dict(_BLANK)
    for name, held in device.fields.items():
        facts[name] = held.value
        if keys := _PROVENANCE.get(name):
            owner, synced = keys
            facts[owner], facts[synced] = "manual" if held.manual else "sync", held.synced
    return facts | {
        "serial": device.serial,
        "last_seen": device.last_seen,
        "verified_at": device.verified_at,
        "retired_at": device.retired_at,
        "sources": {each.source: {str(k): v for k, v in each.words.items()} for each in records},
        "source_ids": {each.source: each.udid for each in records if each.udid},
        "links": {each.connector: each.record_id for each in links if each.connector},
        "leaders": {name.value: held.leader for name, held in device.fields.items() if held.leader},
        "disagreements": list(disagreements(device, records)),
    }
