"""The text in a form's list of devices, and what is remembered of the file that it came from."""

import io
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from bulkjobs.domain.inventory.fields import JOB_FIELDS
from bulkjobs.domain.inventory.serials import Entry, normalise
from bulkjobs.domain.jobs.device_list import By, Problem, unresolved
from bulkjobs.domain.refusals import Refusal, invalid
from bulkjobs.domain.text import quoted
from bulkjobs.entrypoints.files.export import write_csv
from bulkjobs.entrypoints.files.layout import looks_like_serial
from bulkjobs.entrypoints.files.lists import EVERY_FIELD, DeviceList, read_list
from bulkjobs.entrypoints.files.notes import Wording


@dataclass
class Upload:
    name: str = ""
    remarks: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    rows: list[tuple[str, int, str | None]] = field(default_factory=list)  # serial, line, fault

    @property
    def last_line(self) -> int:
        return self.rows[-1][1] if self.rows else 0


@dataclass
class ListBox:
    text: str
    by: str
    column: str | None  # what a row may bring after its serial, which is kept even if unused
    needs_column: bool
    upload: Upload

    def entries(self) -> list[Entry]:
        """Each has a line number of its own: its row in the file, or else one past them all."""
        entries = self._on_their_own_lines()
        lines = defaultdict[str, deque[int]](deque)
        for serial, line, _ in self.upload.rows:
            lines[serial].append(line)
        if not any(normalise(entry.serial) in lines for entry in entries):
            self.upload = Upload()
        return [
            entry._replace(line=rows.popleft())
            if (rows := lines.get(normalise(entry.serial)))
            else entry._replace(line=self.upload.last_line + (entry.line or 0))
            for entry in entries
        ]

    def is_from_file(self) -> bool:
        """Whether any of the file's rows is still in the list."""
        return any(0 < (entry.line or 0) <= self.upload.last_line for entry in self.entries())

    def so_far(self) -> list[Entry]:
        """Of a list that is still being made, whose values may be yet to come."""
        try:
            return self._read(self.text).entries
        except Refusal:
            return read_list(self.text, by=self.by).entries if self.text.strip() else []

    def load(self, name: str, content: bytes, word: Wording, *, adding: bool, **how: Any) -> None:
        found = self._choose_columns(partial(read_list, content, by=self.by, **how))
        if not found.entries:
            raise invalid("The file lists no devices. Choose another.")
        # A row that could not be read stays in the list, as no device, until a person fixes it.
        loaded = [e._replace(serial=f"(row:{e.line})") if e.fault else e for e in found.entries]
        self.write([*(self.entries() if adding else ()), *loaded])
        lines = [entry.line for entry in loaded]
        if len(set(lines)) < len(lines):  # several to a line, which are now one to a line
            lines = list(range(1, len(lines) + 1))
        rows = [
            (normalise(entry.serial), line or 0, entry.fault)
            for entry, line in zip(loaded, lines, strict=True)
        ]
        self.upload = Upload(name, found.remarks(word), dict(found.columns), rows)

    def explain(self, problems: Mapping[int, Mapping[str, Any]]) -> dict[int, str]:
        """By line, the reason for each problem, with what the file had there."""
        faults, reasons = {line: fault for _, line, fault in self.upload.rows}, {}
        for line, problem in problems.items():
            value, column = problem.get("value"), self.upload.columns.get(problem.get("field", ""))
            reason = problem["reason"] + (f": {quoted(value)}" if value else "")
            where = f", in the column {quoted(column)}" if column and line in faults else ""
            reasons[line] = faults.get(line) or reason + where
        return reasons

    def fix(self, replacements: Mapping[str, str | None]) -> None:
        """Swap serials for others. None drops one."""
        swapped = (
            (entry, replacements.get(normalise(entry.serial), entry.serial))
            for entry in self.entries()
        )
        self.write(entry._replace(serial=serial) for entry, serial in swapped if serial is not None)
        self.upload.rows = [
            (normalise(replacements.get(serial) or serial), line, fault)
            for serial, line, fault in self.upload.rows
        ]

    def write(self, entries: Iterable[Entry]) -> None:
        rows = [(entry.serial, self._cells(entry)) for entry in entries]
        used = {name for _, cells in rows for name in cells}
        if self.needs_column and self.column != EVERY_FIELD:
            used.add(self.column or "")
        if not used:
            self.text = "".join(f"{_as_one_word(serial)}\n" for serial, _ in rows)
            return
        names = [name for name in (*JOB_FIELDS, "name") if name in used]
        header, table = ["asset_tag" if self.by == By.ASSET_TAG else "serial", *names], io.BytesIO()
        write_csv(header, ([serial, *map(cells.get, names)] for serial, cells in rows), table)
        self.text = table.getvalue().decode()

    def _cells(self, entry: Entry) -> Mapping[str, str | None]:
        if isinstance(entry.value, str):
            return {self.column or "": entry.value}
        return entry.value or {}

    def _on_their_own_lines(self) -> list[Entry]:
        entries = self._read(self.text).entries
        if faults := [each for each in entries if each.fault]:
            raise unresolved([Problem(e.serial, e.line, e.fault or "", field=None) for e in faults])
        per_line = Counter(entry.line for entry in entries)
        if not (crowded := [entry for entry in entries if per_line[entry.line] > 1]):
            return entries
        for entry in crowded:
            # Splitting two pasted columns into lines would lose which value was whose.
            if entry.serial.isalpha() and not looks_like_serial(entry.serial):
                raise invalid(
                    f"Line {entry.line} holds {quoted(entry.serial)}, which does not look like a "
                    "device. List only devices, or choose a change that takes a value per row."
                )
        self.write(entries)
        return self._read(self.text).entries

    def _read(self, text: str) -> DeviceList:
        if not text.strip():
            return DeviceList([])
        return self._choose_columns(partial(read_list, text, by=self.by))

    def _choose_columns(self, read: Callable[[str | None], DeviceList]) -> DeviceList:
        if self.needs_column or not self.column:
            return read(self.column)
        with suppress(Refusal):
            found = read(self.column)
            if any(each.value for each in found.entries) and (
                found.columns or _are_values(found.entries)
            ):
                return found
        return read(None)


def _are_values(pairs: Sequence[Entry]) -> bool:
    """With no header, a second cell could as well be another device."""
    words = (word for each in pairs for word in (each.text or "").split())
    return not any(each.fault for each in pairs) and not any(
        looks_like_serial(word) and not (word.isdecimal() and len(word) < 4) for word in words
    )


def _as_one_word(serial: str) -> str:
    return f'"{serial}"' if re.search(r"[\s,;|]", serial) else serial
