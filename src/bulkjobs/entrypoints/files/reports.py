"""What the command line, the API and the console hand out as a file."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from enum import StrEnum
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import Any, BinaryIO, NamedTuple

from bulkjobs.application.app import Session
from bulkjobs.application.inventory.stocktake import Stocktake
from bulkjobs.application.inventory.views import HistoryItem
from bulkjobs.application.jobs.views import JobView, TargetView
from bulkjobs.application.paging import Page, every
from bulkjobs.domain.inventory.devices import Dispute
from bulkjobs.domain.inventory.fields import FIELDS, FieldName, field_named
from bulkjobs.domain.inventory.imports import Change
from bulkjobs.domain.inventory.sources import checked_source
from bulkjobs.domain.refusals import invalid
from bulkjobs.domain.remote.retirement import Evidence
from bulkjobs.entrypoints.files.export import SHEET_ROWS, too_many_rows, write_csv, write_xlsx
from bulkjobs.entrypoints.files.headers import PROVENANCE
from bulkjobs.entrypoints.files.own_export import check_cell
from bulkjobs.entrypoints.serialiser import dumps

Columns = Mapping[str, Callable[[Any], Any]]  # each header, and how a view gives its cell


def _attributes(*names: str) -> Columns:
    return {name: attrgetter(name) for name in names}


def _values(target: TargetView) -> str | None:
    result = target.result or {}  # while a vendor defers it, this holds only a reference
    return dumps(result["values"]) if "values" in result else None


def _superseded(target: TargetView) -> str | None:
    return " ".join((target.result or {}).get("superseded", ())) or None


_PLACE = _attributes("name", "campus", "location")
# Scripts may count columns, so these stay first, and those of later fields follow them.
_DEVICE: Columns = {
    **_attributes("serial", "name", "campus", "location", *PROVENANCE[FieldName.LOCATION]),
    **_attributes("asset_tag", *PROVENANCE[FieldName.ASSET_TAG]),
    **_attributes("platform", "last_seen", "retired_at"),
    **_attributes(*(str(each) for name in FIELDS for each in (name, *PROVENANCE.get(name, ())))),
    "verified_at": attrgetter("verified_at"),
    "check": check_cell,
}
_EVIDENCE: Columns = {
    **_attributes(*(each.name for each in fields(Evidence))),
    "last_query": lambda evidence: evidence.last_query and dumps(evidence.last_query),
}
_CHANGE = _attributes(*Change._fields)
_TARGET: Columns = {
    **_attributes("serial", "status", "attempts"),
    "error_code": lambda target: target.error and target.error.code,
    "error_message": lambda target: target.error and target.error.message,
}
_REMOTE: Columns = {
    **_TARGET,
    "outcome": attrgetter("column"),
    **_attributes("receipt", "dispatched_at", "receipt_at"),
    "values": _values,
    "as_of": lambda target: (target.result or {}).get("as_of"),
    **_PLACE,
    "device_code": lambda target: target.error and target.error.device_code,
    "device_domain": lambda target: target.error and target.error.device_domain,
    "resolved_by": lambda target: target.resolved and target.resolved.by,
    "resolved_at": lambda target: target.resolved and target.resolved.at,
    "resolved_note": lambda target: target.resolved and target.resolved.note,
    "warnings": lambda target: " ".join(target.warnings) or None,
}
_AUDIT: Columns = {
    **_attributes(*(each.name for each in fields(HistoryItem))),
    "detail": lambda entry: dumps(entry.detail) if entry.detail else None,
}


class Format(StrEnum):
    CSV = "csv"
    XLSX = "xlsx"


class Export(NamedTuple):
    """Its rows are read a page at a time, while it is being written."""

    name: str
    header: Sequence[str]
    rows: Iterable[Sequence[Any]]
    has_more_than: Callable[[int], bool]
    notes: Sequence[str] = ()  # of what it leaves out
    is_for_tool: bool = False  # which takes every character for part of a value

    def write(self, out: BinaryIO, file_format: Format, *, for_excel: bool) -> None:
        if self.is_for_tool:
            if for_excel or file_format is Format.XLSX:
                raise invalid(f"A sheet for {self.name} is plain CSV. Ask for no format or BOM.")
            write_csv(self.header, self.rows, out, guarded=False)
        elif file_format is Format.XLSX:
            if self.has_more_than(SHEET_ROWS):
                raise too_many_rows()
            write_xlsx(self.header, self.rows, out)
        else:
            write_csv(self.header, self.rows, out, bom=for_excel)


def export_devices(me: Session, *, retired: bool | None = None, **filters: Any) -> Export:
    """`filters` are those of `Session.devices`, but retired devices come too by default."""
    return _export("devices", _DEVICE, partial(me.devices, retired=retired, **filters))


def export_job(me: Session, job_id: str, **filters: Any) -> Export:
    """`filters` are those of `Session.targets`."""
    job = me.job(job_id)
    targets = every(partial(me.targets, job.id, **filters))
    columns = _REMOTE if job.remote else _local_columns(job)
    chosen = (key if value is True else value for key, value in filters.items() if value)
    name = "-".join(("job", job.id[:8], *chosen)).replace("_", "-")
    return Export(
        name, list(columns), _rows(columns, targets), lambda rows: job.counts.total > rows
    )


def _local_columns(job: JobView) -> Columns:
    """A job on several fields has a pair of columns for each."""

    def cell(name: str | None, side: str, target: TargetView) -> Any:
        result = target.result or {}
        return (result.get("changes", {}).get(name, {}) if name else result).get(side)

    named = job.input.get("fields") or job.input.get("values") or ()
    names = [name for name in FIELDS if name in named] if len(named) > 1 else [None]
    changes = {
        f"{name}_{side}" if name else side: partial(cell, name, side)
        for name in names
        for side in ("before", "after")
    }
    left = {"superseded": _superseded} if len(names) > 1 else {}
    return {**_TARGET, **changes, **left, **_PLACE}


def export_disagreements(me: Session, **filters: Any) -> Export:
    """A row for each value that a source contradicts. `filters` are those of `Session.devices`."""
    found = partial(disagreements, me, **filters)
    return Export(
        "disagreements", Disputed._fields, found(), lambda rows: any(islice(found(), rows, None))
    )


class Disputed(NamedTuple):
    serial: str
    name: str | None
    campus: str
    field: str
    ours: str | None
    owner: str  # `manual`, the source that leads the field, or `sync` if none does
    source: str | None
    theirs: str


def disagreements(
    me: Session, *, field: str | None = None, source: str | None = None, **filters: Any
) -> Iterator[Disputed]:
    wanted = Dispute(field_named(field) if field else None, source and checked_source(source))
    filters |= {"disagree": True, "field": field, "source": source}
    return (
        Disputed(
            device.serial, device.name, device.campus, each.field, each.ours,
            device.owner(each.field), each.source, each.theirs,
        )
        for device in every(partial(me.devices, **filters))
        for each in device.disagreements
        if each.is_among(wanted)
    )  # fmt: skip


def export_retirements(me: Session) -> Export:
    return _export("retirements", _EVIDENCE, me.retirements, can_skip=False)


def export_import(me: Session, import_id: str) -> Export:
    found = me.past_import(import_id).id
    return _export(
        f"import-{found[:8]}", _CHANGE, partial(me.import_changes, found), can_skip=False
    )


def export_stocktake(count: Stocktake) -> Export:
    header = ("serial", "result", "name", "campus", "recorded_location", "asset_tag", "problem")
    rows: list[Sequence[Any]] = [
        (each.serial, result, each.name, each.campus, each.location, each.asset_tag, None)
        for result in ("found", "missing", "elsewhere")
        for each in getattr(count, result)
    ]
    rows += ((each.serial, "unknown", *[None] * 4, each.reason) for each in count.unknown)
    return at_hand("stocktake", header, rows)


def export_audit(me: Session, **filters: Any) -> Export:
    """`filters` are those of `Session.audit`."""
    return _export("audit", _AUDIT, partial(me.audit, **filters))


def _export(
    name: str, columns: Columns, page_at: Callable[..., Page[Any]], *, can_skip: bool = True
) -> Export:
    def has_more_than(rows: int) -> bool:
        if not can_skip:
            return any(islice(every(page_at), rows, None))
        return bool(page_at(skip=rows, limit=1).items)

    return Export(name, list(columns), _rows(columns, every(page_at)), has_more_than)


def at_hand(name: str, header: Sequence[str], rows: Sequence[Sequence[Any]]) -> Export:
    return Export(name, header, rows, lambda most: len(rows) > most)


def _rows(columns: Columns, views: Iterable[object]) -> Iterable[Sequence[Any]]:
    cells = list(columns.values())
    return ([cell(view) for cell in cells] for view in views)
