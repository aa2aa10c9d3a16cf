"""The sheets of a workbook: XLSX, XLS or ODS."""

import io
import marshal
import os
import subprocess
import sys
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice

from bulkjobs.domain.refusals import Refusal, invalid
from bulkjobs.domain.text import listing, printable, quoted
from bulkjobs.entrypoints.files.grid import HEAD_ROWS, Grid, Row, filled
from bulkjobs.entrypoints.files.notes import Note
from bulkjobs.entrypoints.files.source import check_rows, too_large
from bulkjobs.entrypoints.files.workbooks import unpack

MAX_UNPACKED_BYTES = 200_000_000

_ZIP = b"PK\x03\x04"
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"  # XLS, and any Excel workbook with a password
_KINDS = {"[Content_Types].xml": "xlsx", "mimetype": "ods"}  # by a file that each must hold
_SECONDS = 120


@dataclass
class Sheet(Grid):
    name: str
    batches: list[bytes]
    height: int
    width: int
    hidden_lines: Set[int]
    hidden_columns: Set[int]
    banners: Mapping[int, tuple[int, int]]
    others: Sequence[str]  # the workbook's other sheets
    dropped_columns: Set[int] = frozenset()

    @cached_property
    def head(self) -> list[Row]:
        # As wide as the widest row: no separator can have pushed a cell out of its column.
        top = islice(self.rows(), HEAD_ROWS)
        return [(line, cells + [""] * (self.width - len(cells))) for line, cells in top]

    def rows(self) -> Iterator[Row]:
        check_rows(self.height - HEAD_ROWS)
        rows = chain.from_iterable(map(marshal.loads, self.batches))
        if not (dropped := self.dropped_columns):
            return rows
        kept = ((line, [c for at, c in enumerate(row) if at not in dropped]) for line, row in rows)
        return filled(kept)

    def without_hidden_columns(self) -> Grid:
        return replace(self, dropped_columns={at for at in self.hidden_columns if at < self.width})

    def notes(self, cells: Iterable[str]) -> list[Note]:
        notes = []
        if self.others:
            notes.append(
                f"Only the sheet {quoted(self.name)} was read, not: {listing(self.others)}."
            )
        if numbers := [f"#{at + 1}" for at in sorted(self.dropped_columns)]:
            notes.append(f"Hidden columns were not read: {listing(numbers)}.")
        return list(map(Note, notes))


def is_workbook(data: bytes) -> bool:
    return data.startswith((_ZIP, _COMPOUND_FILE))


def open_sheets(data: bytes, wanted: str | None) -> list[Sheet]:
    """The sheet of that name, in any case, or else every visible sheet."""
    kind, size = _kind_and_size(data)
    # Honest cells take some 12 times their size on disk; a vast merged one takes far more.
    memory_cap = min(300_000_000 + 30 * size, 3_000_000_000)
    command = [sys.executable, "-P", "-m", unpack.__name__, kind, str(memory_cap)]
    if wanted is not None:
        command.append(printable(wanted.strip().lower()[:100]))
    # openpyxl loads NumPy where it finds it, whose threads would each reserve memory.
    settings = {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"}
    try:
        child = subprocess.run(
            command, input=data, capture_output=True, timeout=_SECONDS, env=os.environ | settings
        )
    except subprocess.TimeoutExpired:
        raise too_large(f"The workbook takes more than {_SECONDS} seconds to open.") from None
    if child.returncode:
        raise _failure(child.returncode)
    names, sheets = marshal.loads(child.stdout)
    if not names:
        raise _damaged()
    if wanted is not None and not sheets:
        raise invalid(
            f"The workbook has no sheet {quoted(wanted)}. Name one of these: {listing(names)}."
        )
    passed_over = names if wanted is None else []
    return [Sheet(**each, others=[n for n in passed_over if n != each["name"]]) for each in sheets]


def _kind_and_size(data: bytes) -> tuple[str, int]:
    if not data.startswith(_ZIP):
        return "xls", len(data)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            size = sum(member.file_size for member in archive.infolist())
            names = archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise _damaged() from None
    if size > MAX_UNPACKED_BYTES:
        raise too_large(
            f"The workbook unpacks to more than {MAX_UNPACKED_BYTES // 1_000_000} MB.",
            "Save the list alone, as CSV.",
        )
    if not (kind := next((_KINDS[name] for name in names if name in _KINDS), None)):
        raise invalid(
            f"The file is a ZIP archive or a Numbers document, which holds: {listing(names, 3)}. "
            "Unzip it and give the list inside, or export it as XLSX or CSV."
        )
    return kind, size


def _failure(status: int) -> Refusal:
    if status == unpack.LOCKED:
        return invalid("The workbook has a password. Save a copy without one.")
    if status == unpack.TOO_LARGE or status < 0:  # below zero: aborted at the memory cap
        return too_large(
            "The workbook needs too much memory to open, as when whole columns are merged.",
            "Copy the list into a new workbook, or save it as CSV.",
        )
    return _damaged()


def _damaged() -> Refusal:
    return invalid(
        "The file is a damaged workbook, or of a kind that cannot be read, such as XLSB or Strict "
        "Open XML. Save it as an ordinary XLSX, or as CSV."
    )
