"""The rows under a header, cut down to the columns that we use."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, dropwhile, islice
from operator import eq, itemgetter
from typing import NamedTuple

from bulkjobs.domain.inventory.rows import Skipped
from bulkjobs.domain.inventory.serials import are_row_numbers
from bulkjobs.domain.refusals import invalid
from bulkjobs.domain.text import listing, quoted
from bulkjobs.entrypoints.files.grid import on_one_line
from bulkjobs.entrypoints.files.layout import Header, looks_like_serial
from bulkjobs.entrypoints.files.notes import Note, choose_column
from bulkjobs.entrypoints.files.source import check_rows
from bulkjobs.entrypoints.files.vendors import Vendor

RAGGED = "the row has more cells than the header; put quotes around a cell that holds a separator"

_NOT_SERIALS = {
    "IP addresses": re.compile(r"\d{1,3}(\.\d{1,3}){3}|[0-9a-f:]*::[0-9a-f:]*", re.IGNORECASE),
    "MAC addresses": re.compile(r"[0-9a-f]{2}(:[0-9a-f]{2}){5}", re.IGNORECASE),
    "email addresses": re.compile(r"[^@\s]+@[^@\s.]+\.[^@\s]+"),
    "dates": re.compile(r"(\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{2,4})([ T]\d\d?:.*)?"),
}
_has_digit = re.compile("[0-9]").search  # most serials do, and so need no closer look
_SAMPLE = 200
_SHARING = 1_000  # rows, among which equal cells become one string, to save memory
# Two serials on two lines of a cell must not become one that holds a space.
_KEEP_LINES = {"serial", "notes", "synced_notes"}
# Jamf Pro has these headers for a device's accounts and disks too, so they are no sign of a device.
_ALSO_IN_LISTS = {"assigned_to", "model", "status"}


class Column(NamedTuple):
    header: str
    cells: list[str]  # trimmed, one for each of the table's lines
    positions: Sequence[int]


class Table:
    """Held by column, so that the work on each cell runs in the interpreter's own loops.

    `key` is the field that names the device. Empty rows, Jamf's continuation rows and repeats
    of the header are left out; `ragged` has the rows whose cells cannot be trusted.
    """

    def __init__(self, header: Header, key: str, fields: Collection[str]) -> None:
        self._header = header
        wanted = {key, *fields} & header.fields.keys()
        self._positions = sorted({at for field in wanted for at in chain(*header.fields[field])})
        telling = (found for field, found in header.fields.items() if field not in _ALSO_IN_LISTS)
        self._known = [at for found in telling for at in chain(*found)]
        self._cells: list[str] = []  # row after row, `_positions` wide
        self._banners: list[str] = []
        self.lines: list[int] = []
        self.ragged: list[Skipped] = []
        self._read(key)
        self.keys = self._key_column(key)
        self._check_alignment(key)

    def columns(self, field: str) -> Iterator[Column]:
        """Those that could serve for the field, best first."""
        return (self._column(field, positions) for positions in self._header.fields[field])

    def unread(self, used: Iterable[Column]) -> list[str]:
        """The other columns. One with no header counts if its first rows hold anything."""
        header, taken = self._header, {at for column in used for at in column.positions}
        top = (cells for line, cells in header.grid.head if line > header.line)
        filled = {
            at
            for cells in chain([header.cells], top)
            for at, cell in enumerate(cells)
            if cell.strip()
        }
        return [header.title(at) for at in sorted(filled - taken) if at < len(header.cells)]

    def notes(self, used: Collection[Column]) -> list[Note]:
        grid = self._header.grid
        notes = grid.notes(chain.from_iterable(column.cells for column in used))
        if hidden := [each.header for each in used if each.positions[0] in grid.hidden_columns]:
            notes.append(Note(f"These columns were read though hidden: {listing(hidden)}."))
        if self._banners:
            headings = listing(self._banners)
            notes.append(Note(f"Headings across the columns were passed over: {headings}."))
        return notes

    def _column(self, field: str, positions: Sequence[int]) -> Column:
        first, *repeats = positions
        cells = self._cells_at(first)
        for repeat in repeats:
            others = self._cells_at(repeat)
            for line, one, other in zip(self.lines, cells, others, strict=True):
                if one and other and one != other:
                    raise invalid(
                        f"Two columns are headed {quoted(self._header.cells[first])}, and line "
                        f"{line:,} has {quoted(one)} in one and {quoted(other)} in the other. "
                        "Remove one, or choose between them, "
                        f"as #{first + 1} or #{repeat + 1}.",
                        choose_column(field, f"#{first + 1}"),
                        line=line,
                    )
            cells = [one or other for one, other in zip(cells, others, strict=True)]
        cells = cells if field in _KEEP_LINES else on_one_line(cells)
        return Column(self._header.title(first), cells, positions)

    def _key_column(self, key: str) -> Column:
        """The first that names devices. `S/N` also stands for the number of the row."""
        header = self._header
        is_trusted = key != "serial" or key in header.chosen or header.vendor is Vendor.OWN
        passed_over = []
        for column in self.columns(key):
            if any(column.cells) and (is_trusted or not are_row_numbers(column.cells)):
                return column
            passed_over.append(column)
        for column in passed_over:
            if any(column.cells):
                raise invalid(
                    f"The column {quoted(column.header)} numbers the rows "
                    f"({listing(list(filter(None, column.cells)), 3)}), so it holds no serials. "
                    "Choose the column that does.",
                    choose_column("serial"),
                )
        return passed_over[0]

    def _read(self, field: str) -> None:
        header, kept, lines = self._header, self._cells, self.lines
        key = header.fields[field][0][0]
        width, heading, banners = len(header.cells), header.cells[key], header.grid.banners
        pick, last = _picker(self._positions), self._positions[-1]
        for line, cells in dropwhile(lambda row: row[0] <= header.line, header.grid.rows()):
            if line in banners and self._is_banner(cells[-1].strip(), *banners[line]):
                self._banners.append(cells[-1].strip())
                continue
            name = cells[key].strip() if key < len(cells) else ""
            if name and not _has_digit(name) and header.is_at_odds_with(cells, field):
                raise invalid(
                    f"Line {line:,} heads a second list, whose columns are not those of line "
                    f"{header.line:,}. Give each list a file or a sheet of its own.",
                    line=line,
                )
            if len(cells) > width and "".join(cells[width:]).strip():
                self.ragged.append(Skipped(line, name, RAGGED))
            elif (name and name != heading) or (any(cells) and self._is_device(cells)):
                if len(cells) > last:
                    kept += pick(cells)
                else:  # padding a short row would cost the header's whole width
                    kept += [cells[at] if at < len(cells) else "" for at in self._positions]
                lines.append(line)
                if len(lines) % _SHARING == 0:
                    latest = kept[(start := -_SHARING * len(self._positions)) :]
                    kept[start:] = map(dict[str, str]().setdefault, latest, latest)
        check_rows(len(lines) + len(self.ragged))

    def _is_banner(self, text: str, start: int, stop: int) -> bool:
        """Whether a merged cell heads a group of rows, as "Room 12" might."""
        titles = islice(filter(None, self._header.cells[start:stop]), 2)
        return len(list(titles)) == 2 and not looks_like_serial(text)

    def _is_device(self, row: Sequence[str]) -> bool:
        """Whether a row that names no device still describes one."""
        header = self._header
        cells = on_one_line(header.grid.trimmed(row))
        is_header = all(map(eq, cells, header.cells))
        if is_header or not any(cells):
            return False
        if any(cells[at] for at in self._known if at < len(cells)):
            return True
        # Jamf Pro gives each further value of a list a row of its own, with all else blank.
        if not self.lines:
            return True
        return "name" not in header.fields and sum(map(bool, cells)) > len(header.cells) / 2

    def _cells_at(self, position: int) -> list[str]:
        start, step = self._positions.index(position), len(self._positions)
        return self._header.grid.trimmed(self._cells[start::step])

    def _check_alignment(self, key: str) -> None:
        if len(self.ragged) > max(len(self.lines), 1):
            raise invalid(
                f"Most rows, from line {self.ragged[0].line:,} on, have more cells than the "
                "header. Add the missing header, or put quotes around cells that hold a separator."
            )
        sample = [cell[:200] for cell in islice(filter(None, self.keys.cells), _SAMPLE)]
        for kind, shape in _NOT_SERIALS.items():
            wrong = list(filter(shape.fullmatch, sample))
            if len(wrong) > len(sample) / 2:
                raise invalid(
                    f"The column {quoted(self.keys.header)} holds {kind}, such as "
                    f"{quoted(wrong[0])}, so the header looks misaligned with its rows. Correct "
                    "the header row, or choose the right column.",
                    choose_column(key),
                )


def _picker(positions: Sequence[int]) -> Callable[[list[str]], Sequence[str]]:
    if len(positions) > 1:
        return itemgetter(*positions)
    return itemgetter(slice(positions[0], positions[0] + 1))  # an index would give the bare cell
