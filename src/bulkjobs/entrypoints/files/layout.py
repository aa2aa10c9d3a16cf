"""Finds the list in a file: which sheet or delimiter, and which row is the header."""

import re
from collections.abc import Collection, Iterable, Sequence, Set
from itertools import chain, takewhile
from typing import NamedTuple

from bulkjobs.domain.inventory.serials import defect, normalise
from bulkjobs.domain.refusals import Hint, Refusal, invalid
from bulkjobs.domain.text import listing, quoted
from bulkjobs.entrypoints.files.delimited import split_text
from bulkjobs.entrypoints.files.grid import Grid, first_cell, on_one_line
from bulkjobs.entrypoints.files.headers import HEADERS, Candidates, Vocabulary
from bulkjobs.entrypoints.files.notes import choose_column
from bulkjobs.entrypoints.files.source import check_size, too_large
from bulkjobs.entrypoints.files.vendors import Vendor, vendor_of
from bulkjobs.entrypoints.files.workbooks.sheets import Sheet, is_workbook, open_sheets

MAX_COLUMNS = 16_384  # as in a sheet
MAX_KNOWN_COLUMNS = 40  # each is held for every row, however short the row is

_SERIAL_SHAPE = re.compile(r"(?!COLUMN\d+$)(?=.*[0-9])[\w.+/-]+")


class Header(NamedTuple):
    grid: Grid
    line: int
    cells: list[str]  # all blank in a file without one, whose columns were chosen by number
    fields: dict[str, Candidates]
    score: int
    vocabulary: Vocabulary
    vendor: Vendor | None

    @property
    def chosen(self) -> Collection[str]:
        """The fields whose columns the user chose."""
        return self.vocabulary.chosen

    def is_at_odds_with(self, row: Sequence[str], key: str) -> bool:
        """Whether that row heads a second list, which has its columns in other places."""
        vocabulary = self.vocabulary
        if vocabulary.numbered or vocabulary.score(row) < 2:
            return False
        theirs, ours = vocabulary.locate(row), vocabulary.locate(self.cells)
        return key in theirs and any(found != ours.get(field) for field, found in theirs.items())

    def title(self, position: int) -> str:
        return self.cells[position] or f"#{position + 1}"


class Layout:
    """A file, opened far enough to say where its list is."""

    def __init__(self, data: bytes | str, encoding: str | None, sheet: str | None) -> None:
        self.vocabulary = Vocabulary()  # to be replaced, once the choice of columns is known
        self._grids = _holding_anything(_open(data, encoding, sheet))

    @property
    def vendor(self) -> Vendor | None:
        return vendor_of(*self._likeliest_header())

    def has(self, field: str) -> bool:
        is_chosen = bool(self.vocabulary.chosen.get(field))
        return is_chosen or any(self._best_row(grid, field) for grid in self._grids)

    def header(self, field: str) -> Header | None:
        """The header row that has this field, or None if the file has no header at all."""
        find = self._by_number if field in self.vocabulary.numbered else self._best_row
        found = [header for grid in self._grids if (header := find(grid, field))]
        if not found:
            if self.vocabulary.chosen or any(map(self._has_headings, self._grids)):
                raise self.no_column(field)
            return None
        if len(found) > 1 and isinstance(found[0].grid, Sheet):
            # A sheet of drop-down values can repeat the list's headers.
            found = [header for header in found if _holds_devices(header, field)] or found
            _check_one_sheet([header.grid for header in found])
        header = max(found, key=lambda header: (header.score, len(header.cells)))
        _check_width(header)
        for chosen, name in self.vocabulary.chosen.items():
            if name and chosen not in header.fields:
                raise self.no_column(chosen, header.cells)
        return header

    def bare_grid(self) -> Grid:
        """Where the list is in a file without a header.

        In text, a serial holds no delimiter, so the first one to occur is the right one.
        """
        grids = _holding_anything(grid.without_hidden_columns() for grid in self._grids)
        lists = [grid for grid in grids if looks_like_serial(first_cell(grid))]
        _check_one_sheet(lists)
        return (lists or grids)[0]

    def no_column(self, field: str, cells: Sequence[str] = ()) -> Refusal:
        names = _names(cells or self._likeliest_header()[0])
        if chosen := self.vocabulary.chosen.get(field):
            missing = f"column {quoted(chosen)}"
        else:
            missing = f"{field.replace('_', ' ')} column"
        return invalid(
            f"The file has no {missing}. Its headers are: {listing(names, 40)}. "
            f"Head the right one {quoted(HEADERS[field][0].capitalize())}, or choose it.",
            choose_column(field),
            field=field,
        )

    def _likeliest_header(self) -> tuple[list[str], Grid]:
        rows = ((cells, grid) for grid in self._grids for _, cells in grid.head)
        return max(rows, key=lambda row: (self.vocabulary.score(row[0]), len(_names(row[0]))))

    def _best_row(self, grid: Grid, field: str) -> Header | None:
        # A title can read like a header ("Serial numbers"), so take the row with most of them.
        best = None
        after_best = after_serials = False
        for line, cells in grid.head:
            score = self.vocabulary.score(cells)
            names = _names(cells)
            wins = score > best.score - after_best if best else score > 0
            # Serials above a lone heading are part of the list, and must not pass for a title.
            wins = wins and not (after_serials and len(names) == 1)
            after_best = wins and field in self.vocabulary.locate(cells)
            if after_best:
                best = self._header(grid, line, cells)
            after_serials = after_serials or looks_like_serial(names[0])
        return best

    def _by_number(self, grid: Grid, field: str) -> Header | None:
        """The header is above the first serial in that column, if there is one at all."""
        at, width = self.vocabulary.numbered[field], max(len(cells) for _, cells in grid.head)
        if at >= width:
            return None
        above = takewhile(
            lambda row: not looks_like_serial("".join(row[1][at : at + 1])), grid.head
        )
        headings = [
            self._header(grid, line, cells)
            for line, cells in above
            if self.vocabulary.score(cells) or not any(map(looks_like_serial, _names(cells)))
        ]
        named = [header for header in headings if len(header.cells) > at]
        best = max(named, key=lambda each: (each.score, len(_names(each.cells))), default=None)
        if best and (best.score or len(_names(best.cells)) > 1):
            return best
        return self._header(grid, headings[-1].line if headings else 0, [""] * width)  # a title

    def _header(self, grid: Grid, line: int, cells: Sequence[str]) -> Header:
        vocabulary, vendor = self.vocabulary, vendor_of(cells, grid)
        located = vocabulary.locate(cells, is_own_export=vendor is Vendor.OWN)
        fields = {
            field: _visible_if_any(candidates, grid.hidden_columns)
            for field, candidates in located.items()
        }
        titles = on_one_line(grid.trimmed(cell[:200] for cell in cells))
        return Header(grid, line, titles, fields, vocabulary.score(cells), vocabulary, vendor)

    def _has_headings(self, grid: Grid) -> bool:
        # In "ZZ123,Classroom" the second cell is a value, however much it reads like a header.
        return any(
            self.vocabulary.score(cells) and not looks_like_serial(_names(cells)[0])
            for _, cells in grid.head
        )


