"""An MDM or asset export, as rows for the import to judge."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, repeat
from typing import TypeVar

from bulkjobs.domain.inventory.fields import FIELDS
from bulkjobs.domain.inventory.platforms import read_platform
from bulkjobs.domain.inventory.rows import InventoryRow, Skipped
from bulkjobs.domain.inventory.serials import are_row_numbers, defect, normalise
from bulkjobs.domain.refusals import invalid
from bulkjobs.domain.text import counted, quoted
from bulkjobs.entrypoints.files.dates import doubt_about, read_dates
from bulkjobs.entrypoints.files.grid import Grid
from bulkjobs.entrypoints.files.headers import HEADERS, OWN_HEADERS, Vocabulary, key
from bulkjobs.entrypoints.files.layout import Header, Layout, looks_like_serial
from bulkjobs.entrypoints.files.notes import Note, choose_column
from bulkjobs.entrypoints.files.own_export import as_exported, without_doubtful_edits
from bulkjobs.entrypoints.files.pasted import bare_serials
from bulkjobs.entrypoints.files.table import Column, Table
from bulkjobs.entrypoints.files.vendors import MUT_CLEAR, Vendor

T = TypeVar("T")

# What vendors write in place of a blank, by header. Jamf MUT's CLEAR! is one too, since an
# import never empties a field.
_NOTHING: Mapping[str, set[str]] = {
    "site": {"None", "-1"},
    "sitename": {"None"},
    "siteidorname": {"None", "-1"},
    "teamname": {"No team"},
    "fleetname": {"No team", "Unassigned"},
}
_SITE_ID = "siteidorname"
# Snipe-IT's report adds it to each status label, and its API does not.
_STATUS_TYPE = re.compile(r" \((deployed|(un)?deployable|pending|archived)\)$")
_FOOTER = re.compile(
    r"(grand |sub)?totals?([ :]|$)|(count|generated|exported|printed|created|source|note)[ :]"
    r"|[\d,]+ (devices|rows|records|items|assets)\b|end of |# ",
    re.IGNORECASE,
)
_FOOTER_ROWS = 3
_SHORTEST_APPLE_UDID = 25


@dataclass(frozen=True)
class Inventory:
    rows: list[InventoryRow]  # still with bad serials and repeats, for `screening.screen`
    columns: dict[str, str]  # the header that each field was read from
    unread_columns: Sequence[str]
    skipped: list[Skipped]  # rows that could not be read as a device at all
    notes: Sequence[Note]  # how the file was opened, and which cells were left out


def inventory_in(layout: Layout, columns: Mapping[str, str], supplies: Set[str]) -> Inventory:
    """The file's devices in order. `columns` maps a field to a header that we do not know.

    Of the fields that a source may supply, only `supplies` and those in `columns` are read.
    """
    layout.vocabulary = Vocabulary(columns)
    if not (header := layout.header("serial")):
        return _from_bare_list(layout)
    unwanted = set() if header.vendor is Vendor.OWN else FIELDS.keys() - supplies - {*header.chosen}
    found = header.fields.keys() - unwanted - {"serial"}
    return _from_table(header, [field for field in HEADERS if field in found])


def _from_table(header: Header, fields: Sequence[str]) -> Inventory:
    own = [name for name in OWN_HEADERS if name in header.fields]
    table = Table(header, "serial", [*fields, *own])
    serials = table.keys.cells
    used = {"serial": table.keys}
    values: dict[str, Iterable[object]] = {"serial": serials, "line": table.lines}
    notes = [_about_hidden(header.grid, table.lines)]
    for field in fields:
        column, note = _best_column(table, field, is_chosen=field in header.chosen)
        notes.append(note)
        if column is None:
            continue
        used[field] = column
        if field == "last_seen":
            values[field] = times = read_dates(column.cells)
            if doubt := doubt_about(column.cells, times):
                notes.append(Note(doubt))
        elif field == "status" and header.vendor is Vendor.SNIPE_IT:
            values[field] = _each_distinct(lambda c: _STATUS_TYPE.sub("", c) or None, column.cells)
        else:
            values[field] = _convert(field, column.cells, serials)

    by_row = zip(*(values.get(field, repeat(None)) for field in InventoryRow._fields), strict=False)
    rows = _as_rows(by_row)
    beside = {name: next(table.columns(name)) for name in own}
    if header.vendor is Vendor.OWN:
        rows = as_exported(rows, {name: column.cells for name, column in beside.items()})
        notes += without_doubtful_edits(rows, used, is_unicode=header.grid.is_unicode)
    footers = _take_footers(rows)
    return Inventory(
        rows,
        columns={field: column.header for field, column in used.items()},
        unread_columns=table.unread([*used.values(), *beside.values()]),
        skipped=table.ragged + footers,
        notes=[*table.notes(used.values()), *filter(None, notes)],
    )


def _about_hidden(grid: Grid, lines: Iterable[int]) -> Note | None:
    if not (count := sum(line in grid.hidden_lines for line in lines) if grid.hidden_lines else 0):
        return None
    return Note(f"The sheet has {counted(count, 'hidden row')}. An import reads hidden rows too.")


def _as_rows(values: Iterable[tuple[object, ...]]) -> list[InventoryRow]:
    return list(map(partial(tuple.__new__, InventoryRow), values))  # _make, without the call


def _best_column(table: Table, field: str, *, is_chosen: bool) -> tuple[Column | None, Note | None]:
    """The first that says anything: a Jamf export with no sites may still have buildings."""
    blank, note = None, None
    for column in table.columns(field):
        name, cells = key(column.header), column.cells
        nothing = set() if column.header == field else {MUT_CLEAR, *_NOTHING.get(name, ())}
        ids = set(filter(str.isdecimal, cells)) if name == _SITE_ID and not is_chosen else set()
        if ids:
            note = Note(
                f"The column {quoted(column.header)} holds ids, such as {quoted(min(ids))}, which "
                "were not taken for campuses. To use them, choose it.",
                choose_column("campus", column.header),
            )
        if unsaid := (nothing | ids).intersection(cells):
            column = column._replace(cells=["" if each in unsaid else each for each in cells])
        if any(column.cells):
            return column, note
        if not ids:
            blank = blank or column
    return blank, note


def _convert(field: str, cells: list[str], serials: list[str]) -> Iterable[object]:
    match field:
        case "udid":
            return _udids(cells, serials)
        case "platform":
            return _each_distinct(read_platform, cells)
        case "campus" | "location" | "model" | "status":
            return _each_distinct(lambda cell: cell or None, cells)  # equal cells share a string
        case _:
            return (cell or None for cell in cells) if "" in cells else cells


def _each_distinct(convert: Callable[[str], T], cells: list[str]) -> Iterable[T]:
    return map({cell: convert(cell) for cell in set(cells)}.__getitem__, cells)


def _udids(cells: Sequence[str], serials: Sequence[str]) -> list[str | None]:
    """Commands go to a UDID, so a filler, or one that two devices claim, is worse than none."""
    distinct = set(cells)
    unusable = {
        cell
        for cell in distinct
        if not cell.strip("0-") or (len(cell) < _SHORTEST_APPLE_UDID and defect(normalise(cell)))
    }
    if len(distinct) < len(cells):
        owners: dict[str, str] = {}
        for udid, serial in zip(cells, map(normalise, serials), strict=True):
            if serial and owners.setdefault(udid, serial) != serial:
                unusable.add(udid)
    return [None if cell in unusable else cell for cell in cells]


def _take_footers(rows: list[InventoryRow]) -> list[Skipped]:
    """Remove a report's closing lines, such as "Total: 25", which would become devices."""
    footers = [row for row in rows[-_FOOTER_ROWS:] if _FOOTER.match(row.serial)]
    rows[-_FOOTER_ROWS:] = [row for row in rows[-_FOOTER_ROWS:] if row not in footers]
    return [Skipped(row.line, row.serial, "a footer, not a device") for row in footers]


