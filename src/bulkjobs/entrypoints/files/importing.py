"""Importing a file, which every interface does in the same way."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Any

from bulkjobs.application.app import Session
from bulkjobs.application.inventory.views import ImportReport
from bulkjobs.domain.inventory.fields import FIELDS
from bulkjobs.domain.inventory.sources import Source, checked_source
from bulkjobs.domain.refusals import Refusal, invalid
from bulkjobs.entrypoints.files.headers import Vocabulary
from bulkjobs.entrypoints.files.inventory import Inventory, inventory_in
from bulkjobs.entrypoints.files.layout import Layout
from bulkjobs.entrypoints.files.notes import Wording, choose_column
from bulkjobs.entrypoints.files.vendors import Vendor
from bulkjobs.entrypoints.files.workbooks.sheets import is_workbook

_NO_SOURCE = Source("")


@dataclass(frozen=True)
class FileReport(ImportReport):
    columns: Mapping[str, str]  # the header that each field was read from
    unread_columns: Sequence[str]
    notes: Sequence[str]


def import_file(
    me: Session,
    data: bytes,
    word: Wording = lambda _: None,
    *,
    source: str | None = None,
    columns: Mapping[str, str] = {},
    encoding: str | None = None,
    sheet: str | None = None,
    **options: Any,
) -> FileReport:
    """The source is the one named, or else the vendor whose headers the file has, if any.

    Its saved columns and encoding apply, with those given here over them. `options` are the others
    of `Session.import_devices`, such as `file_name`.
    """
    saved = {each.name: each for each in me.sources()}
    name = checked_source(source) if source else None
    layout = _open(data, name, saved, encoding, sheet)
    if (vendor := layout.vendor) is not Vendor.OWN:
        name = name or (vendor and vendor.value)
    elif name:
        raise invalid("The file is an export of bulkjobs itself, which is no source. Name none.")
    inventory = _read(layout, saved.get(name or "", _NO_SOURCE), Vocabulary(columns).chosen)
    read = [field for field in FIELDS if field in inventory.columns]
    report = me.import_devices(inventory.rows, source=name, fields=read, **options)
    facts: dict[str, Any] = {each.name: getattr(report, each.name) for each in fields(report)}
    facts["skipped"] = sorted([*report.skipped, *inventory.skipped], key=lambda row: row.line or 0)
    return FileReport(
        **facts,
        columns=inventory.columns,
        unread_columns=inventory.unread_columns,
        notes=[note.worded(word) for note in inventory.notes],
    )


def _open(
    data: bytes,
    name: str | None,
    saved: Mapping[str, Source],
    encoding: str | None,
    sheet: str | None,
) -> Layout:
    if name or encoding or is_workbook(data):
        return Layout(data, encoding or saved.get(name or "", _NO_SOURCE).encoding, sheet)
    # The headers tell the source, and it may take that source's encoding to read them.
    for source in saved.values():
        with suppress(Refusal):
            if (
                source.encoding
                and (layout := Layout(data, source.encoding, sheet)).vendor == source.name
            ):
                return layout
    return Layout(data, None, sheet)


def _read(layout: Layout, source: Source, chosen: Mapping[str, str]) -> Inventory:
    ruled_out = FIELDS.keys() - source.fields if source.fields else set()
    kept = {k: v for k, v in source.columns.items() if k not in ruled_out and k not in chosen}
    try:
        return inventory_in(layout, {**kept, **chosen}, source.supplies)
    except Refusal as refusal:
        if (field := refusal.details.get("field")) not in kept:
            raise
        raise invalid(
            f"The source {source.name} has a saved column that does not fit. {refusal.message}",
            choose_column(field),
            field=field,
        ) from None
