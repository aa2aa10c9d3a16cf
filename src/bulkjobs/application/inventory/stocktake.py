"""Comparing what was scanned in a place with what is recorded there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bulkjobs.application import paging
from bulkjobs.application.context import Caller, record
from bulkjobs.application.inventory.read_devices import visible_campuses
from bulkjobs.application.match_serials import match, sound
from bulkjobs.domain.access.grants import Campuses, Permission
from bulkjobs.domain.access.tenants import MAX_JOB_SIZE
from bulkjobs.domain.inventory.campuses import campus_named
from bulkjobs.domain.inventory.devices import Device, DeviceFilter
from bulkjobs.domain.inventory.fields import FIELDS, FieldName
from bulkjobs.domain.jobs.device_list import (
    Listed,
    Matching,
    Problem,
    Serials,
    collapse,
    entries_of,
)
from bulkjobs.domain.refusals import Code, Refusal, invalid
from bulkjobs.domain.text import folded, listing
from bulkjobs.ports.storage import Gate, UnitOfWork

_LOCATION = FieldName.LOCATION
_OUTCOMES = ("found", "missing", "elsewhere", "unknown")


@dataclass(frozen=True, slots=True)
class Counted:
    serial: str
    name: str | None
    campus: str
    location: str | None
    asset_tag: str | None
    retired: bool


@dataclass(frozen=True, slots=True)
class Stocktake:
    location: str  # as the records spell it
    campus: str | None
    dry_run: bool
    found: Sequence[Counted]
    missing: Sequence[Counted]
    elsewhere: Sequence[Counted]  # scanned here, and recorded in another place
    unknown: Sequence[Problem]
    strays: Sequence[str]  # the serials for a job that sets this location
    warnings: Sequence[str]


def stocktake(
    me: Caller,
    location: str,
    serials: Serials,
    *,
    campus: str | None = None,
    by: str = "either",
    dry_run: bool = False,
    expected: Sequence[str] | None = None,
) -> Stocktake:
    """It changes nothing but when each found device was last verified.

    `expected` are the found and missing of an earlier dry run. Another dry run then looks for the
    missing only among these, and so does not read the whole inventory for each scan.
    """
    if expected is not None and not dry_run:
        raise invalid("Only a dry run takes the expected devices. Leave them out to record it.")
    location, entries = FIELDS[_LOCATION].checked(location), entries_of(serials)
    if max(len(entries), len(expected or ())) > MAX_JOB_SIZE:
        raise Refusal(Code.TOO_LARGE, f"A stocktake takes {MAX_JOB_SIZE:,} scans. Split the list.")
    given = collapse(entries) if any(e.serial.strip() for e in entries) else Listed({}, [], [])
    with me.acting(Gate.READ if dry_run else Gate.INVENTORY, {Permission.MANAGE}) as (uow, grant):
        campus = campus and campus_named(campus, visible_campuses(uow, grant))
        within = frozenset({campus}) if campus else grant.campuses
        recorded = _recorded(uow, location, within, expected)
        listed, _ = match(uow, grant, given, Matching.of(by).by)
        devices = uow.devices.get(listed.entries)
        scanned = [devices[serial] for serial in listed.entries if serial in devices]
        is_in_room = {d.serial for d in scanned if _is_in(d, location)}
        found = {
            d.serial: d for d in scanned if d.serial in is_in_room and campus in (None, d.campus)
        }
        campuses = sorted({device.campus for device in recorded})
        result = Stocktake(
            location=next(filter(None, (each.value(_LOCATION) for each in recorded)), location),
            campus=campus,
            dry_run=dry_run,
            found=list(map(counted_device, found.values())),
            missing=[counted_device(device) for device in recorded if device.serial not in devices],
            elsewhere=[counted_device(device) for device in scanned if device.serial not in found],
            unknown=listed.problems,
            strays=[device.serial for device in scanned if device.serial not in is_in_room],
            warnings=[f"Several campuses have this location: {listing(campuses)}. Choose one."]
            * (len(campuses) > 1),
        )
        if not dry_run:
            uow.devices.mark_verified(found, uow.now)
            counts: dict[str, Any] = {name: len(getattr(result, name)) for name in _OUTCOMES}
            record(uow, "inventory.stocktake", me.user, location=location, campus=campus, **counts)
            uow.commit()
    return result


def _recorded(
    uow: UnitOfWork, location: str, within: Campuses, among: Sequence[str] | None
) -> list[Device]:
    if among is None:
        here = DeviceFilter(within, {_LOCATION: location})
        return uow.devices.page(here, "", paging.rows_to_read(None))
    return [
        device
        for _, device in sorted(uow.devices.get(sound(among)).items())
        if _is_in(device, location)
        and not device.retired_at
        and (within is None or device.campus in within)
    ]


def _is_in(device: Device, location: str) -> bool:
    return folded(device.value(_LOCATION) or "") == folded(location)


def counted_device(device: Device) -> Counted:
    location, tag = device.value(_LOCATION), device.value(FieldName.ASSET_TAG)
    return Counted(
        device.serial, device.name, device.campus, location, tag, bool(device.retired_at)
    )