def looks_like_serial(cell: str) -> bool:
    """Tells a serial from a heading or prose, where no header says which it is."""
    serial = normalise(cell[:200])
    all_capitals = len(serial) >= 7 and serial.isalpha() and cell.isupper()
    return all_capitals or _SERIAL_SHAPE.fullmatch(serial) is not None


def _open(data: bytes | str, encoding: str | None, sheet: str | None) -> Sequence[Grid]:
    check_size(len(data))
    if isinstance(data, str):
        data, encoding = data.encode(errors="replace"), "utf-8"
    elif is_workbook(data):
        return open_sheets(data, sheet)
    if sheet is not None:
        raise invalid("The file is not a workbook, so it has no sheets. Name no sheet.")
    return split_text(data, encoding)


def _holding_anything(grids: Iterable[Grid]) -> list[Grid]:
    if not (found := [grid for grid in grids if grid.head]):
        raise invalid("The file is empty. Give a list with at least one device.")
    return found


def _names(cells: Sequence[str]) -> list[str]:
    return [name for name in map(str.strip, cells) if name]


def _visible_if_any(candidates: Candidates, hidden: Set[int]) -> Candidates:
    """Last year's column is often hidden beside this year's."""
    visible = ([at for at in positions if at not in hidden] for positions in candidates)
    return list(filter(None, visible)) or candidates


def _holds_devices(header: Header, field: str) -> bool:
    positions = list(chain.from_iterable(header.fields[field]))
    below = (cells for line, cells in header.grid.rows() if line > header.line)
    names = (cells[at] for cells in below for at in positions if at < len(cells))
    return any(not defect(normalise(name)) for name in names)


def _check_width(header: Header) -> None:
    advice = "Remove those that are not needed."
    if len(header.cells) > MAX_COLUMNS:
        raise too_large(f"The file has more than {MAX_COLUMNS:,} columns.", advice)
    known = [header.title(at) for found in header.fields.values() for at in chain(*found)]
    if len(known) > MAX_KNOWN_COLUMNS:
        cause = f"More than {MAX_KNOWN_COLUMNS} columns have a header that is read"
        raise too_large(f"{cause}: {listing(known)}.", advice)


def _check_one_sheet(grids: Sequence[Grid]) -> None:
    names = [grid.name for grid in grids if isinstance(grid, Sheet)]
    if len(names) > 1:
        raise invalid(
            f"Several sheets hold a list of devices: {listing(names)}. "
            "Keep only one, or choose it.",
            Hint(option="sheet"),
            sheets=names,
        )
