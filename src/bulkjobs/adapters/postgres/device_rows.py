"""A device as a row: each field's value and provenance are columns of their own."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import accumulate, pairwise, starmap
from operator import attrgetter
from typing import Any

from bulkjobs.adapters.postgres.pipeline import Row
from bulkjobs.adapters.postgres.transaction import array
from bulkjobs.adapters.postgres.value_index import KEYS
from bulkjobs.domain.inventory.devices import Device, Fields
from bulkjobs.domain.inventory.fields import FIELDS, NO_VALUE, Field, FieldName, Stamp

_TIMES = ("last_seen", "retired_at", "verified_at")
_BETWEEN_KEYS = "\x1e"
_Part = tuple[str, Callable[[Field], Any]]  # the column's type, and its cell


def _parts(name: FieldName) -> dict[str, _Part]:
    """`synced` is stored only beside a manual value, since otherwise it is the value."""
    parts: dict[str, _Part] = {
        f"{name}": ("text", attrgetter("value")),
        f"{name}_source": ("text", attrgetter("leader")),
    }
    if FIELDS[name].by_hand:
        parts[f"{name}_manual"] = "bool", attrgetter("manual")
        parts[f"{name}_synced"] = "text", lambda held: held.synced if held.manual else None
    if FIELDS[name].by_jobs:
        parts[f"{name}_stamp_at"] = "timestamptz", lambda held: held.stamp and held.stamp.at
        parts[f"{name}_stamp_job"] = "uuid", lambda held: held.stamp and held.stamp.job_id
    return parts


_PARTS = {name: _parts(name) for name in FIELDS}
TYPES = {"serial": "text"} | dict.fromkeys(_TIMES, "timestamptz") | {"kept": "text"}
TYPES |= {column: kind for parts in _PARTS.values() for column, (kind, _) in parts.items()}
COLUMNS = ", ".join(TYPES)
WRITTEN = TYPES | {f"{name}_key": "text" for name in KEYS}


def columns_of(names: Sequence[FieldName]) -> str:
    return ", ".join(column for name in names for column in _PARTS[name])


def settled(name: FieldName, *, led: bool) -> str:
    is_synced = f"NOT {name}_manual" if FIELDS[name].by_hand else "true"
    return f"CASE WHEN {is_synced}{f' AND {name}_source IS NOT NULL' * led} THEN {name} END"


def arrays(devices: Sequence[Device]) -> dict[str, str]:
    """By column, leaving out those that are empty all the way down."""
    cells = {name: list(map(attrgetter(name), devices)) for name in ("serial", *_TIMES)}
    cells["kept"] = [_BETWEEN_KEYS.join(sorted(d.kept)) if d.kept else None for d in devices]
    for name in set().union(*(device.fields for device in devices)):
        fields = [device.fields.get(name, NO_VALUE) for device in devices]
        owned = [held for held in fields if held.manual or held.stamp]
        for column, (_, cell) in _PARTS[name].items():
            if owned or column in (name, f"{name}_source"):
                cells[column] = list(map(cell, fields))
        if key_of := KEYS.get(name):
            cells[f"{name}_key"] = [value and key_of(value) for value in cells[name]]
    return {column: array(cells[column]) for column in WRITTEN if any(cells.get(column, ()))}


@lru_cache(maxsize=256)
def fields_in(names: tuple[FieldName, ...], cells: Row) -> Fields:
    """From the cells of `columns_of`, which most devices of a slice have in common."""
    return tuple([_field(*cells[span]) for span in _spans(names)])


@cache
def _spans(names: tuple[FieldName, ...]) -> list[slice]:
    bounds = accumulate((len(_PARTS[name]) for name in names), initial=0)
    return list(starmap(slice, pairwise(bounds)))


def devices_in(rows: Iterable[Row]) -> Iterator[Device]:
    read, spans = cache(_field), _spans(tuple(FIELDS))  # fields that are alike come as one object
    for serial, last_seen, retired_at, verified_at, kept, *cells in rows:
        fields = zip(FIELDS, [read(*cells[span]) for span in spans], strict=True)
        given = {name: held for name, held in fields if held is not NO_VALUE}
        device = Device(serial, given, last_seen, retired_at, verified_at)
        yield device._replace(kept=frozenset(kept.split(_BETWEEN_KEYS))) if kept else device


def _field(
    value: str | None,
    leader: str | None,
    manual: bool = False,
    synced: str | None = None,
    stamp_at: Any = None,
    stamp_job: Any = None,
) -> Field:
    stamp = stamp_at and Stamp(stamp_at, stamp_job)
    field = Field(value, manual, synced if manual else value, stamp, leader)
    return NO_VALUE if field == NO_VALUE else field