def _from_bare_list(layout: Layout) -> Inventory:
    """An import creates what it reads, so with no header it takes only a plain list of serials."""
    entries = bare_serials(grid := layout.bare_grid())
    serials = [each.serial for each in entries]
    is_a_list = any(map(looks_like_serial, serials)) and not are_row_numbers(serials)
    if not (is_a_list and _could_be_serial(serials[0])):
        raise layout.no_column("serial")
    if entries[0].line == entries[-1].line:
        doubtful = [each for each in entries[1:] if not _could_be_serial(each.serial, shortest=5)]
    else:
        doubtful = [each for before, each in pairwise(entries) if each.line == before.line]
    if doubtful:
        raise invalid(
            f"The file has no header that names a serial column, and {quoted(doubtful[0].serial)} "
            f"on line {doubtful[0].line} may be something else. If it is part of a serial, put "
            "double quotes around that serial. Otherwise add a header row such as serial,location, "
            "or choose the columns by number.",
            choose_column("serial", "#1"),
            line=doubtful[0].line,
        )
    rows = [InventoryRow(each.serial, line=each.line) for each in entries]
    hidden = _about_hidden(grid, {each.line or 0 for each in entries})
    return Inventory(rows, {}, [], [], [*grid.notes(serials), *filter(None, [hidden])])


def _could_be_serial(word: str, shortest: int = 1) -> bool:
    return len(word) >= shortest and (looks_like_serial(word) or bool(defect(normalise(word))))
