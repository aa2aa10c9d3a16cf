"""How each tool finds a device in a sheet, and what it makes of a cell."""

import re
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from bulkjobs.application.inventory.views import DeviceView
from bulkjobs.domain.inventory.fields import FieldName
from bulkjobs.domain.inventory.rows import Platform
from bulkjobs.entrypoints.files.vendors import MUT_CLEAR, Vendor

Cells = dict[str, str]  # by header

_MUT_PERSON = (
    "Username", "Real Name", "Email Address", "Position", "Phone Number", "Department",
    "Building", "Room",
)  # fmt: skip
_MUT_PURCHASE = (
    "PO Number", "Vendor", "Purchase Price", "PO Date", "Warranty Expires", "Is Leased",
    "Lease Expires", "AppleCare ID",
)  # fmt: skip
_MUT_COLUMNS = {
    FieldName.LOCATION: "Room",
    FieldName.ASSET_TAG: "Asset Tag",
    FieldName.ASSIGNED_TO: "Username",
}
_GAM_COLUMNS = {
    FieldName.LOCATION: "annotatedLocation",
    FieldName.ASSET_TAG: "annotatedAssetId",
    FieldName.ASSIGNED_TO: "annotatedUser",
    FieldName.NOTES: "notes",
}


class Tool(StrEnum):
    GAM = "gam"
    JAMF_MUT_COMPUTERS = "jamf-mut-computers"
    JAMF_MUT_MOBILE = "jamf-mut-mobile"
    SNIPE_IT = "snipe-it"


@dataclass(frozen=True)
class Layout:
    title: str
    source: Vendor
    header: Sequence[str]
    columns: Mapping[FieldName, str]  # the fields that it writes
    address: Callable[[DeviceView, str], Cells | None]  # by which it finds the source's record
    needs: str  # for that
    clears_with: str | None
    misreads: Callable[[FieldName, str], object]
    platforms: Set[Platform] = frozenset(Platform)
    link_prefix: str = ""
    lists_columns_in: str | None = None  # those to write, where a blank cell would clear
    finds_by_tag: bool = False


def _id_in(text: str | None, pattern: str) -> str | None:
    found = re.fullmatch(pattern, text or "", re.ASCII)
    return found and found[1]


def _record_id(device: DeviceView, source: str, pattern: str) -> str | None:
    return _id_in(device.links.get(source) or device.source_ids.get(source), pattern)


def _gam_address(device: DeviceView, source: str) -> Cells | None:
    """GAM's search for a serial also finds every device that has it as a part of its own."""
    device_id = _record_id(device, source, r"([\w-]+)")
    return {"deviceId": device_id, "serialNumber": device.serial} if device_id else None


def _mut_address(header: str, device: DeviceView, source: str) -> Cells | None:
    """MUT takes a number for a record's id, so a serial of digits would reach another device."""
    if number := _id_in(device.links.get(source), r"(?:computer|mobile)/(\d+)(?:/.*)?"):
        return {header: number}
    return None if re.fullmatch(r"[+-]?\d+", device.serial) else {header: device.serial}


def _snipe_it_address(device: DeviceView, source: str) -> Cells | None:
    """Older importers go by the tag alone, so it must be theirs. Ours could be another asset's."""
    tag = device.sources.get(source, {}).get(FieldName.ASSET_TAG)
    if not tag or _php_misreads(FieldName.ASSET_TAG, tag):
        return None
    asset_id = _record_id(device, source, r"(\d+)") or ""
    return {"ID": asset_id, "Asset Tag": tag, "Serial Number": device.serial}


def _php_misreads(_: FieldName, text: str) -> object:
    """It takes 0 for a blank, and a backslash for the escape of a quotation mark."""
    return text == "0" or re.search(r'\\"|[,"].*\\$', text)


def _mut(header: Sequence[str], link_prefix: str, platforms: Set[Platform]) -> Layout:
    return Layout(
        "MUT",
        Vendor.JAMF,
        header,
        _MUT_COLUMNS,
        partial(_mut_address, header[0]),
        needs="a record's id in place of a serial that is a number",
        clears_with=MUT_CLEAR,
        misreads=lambda _, text: text == MUT_CLEAR,
        platforms=platforms,
        link_prefix=link_prefix,
    )


LAYOUTS = {
    Tool.GAM: Layout(
        "GAM",
        Vendor.GOOGLE,
        ("deviceId", "serialNumber", *_GAM_COLUMNS.values(), "update"),
        _GAM_COLUMNS,
        _gam_address,
        needs="the deviceId, from an import of GAM's own list",
        clears_with="",
        misreads=lambda name, text: name is FieldName.NOTES and re.search(r"\\[nr]", text),
        platforms={Platform.CHROMEOS},
        lists_columns_in="update",
    ),
    Tool.JAMF_MUT_COMPUTERS: _mut(
        (
            "Computer Serial", "Display Name", "Asset Tag", "Barcode 1", "Barcode 2",
            *_MUT_PERSON, *_MUT_PURCHASE, "Site (ID or Name)", "Managed",
        ),
        "computer/",
        {Platform.MACOS},
    ),
    Tool.JAMF_MUT_MOBILE: _mut(
        (
            "Mobile Device Serial", "Display Name", "Enforce Name", "Asset Tag",
            *_MUT_PERSON, *_MUT_PURCHASE, "Airplay Password (tvOS Only)", "Site (ID or Name)",
        ),
        "mobile/",
        {Platform.IOS, Platform.TVOS, Platform.VISIONOS, Platform.WATCHOS},
    ),
    Tool.SNIPE_IT: Layout(
        "Snipe-IT",
        Vendor.SNIPE_IT,
        ("ID", "Asset Tag", "Serial Number", "Location", "Status"),
        {FieldName.LOCATION: "Location", FieldName.STATUS: "Status"},
        _snipe_it_address,
        needs="its own asset tag, from an import of its report",
        clears_with=None,
        misreads=_php_misreads,
        finds_by_tag=True,
    ),
}  # fmt: skip
