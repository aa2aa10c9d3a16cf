"""One transaction on one connection.

Statements on the hot path are written out as SQL and go straight to the driver, with each batch
as one array or JSON parameter. The rest are built with SQLAlchemy Core.
"""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from types import TracebackType
from typing import Any, Self

from psycopg.pq import TransactionStatus
from sqlalchemy import Connection, Executable

from bulkjobs.adapters.postgres.database import Database, Link
from bulkjobs.adapters.postgres.errors import DATABASE_ERRORS, fault_of

Row = Sequence[Any]


class Transaction:
    """`opening` holds the first statements, which travel with BEGIN; `opened` gets their rows."""

    connection: Connection
    _link: Link

    def __init__(self, database: Database, opening: str, tenant: str | None = None) -> None:
        self.tenant = tenant
        self.opened: list[list[Row]] = []
        self._database, self._opening = database, opening
        self._is_committing = False

    def __enter__(self) -> Self:
        # A pooled connection may have died while it lay idle. Nothing has been done on it yet.
        for is_last_try in (False, True):
            try:
                self.connection, self._link = self._database.borrow()
            except DATABASE_ERRORS as error:
                raise fault_of(error) or error from None
            try:
                cursor = self._link.cursor
                cursor.execute(self._link.opening() + self._opening, prepare=False)
                self.opened = [
                    cursor.fetchall()
                    for _ in cursor.results()
                    if cursor.pgresult and cursor.pgresult.nfields
                ]
                break
            except BaseException as error:
                if is_last_try or not self._link.driver.broken:
                    self.__exit__(type(error), error, None)
                    raise
                self._release()
                self._database.close()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self._release()
        is_ours = isinstance(error, DATABASE_ERRORS)
        if error and is_ours and (fault := fault_of(error, committing=self._is_committing)):
            raise fault from error

    def rows(self, statement: str, **parameters: Any) -> list[Row]:
        parameters["tenant"] = self.tenant
        return self._link.cursor.execute(statement, parameters).fetchall()

    def write(self, statement: str, **parameters: Any) -> None:
        parameters["tenant"] = self.tenant
        self._link.cursor.execute(statement, parameters)

    def set_local(self, statements: str) -> None:
        self._link.cursor.execute(statements, prepare=False)

    def execute(self, statement: Executable, parameters: Any = None) -> list[Row]:
        result = self.connection.execute(statement, parameters)
        return list(result) if result.returns_rows else []

    def commit(self) -> None:
        self._is_committing = True
        self._link.driver.commit()
        self._is_committing = False

    def _release(self) -> None:
        session = self._link.driver.pgconn
        if session.transaction_status in (TransactionStatus.INTRANS, TransactionStatus.INERROR):
            # Past the driver, which would answer a rollback by dropping its prepared statements.
            with suppress(*DATABASE_ERRORS):
                session.exec_(b"ROLLBACK")
        if session.transaction_status != TransactionStatus.IDLE:
            self.connection.invalidate()
        self.connection.close()


def _plain(value: object) -> object:
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    raise TypeError(f"{type(value).__name__} cannot be stored")


as_json = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, separators=(",", ":"), default=_plain
).encode


def array(values: Iterable[Any]) -> str:
    """A PostgreSQL array, several times faster than the driver makes one.

    It quotes as JSON does, but for control characters, so it is only for checked text and keys.
    """
    return "{" + as_json(list(values))[1:-1] + "}"


def literal(text: str) -> str:
    """For SET, which takes no parameters. It means the same under any server setting."""
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'"
