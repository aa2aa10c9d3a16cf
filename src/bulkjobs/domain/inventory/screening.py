"""From the rows of a list to one tidy row for each device."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from bulkjobs.domain.inventory.damaged_cells import looks_damaged
from bulkjobs.domain.inventory.fields import FIELDS, FieldName, FieldSpec
from bulkjobs.domain.inventory.rows import InventoryRow, Platform, Skipped
from bulkjobs.domain.inventory.serials import defect, normalise
from bulkjobs.domain.text import has_control

_TEXTS = {name.value: spec for name, spec in FIELDS.items()} | {
    "udid": FieldSpec("UDID"),
    "record_id": FieldSpec("record id"),
}
_FACTS = (*_TEXTS, "last_seen", "enrolled")
_AT_ONCE = 5_000  # cells
_SHARED = "several enrolments share this serial"
_WRONG_TYPE = "a value is of the wrong type, or the platform is not a known one"


class LeftOut(NamedTuple):
    """A cell that a spreadsheet has damaged. It neither becomes a value nor erases one."""

    line: int | None
    serial: str
    field: str
    value: str
    cause: str


class Screened(NamedTuple):
    rows: dict[str, InventoryRow]  # by normalised serial, in the order given
    skipped: list[Skipped]
    left_out: list[LeftOut]

    @property
    def fields(self) -> list[FieldName]:
        """Those that any row has a value for."""
        return [name for name in FIELDS if any(map(attrgetter(name), self.rows.values()))]


def screen(given: Iterable[InventoryRow]) -> Screened:
    rows, screened = list(given), Screened({}, [], [])
    faults: dict[int, str] = {}
    for name in _TEXTS:
        _tidy_column(rows, name, faults, screened.left_out)
    repeats = defaultdict(list)
    for number, row in enumerate(rows):
        try:
            serial = normalise(row.serial)
            if row.last_seen and not row.last_seen.tzinfo:
                row = row._replace(last_seen=row.last_seen.astimezone())
        except (AttributeError, TypeError, ValueError, OverflowError):
            screened.skipped.append(Skipped(row.line, str(row.serial), _WRONG_TYPE))
            continue
        if cause := defect(serial) or faults.get(number):
            screened.skipped.append(Skipped(row.line, row.serial, cause))
        elif serial in screened.rows:
            repeats[serial].append(row)
        else:
            key = row.serial if serial == row.serial else serial  # one string will do
            screened.rows[key] = row
    for serial, others in repeats.items():
        _merge_repeats(serial, [screened.rows[serial], *others], screened)
    kept = [cell for cell in screened.left_out if cell.serial in screened.rows]
    return screened._replace(left_out=sorted(kept, key=lambda cell: cell.line or 0))


def _tidy_column(
    rows: list[InventoryRow], name: str, faults: dict[int, str], left_out: list[LeftOut]
) -> None:
    """Most columns hold few distinct values, and most values are tidy already."""
    spec, column = _TEXTS[name], list(map(attrgetter(name), rows))
    if column.count(None) == len(column):
        return
    if not all(issubclass(kind, str | None) for kind in set(map(type, column))):
        faults |= {n: _WRONG_TYPE for n, c in enumerate(column) if not isinstance(c, str | None)}
    starts = range(0, len(column), _AT_ONCE)
    parts = ({c for c in column[at : at + _AT_ONCE] if isinstance(c, str)} for at in starts)
    texts = {text for part in parts for text in _doubtful(name, spec, part)}
    judged = {text: found for text in texts if (found := _judge(name, spec, text))}
    for number, cell in enumerate(column) if judged else ():
        if isinstance(cell, str) and cell in judged:
            value, fault, damage = judged[cell]
            row = rows[number]
            if fault:
                faults.setdefault(number, fault)
            elif damage:
                left_out.append(LeftOut(row.line, normalise(str(row.serial)), name, cell, damage))
            changed: dict[str, Any] = {name: None if damage else value}
            rows[number] = row._replace(**changed)


def _doubtful(name: str, spec: FieldSpec, texts: set[str]) -> Iterable[str]:
    """Joined by spaces, texts are tidy only if each is, so one look can clear them all."""
    joined = " ".join(texts)
    is_plain = joined == spec.tidy(joined) and not has_control(joined) and "" not in texts
    if name == FieldName.PLATFORM or not is_plain or max(map(len, texts), default=0) > spec.longest:
        return texts
    return filter(looks_damaged, texts)


def _judge(name: str, spec: FieldSpec, text: str) -> tuple[Any, str | None, str | None] | None:
    """Its tidy value, its fault and its damage; or None, for a cell that is fine as it is."""
    value = spec.tidy(text)
    if name == FieldName.PLATFORM and value:
        if value.lower() not in list(Platform):
            return None, _WRONG_TYPE, None
        return Platform(value.lower()), None, None
    fault, damage = spec.fault(value), spec.damage(value)
    return (value or None, fault, damage) if fault or damage or value != text or not value else None


def _merge_repeats(serial: str, rows: Sequence[InventoryRow], screened: Screened) -> None:
    """The enrolled or the latest comes first, and other rows of the same record fill its blanks."""
    first, *others = sorted(rows, key=_rank, reverse=True)
    if any(_is_rival(first, other) and _rank(other) == _rank(first) for other in others):
        # A command could reach the wrong one.
        del screened.rows[serial]
        screened.skipped.extend(Skipped(row.line, row.serial, _SHARED) for row in rows)
        return
    for other in others:
        said = {name: value for name in _FACTS if (value := getattr(other, name)) is not None}
        blanks = {name: value for name, value in said.items() if getattr(first, name) is None}
        if first.udid:
            blanks.pop("enrolled", None)
        is_overruled = any(getattr(first, k) not in (None, said[k]) for k in said.keys() & _TEXTS)
        if _is_rival(first, other) or (_is_live(first) and other.enrolled is False):
            # A record from an earlier enrolment would bring back the room that it had then.
            blanks, is_overruled = {}, True
        # GAM prints a whole device again for each of its users. A bare serial that comes twice
        # is a box scanned twice, which its owner wants to hear about.
        if is_overruled or not (said or first.words):
            cause = f"repeats line {first.line}" if first.line else "repeats another row"
            screened.skipped.append(Skipped(other.line, other.serial, cause))
        first = first._replace(**blanks)
    screened.rows[serial] = first


def _rank(row: InventoryRow) -> tuple[bool, bool, float]:
    seen = row.last_seen.timestamp() if row.last_seen else 0.0
    return row.enrolled is not False, bool(row.udid or row.enrolled), seen


def _is_live(row: InventoryRow) -> bool:
    return row.enrolled is not False and bool(row.udid or row.enrolled)


def _is_rival(row: InventoryRow, other: InventoryRow) -> bool:
    return bool(row.udid and other.udid and row.udid.lower() != other.udid.lower())
