"""What text and workbooks have in common: numbered rows of text cells."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Set
from functools import cached_property
from itertools import islice

from bulkjobs.entrypoints.files.notes import Note
from bulkjobs.entrypoints.files.source import check_rows

Row = tuple[int, list[str]]  # the line on which it starts, and its cells

HEAD_ROWS = 30  # how far down a header may sit, empty rows aside

_BREAK = re.compile("[\t\n\v\r\u2028\u2029]+")


class Grid(ABC):
    """One way to see a file as rows: a sheet of a workbook, or text split at one delimiter."""

    hidden_lines: Set[int]  # by a filter or by hand
    hidden_columns: Set[int]
    banners: Mapping[int, tuple[int, int]]  # lines of one merged cell, with its span of columns

    @property
    def is_unicode(self) -> bool:
        """If not, the program that saved it may have written `?` for some letters."""
        return True

    @cached_property
    @abstractmethod
    def head(self) -> list[Row]:
        """The first rows that hold anything."""

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """All rows from the top, perhaps with empty ones among them."""

    @abstractmethod
    def notes(self, cells: Iterable[str]) -> list[Note]:
        """What the owner should know of how the file was opened, given the cells that were read."""

    def without_hidden_columns(self) -> "Grid":
        return self

    def trimmed(self, cells: Iterable[str]) -> list[str]:
        return list(map(str.strip, cells))


def on_one_line(cells: list[str]) -> list[str]:
    """With one space for each line break or tab."""
    if "".join(cells).isprintable():
        return cells
    return [" ".join(filter(None, map(str.strip, _BREAK.split(cell)))) for cell in cells]


def is_empty(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if not is_empty(row[1]))


def first_cell(grid: Grid) -> str:
    return next((cell.strip() for _, cells in grid.head for cell in cells if cell.strip()), "")


def check_height(rows: Iterable[Row]) -> None:
    """Refuse too many rows without keeping any."""
    for count, _ in enumerate(islice(filled(rows), HEAD_ROWS, None), 1):
        check_rows(count)
