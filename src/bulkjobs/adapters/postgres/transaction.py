"""One transaction on one connection.

Statements are written out as SQL and go down the pipeline, with each batch
as one array or JSON parameter.
"""

import json
import re
from collections.abc import Collection, Hashable, Iterable
from contextlib import suppress
from datetime import datetime
from types import TracebackType
from typing import Any, Self

import msgspec
import psycopg
from psycopg.pq import TransactionStatus
from sqlalchemy import Connection

from bulkjobs.adapters.postgres.database import Borrowed, Database, PooledConnection
from bulkjobs.adapters.postgres.errors import DATABASE_ERRORS, fault_of
from bulkjobs.adapters.postgres.pipeline import COMMIT, Opening, Row

_OPEN = (TransactionStatus.INTRANS, TransactionStatus.INERROR)
_JSON_ESCAPE = re.compile(r"\\(?:u....|.)")


class Transaction:
    """`opening` holds the first statements, which travel with BEGIN; `opened` gets their rows."""

    _connection: Borrowed
    _link: PooledConnection

    def __init__(self, database: Database, opening: Opening, tenant: str | None = None) -> None:
        self.tenant = tenant
        self.opened: list[list[Row]] = []
        self._database, self._opening = database, opening
        self._is_committing = self._is_begun = self._is_handed_on = False
        self._foreseen: dict[tuple[Hashable, ...], Any] = {}

    def __enter__(self) -> Self:
        if self._is_begun:
            return self
        # A pooled connection may have died while it lay idle. Nothing has been done on it yet.
        for is_last_try in (False, True):
            try:
                self._connection, self._link = self._database.borrow()
            except DATABASE_ERRORS as error:
                raise fault_of(error, folder=self._database.folder) or error from None
            try:
                self._link.queue_begin(self._opening)
                self.opened = self._link.pipeline.flush()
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
        if not self._is_handed_on:
            self._release()
        if isinstance(error, DATABASE_ERRORS) and (
            fault := fault_of(error, committing=self._is_committing, folder=self._database.folder)
        ):
            raise fault from error

    def write(self, statement: str, **parameters: Any) -> None:
        """It may wait to travel with the next query or the commit, and then so does its error."""
        self._foreseen.clear()
        parameters["tenant"] = self.tenant
        self._link.pipeline.queue(statement, parameters)
        if self._link.pipeline.is_full:
            self._link.pipeline.send()  # so the server stores one batch while we make the next

    def foresee(self, answer: object, *question: Hashable) -> None:
        self._foreseen[question] = answer

    def recall(self, *question: Hashable) -> Any:
        """What was foreseen, once, unless something has been written since. Otherwise None."""
        return self._foreseen.pop(question, None)

    def rows(self, statement: str, **parameters: Any) -> list[Row]:
        parameters["tenant"] = self.tenant
        self._link.pipeline.queue(statement, parameters)
        return self._link.pipeline.flush()[-1]

    def set_local(self, name: str, value: str) -> None:
        self._link.pipeline.queue(set_local(name, value))

    @property
    def connection(self) -> Connection:
        """A host's way into this transaction."""
        assert isinstance(self._connection, Connection)
        self._link.pipeline.flush()
        return self._connection

    @property
    def driver(self) -> psycopg.Connection[Any]:
        self._link.pipeline.flush()
        return self._link.driver

    def commit(self, then: "Transaction | None" = None) -> bool:
        """Returns whether `then` has begun too, and has taken the connection over."""
        link, pipeline = self._link, self._link.pipeline
        if pipeline.is_under_way:
            pipeline.flush()
        if link.driver.pgconn.transaction_status != TransactionStatus.INTRANS:
            # A host's query failed or committed. COMMIT would now roll back, and report no error.
            raise psycopg.InternalError("the transaction ended before its commit")
        self._is_committing, commits = True, pipeline.commits
        pipeline.queue(COMMIT, {})
        # Only an idle session tells autovacuum of its dead rows, so a run must end now and then.
        may_go_on = link.has_fresh_plans and self._database.has_spare_connection
        then = then if may_go_on else None
        if then:
            link.queue_begin(then._opening)
        try:
            opened = pipeline.flush()
        except psycopg.Error:
            if pipeline.commits == commits:
                raise
            then = None  # the fault is its own, to meet again when it begins by itself
        if link.commit_is_in_doubt:
            raise psycopg.OperationalError("a Citus worker did not confirm the commit")
        self._is_committing = False
        if then:
            then._connection, then._link, then.opened = self._connection, link, opened
            then._is_begun = self._is_handed_on = True
        return self._is_handed_on

    def _release(self) -> None:
        pipeline, session = self._link.pipeline, self._link.driver.pgconn
        pipeline.discard()
        if session.transaction_status in _OPEN and not session.pipeline_status:
            with suppress(*DATABASE_ERRORS):
                pipeline.queue("ROLLBACK")
                pipeline.flush()
        if session.transaction_status != TransactionStatus.IDLE or session.pipeline_status:
            self._connection.invalidate()
        self._connection.close()


def _plain(value: object) -> object:
    """A host's value may be of a subclass, as those of pandas are."""
    if isinstance(value, datetime):
        return value.isoformat()
    return json.loads(json.dumps(value))


_encode = msgspec.json.Encoder(enc_hook=_plain).encode


def as_json(value: object) -> str:
    return _encode(value).decode()


def array(values: Iterable[Any]) -> str:
    """A PostgreSQL array, several times faster than the driver makes one.

    JSON quotes the same way, except that a backslash in an array only protects what follows it.
    """
    return "{" + _JSON_ESCAPE.sub(_array_escape, as_json(list(values))[1:-1]) + "}"


# With `any_of(campuses)`, so that None lets every campus through.
IN_CAMPUSES = "coalesce(campus = ANY (%(campuses)s::text[]), true)"


def any_of(values: Collection[str] | None) -> str | None:
    return None if values is None else array(values)


def _array_escape(escape: re.Match[str]) -> str:
    character: str = json.loads(f'"{escape[0]}"')
    return "\\" + character


def set_local(name: str, value: str) -> str:
    """SET takes no parameters. This quoting means the same under any server setting."""
    return f"SET LOCAL {name} = E'" + value.replace("\\", "\\\\").replace("'", "''") + "'"
