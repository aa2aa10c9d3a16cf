"""Records whose attributes are a table's columns. A record inside another is stored as JSON."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import is_dataclass
from datetime import datetime
from enum import Enum
from functools import cache
from itertools import starmap
from operator import attrgetter
from types import NoneType, UnionType
from typing import Any, Generic, get_args, get_origin, get_type_hints

from bulkjobs.adapters.postgres.transaction import Transaction, array, as_json
from bulkjobs.ports.storage import Record

FIRST_ID = "00000000-0000-0000-0000-000000000000"
LAST_ID = FIRST_ID.replace("0", "f")
# Where a bulk insert gets its tenant_id. Citus sends the statement to the tenant's shard only if
# that comes from a sharded table. Otherwise it uses COPY, which row-level security refuses.
OWN_TENANT = "(SELECT tenant_id AS own FROM bulkjobs.tenants WHERE tenant_id = %(tenant)s) AS one"
_BATCH = 5_000  # rows per statement, which bounds the memory that an import takes
_Reader = Callable[[Any], Any]


def batches(records: Sequence[Record], size: int = _BATCH) -> Iterator[Sequence[Record]]:
    return (records[start : start + size] for start in range(0, len(records), size))


def ids_starting_with(prefix: str) -> dict[str, str]:
    return {"first": prefix + FIRST_ID[len(prefix) :], "last": prefix + LAST_ID[len(prefix) :]}


class Shape(Generic[Record]):
    """How one kind of record becomes a row, and a row becomes one again."""

    def __init__(self, kind: type[Record], without: Collection[str] = ()) -> None:
        hints = {name: hint for name, hint in get_type_hints(kind).items() if name not in without}
        self.kind, self.names = kind, tuple(hints)
        self.columns = ", ".join(f'"{name}"' for name in hints)
        self._cells = attrgetter(*hints)
        self._readers = [(name, read) for name, hint in hints.items() if (read := _reader(hint))]
        self._binary = [name for name, hint in hints.items() if _required(hint) is bytes]

    def row(self, record: Record) -> dict[str, Any]:
        row = dict(zip(self.names, self._cells(record), strict=True))
        for name in self._binary:
            row[name] = None if row[name] is None else "\\x" + row[name].hex()
        return row

    def record(self, cells: Iterable[Any], **more: Any) -> Record:
        """Takes only as many cells as it has columns, so several can share one iterator."""
        values = dict(zip(self.names, cells, strict=False))
        for name, read in self._readers:
            if values[name] is not None:
                values[name] = read(values[name])
        return self.kind(**values, **more)

    def records(self, rows: Iterable[Sequence[Any]]) -> list[Record]:
        if self._readers or self.names != getattr(self.kind, "_fields", None):
            return list(map(self.record, rows))
        return list(starmap(self.kind, rows))  # a named tuple whose cells need no reading


class Table(Generic[Record]):
    """Rows are added or replaced by `key`, and of one that exists only `changing` is stored."""

    def __init__(
        self, name: str, kind: type[Record], key: str, changing: Sequence[str] | None = None
    ) -> None:
        self.name, self.shape = f"bulkjobs.{name}", Shape(kind)
        columns = self.shape.columns
        self.select = f"SELECT {columns} FROM {self.name}"
        changes = ", ".join(
            f'"{each}" = excluded."{each}"' for each in changing or self.shape.names
        )
        self._add = f"""
            INSERT INTO {self.name} (tenant_id, {columns}) SELECT own, {columns}
            FROM {OWN_TENANT}, json_populate_recordset(NULL::{self.name}, %(rows)s)"""
        self._save = f"{self._add} ON CONFLICT (tenant_id, {key}) DO UPDATE SET {changes}"

    def add(self, sql: Transaction, records: Sequence[Record]) -> None:
        """Faster than `save`, for those that are known to be new."""
        self._write(sql, self._add, records)

    def save(self, sql: Transaction, records: Sequence[Record]) -> None:
        self._write(sql, self._save, records)

    def _write(self, sql: Transaction, statement: str, records: Sequence[Record]) -> None:
        for batch in batches(records):
            sql.write(statement, rows=as_json(list(map(self.shape.row, batch))))

    def read(self, sql: Transaction, rest: str, **parameters: Any) -> list[Record]:
        return list(map(self.shape.record, sql.rows(f"{self.select} {rest}", **parameters)))

    def where(self, sql: Transaction, also: str = "", **parameters: Any) -> list[Record]:
        return self.read(sql, f"WHERE tenant_id = %(tenant)s {also}", **parameters)

    def by(
        self,
        sql: Transaction,
        key: str,
        values: Collection[str],
        also: str = "",
        order: str = "",
        **more: Any,
    ) -> list[Record]:
        # OFFSET keeps the planner from reading a small-looking partial index through instead.
        query = f"""SELECT found.* FROM unnest(%(values)s::text[]) AS wanted (value), LATERAL (
            {self.select} WHERE {key} = wanted.value AND tenant_id = %(tenant)s {also} OFFSET 0
        ) AS found {order}"""
        rows = sql.rows(query, values=array(values), **more) if values else []
        return self.shape.records(rows)

    def remove(
        self, sql: Transaction, key: str, values: Collection[str], also: str = "", **more: Any
    ) -> None:
        if values:
            sql.write(
                f"""DELETE FROM {self.name} USING unnest(%(values)s::text[]) AS gone (value)
                    WHERE tenant_id = %(tenant)s AND {key} = gone.value {also}""",
                values=array(values),
                **more,
            )


class PostgresRecords(Generic[Record]):
    def __init__(self, transaction: Transaction, name: str, kind: type[Record]) -> None:
        self._sql = transaction
        self._table: Table[Record] = _table_of(name, kind)  # type: ignore[arg-type]
        self._key = self._table.shape.names[0]

    def get(self, key: str) -> Record | None:
        found = self._table.where(self._sql, f"AND {self._key} = %(key)s", key=key)
        return found[0] if found else None

    def all(self) -> list[Record]:
        return self._table.where(self._sql, f"ORDER BY {self._key}")

    def save(self, *records: Record) -> None:
        self._table.save(self._sql, list({getattr(r, self._key): r for r in records}.values()))

    def remove(self, *keys: str) -> None:
        self._table.remove(self._sql, self._key, keys)


@cache
def _table_of(name: str, kind: Any) -> Table[Any]:
    return Table(name, kind, key=next(iter(get_type_hints(kind))))


def _required(hint: Any) -> Any:
    choices = get_args(hint) if get_origin(hint) is UnionType else [hint]
    return next(each for each in choices if each is not NoneType)


def _reader(hint: Any, *, in_json: bool = False) -> _Reader | None:
    """None where the driver's own value will do."""
    kind: Any = _required(hint)
    if (collection := get_origin(kind)) in (frozenset, tuple):
        read = _reader(get_args(kind)[0], in_json=in_json)
        return (lambda items: collection(map(read, items))) if read else collection
    if isinstance(kind, type) and issubclass(kind, Enum):
        return kind
    if isinstance(kind, type) and is_dataclass(kind):
        readers = {name: _reader(each, in_json=True) for name, each in get_type_hints(kind).items()}
        return lambda stored: kind(
            **{name: _read(readers[name], value) for name, value in stored.items()}
        )
    return datetime.fromisoformat if in_json and kind is datetime else None


def _read(read: _Reader | None, value: Any) -> Any:
    return value if read is None or value is None else read(value)
