"""Everything that people read passes through here, so no stored text can drive the terminal."""

import os
import shutil
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import chain, islice
from typing import NamedTuple, TextIO

from bulkjobs.domain.text import printable

BOLD, DIM, RED, GREEN, YELLOW, CYAN = "1", "2", "31", "32", "33", "36"

_MEASURED_ROWS = 1_000
_WIDEST_COLUMN = 40  # a longer cell pushes its own row aside, and no other
_NARROWEST_WRAP = 24
_GAP = "  "


class Styled(NamedTuple):
    value: object
    style: str


class Screen:
    """Lays out its own tables: Rich's take a minute for 100,000 rows, and cut serials short."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        self.is_terminal = stream.isatty() and os.environ.get("TERM") != "dumb"
        self._has_colour = self.is_terminal and not os.environ.get("NO_COLOR")
        self._width = shutil.get_terminal_size().columns if self.is_terminal else None

    def line(self, *parts: object) -> None:
        self._write([" ".join(self._paint(text_of(part), part) for part in parts if part)])

    def say(self, text: str, style: str = "") -> None:
        """Prose, which a terminal gets wrapped at its spaces."""
        lines = self._wrap(printable(text), 0)
        self._write(self._paint(line, Styled(line, style)) for line in lines)

    def facts(self, facts: Mapping[str, object]) -> None:
        """Those that have a value, each beside its name."""
        self.table((), [(Styled(name, DIM), v) for name, v in facts.items() if text_of(v)], "  ")

    def table(
        self, header: Sequence[str], rows: Iterable[Sequence[object]], indent: str = ""
    ) -> int:
        """Print rows as they come, in columns that fit the first of them. Returns their number."""
        rows = iter(rows)
        if not (first := list(islice(rows, _MEASURED_ROWS))):
            return 0
        widths = [max(_cells(text_of(cell)) for cell in each) for each in zip(*first, strict=True)]
        may_go_on = len(first) == _MEASURED_ROWS
        shown = [at for at, width in enumerate(widths) if width or may_go_on]
        titles = [
            Styled(title.rjust(width) if _is_number(cell) else title, BOLD)
            for title, width, cell in zip(header, widths, first[0], strict=False)
        ]
        for at, title in enumerate(header):
            widths[at] = max(widths[at], len(title))
        columns = [(at, min(widths[at], _WIDEST_COLUMN)) for at in shown]
        everything = chain([titles] if header else [], first, rows)
        return self._write(self._row(row, columns, indent) for row in everything) - bool(header)

    def _row(self, row: Sequence[object], columns: list[tuple[int, int]], indent: str) -> str:
        line, used = indent, len(indent)
        for at, width in columns:
            cell = row[at]
            text = text_of(cell)
            padding = " " * (width - _cells(text))
            if _is_number(cell):
                line += padding + self._paint(text, cell) + _GAP
            elif at == columns[-1][0]:
                pieces = (self._paint(piece, cell) for piece in self._wrap(text, used))
                line += ("\n" + " " * used).join(pieces)
            else:
                line += self._paint(text, cell) + padding + _GAP
            used += width + len(_GAP)
        return line.rstrip()

    def _wrap(self, text: str, margin: int) -> list[str]:
        room = self._width - margin if self._width else len(text)
        if len(text) <= room or room < _NARROWEST_WRAP:
            return [text]
        return textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False)

    def _paint(self, text: str, source: object) -> str:
        if self._has_colour and text and isinstance(source, Styled) and source.style:
            return f"\x1b[{source.style}m{text}\x1b[0m"
        return text

    def _write(self, lines: Iterable[str]) -> int:
        written = sum(bool(self.stream.write(line + "\n")) for line in lines)
        self.stream.flush()
        return written


def text_of(value: object) -> str:
    """Any value as one harmless line. A time is local, and names its zone."""
    match value:
        case str():
            return value if value.isprintable() else printable(value)
        case None:
            return ""
        case Styled():
            return text_of(value.value)
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case datetime():
            return f"{value.astimezone():%Y-%m-%d %H:%M:%S %Z}"
        case Mapping():
            return ", ".join(f"{text_of(key)}: {text_of(each)}" for key, each in value.items())
        case list() | tuple():
            return ", ".join(map(text_of, value))
    return printable(str(value))


def _is_number(cell: object) -> bool:
    return type(cell.value if isinstance(cell, Styled) else cell) is int


def _cells(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
