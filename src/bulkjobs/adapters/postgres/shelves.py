"""A tenant's few records of one kind, in a table whose columns are the record's attributes."""

from dataclasses import fields
from functools import cache
from typing import Any, Generic

from sqlalchemy import Executable, TableClause, bindparam, column, delete, select, table
from sqlalchemy.dialects.postgresql import insert

from bulkjobs.adapters.postgres.pipeline import Row
from bulkjobs.adapters.postgres.transaction import Transaction
from bulkjobs.ports.storage import Record


class _Statements:
    def __init__(self, name: str, kind: Any) -> None:
        self.names = [each.name for each in fields(kind)]
        shelf: TableClause = table(
            name, *map(column, ["tenant_id", *self.names]), schema="bulkjobs"
        )
        tenant, key, *rest = shelf.columns
        ours = tenant == bindparam("tenant")
        adding = insert(shelf)
        self.all = select(key, *rest).where(ours).order_by(key)
        self.one = select(key, *rest).where(ours, key == bindparam("key"))
        self.remove = delete(shelf).where(ours, key == bindparam("key"))
        self.save: Executable = adding.on_conflict_do_update(
            index_elements=[tenant, key],
            set_={each: adding.excluded[each] for each in self.names},
        )


_statements = cache(_Statements)


class PostgresShelf(Generic[Record]):
    def __init__(self, transaction: Transaction, name: str, kind: type[Record]) -> None:
        self._sql, self._kind = transaction, kind
        self._statements = _statements(name, kind)  # type: ignore[arg-type]

    def get(self, key: str) -> Record | None:
        rows = self._sql.execute(self._statements.one, {"tenant": self._sql.tenant, "key": key})
        return self._record(rows[0]) if rows else None

    def all(self) -> list[Record]:
        rows = self._sql.execute(self._statements.all, {"tenant": self._sql.tenant})
        return list(map(self._record, rows))

    def save(self, *records: Record) -> None:
        rows = [
            {name: _stored(getattr(record, name)) for name in self._statements.names}
            | {"tenant_id": self._sql.tenant}
            for record in records
        ]
        if rows:
            self._sql.execute(self._statements.save, rows)

    def remove(self, *keys: str) -> None:
        if rows := [{"tenant": self._sql.tenant, "key": key} for key in keys]:
            self._sql.execute(self._statements.remove, rows)

    def _record(self, row: Row) -> Record:
        return self._kind(*(frozenset(cell) if isinstance(cell, list) else cell for cell in row))


def _stored(value: Any) -> Any:
    return sorted(map(str, value)) if isinstance(value, frozenset) else value
