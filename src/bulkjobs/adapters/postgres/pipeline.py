"""Statements that queue up, and travel to the server together when an answer is needed.

This is libpq's pipeline mode, through psycopg's `pq` module. psycopg's own pipeline spends more
Python on each statement than the server spends on most of ours.
"""

import re
from collections.abc import Generator, Mapping, Sequence
from functools import lru_cache
from itertools import count
from typing import Any

import psycopg
from psycopg.adapt import Transformer
from psycopg.errors import error_from_result
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult
from psycopg.waiting import Ready, Wait

Row = tuple[Any, ...]
Opening = Sequence[tuple[str, Mapping[str, Any] | None]]

COMMIT = "COMMIT"
MAX_QUEUED_BYTES = 1 << 17

_PARAMETER = re.compile(r"%\((\w+)\)s")
_FINE = (ExecStatus.COMMAND_OK, ExecStatus.TUPLES_OK)


class Pipeline:
    def __init__(self, driver: psycopg.Connection[Any], *, prepares: bool) -> None:
        self._driver, self._prepares = driver, prepares
        self._queued: list[tuple[str, list[bytes | None] | None]] = []
        self._queued_bytes = 0
        self.commits = 0  # that the server has confirmed
        self._sent: list[str | None] = []  # the statement of each result to come; None ends a send
        self._prepared: dict[str, bytes] = {}
        self._preparing: dict[str, bytes] = {}
        self._numbers = count()
        self._readers: dict[str, psycopg.abc.Transformer] = {}

    def queue(self, statement: str, parameters: Mapping[str, Any] | None = None) -> None:
        """Given parameters, even none, the statement is one of a fixed few, and is prepared."""
        values = None
        if parameters is not None:
            values = [_encoded(parameters[name]) for name in _numbered(statement)[1]]
            self._queued_bytes += sum(map(len, filter(None, values)))
        self._queued.append((statement, values))

    @property
    def is_full(self) -> bool:
        return self._queued_bytes > MAX_QUEUED_BYTES

    def discard(self) -> None:
        self._queued, self._queued_bytes = [], 0

    @property
    def is_under_way(self) -> bool:
        return bool(self._sent)

    def send(self) -> None:
        """Set the server to work on what is queued. Its answers wait for the next `flush`."""
        session, queued = self._driver.pgconn, self._queued
        self.discard()
        session.enter_pipeline_mode()
        for statement, values in queued:
            self._send(statement, values)
        session.pipeline_sync()
        self._sent.append(None)
        if session.flush():
            self._driver.wait(self._rest_of_sending())

    def flush(self) -> list[list[Row]]:
        """Run what is queued, up to the first error. Returns the rows of each query in it."""
        if self._queued:
            self.send()
        if not (sent := self._sent):
            return []
        preparing, self._sent, self._preparing = self._preparing, [], {}
        results = self._driver.wait(self._results(len(sent)))
        self._driver.pgconn.exit_pipeline_mode()
        answers = []
        for statement, result in zip(sent, results, strict=True):
            if statement is None:
                continue
            if (status := result.status) not in _FINE:
                raise error_from_result(result)
            if statement in preparing:
                self._prepared[statement] = preparing.pop(statement)
            elif statement == COMMIT:
                self.commits += 1
            elif status == ExecStatus.TUPLES_OK:
                answers.append(self._rows(statement, result))
        return answers

    def _send(self, statement: str, values: list[bytes | None] | None) -> None:
        session = self._driver.pgconn
        if values is None:
            session.send_query_params(statement.encode(), None)
        elif not self._prepares:
            session.send_query_params(_numbered(statement)[0], values)
        elif name := self._prepared.get(statement) or self._preparing.get(statement):
            session.send_query_prepared(name, values)
        else:
            name = self._preparing[statement] = b"bulkjobs_%d" % next(self._numbers)
            session.send_prepare(name, _numbered(statement)[0])
            session.send_query_prepared(name, values)
            self._sent.append(statement)
        self._sent.append(statement)

    def _rest_of_sending(self) -> Generator[Wait, Ready | int, None]:
        session = self._driver.pgconn
        while session.flush():
            # The server may stop reading until we have read what it has for us.
            if (yield Wait.RW) & Ready.R:
                session.consume_input()

    def _results(self, many: int) -> Generator[Wait, Ready | int, list[PGresult]]:
        session, results = self._driver.pgconn, list[PGresult]()
        while len(results) < many:
            while session.is_busy():
                if (yield Wait.R):
                    session.consume_input()
            if (result := session.get_result()) is None:
                raise psycopg.OperationalError("the connection was lost")
            results.append(result)
            if result.status != ExecStatus.PIPELINE_SYNC:
                session.get_result()  # the None that ends each statement's results
        return results

    def _rows(self, statement: str, result: PGresult) -> list[Row]:
        if is_new := statement not in self._readers:
            self._readers[statement] = Transformer(self._driver)
        reader = self._readers[statement]
        reader.set_pgresult(result, set_loaders=is_new)
        rows: list[Row] = reader.load_rows(0, result.ntuples, tuple)
        result.clear()  # the reader would keep it, however large, until the statement's next use
        return rows


@lru_cache(maxsize=1_024)
def _numbered(statement: str) -> tuple[bytes, list[str]]:
    """The statement with $1 for its first `%(name)s`, and so on; and the names in that order."""
    names = list(dict.fromkeys(_PARAMETER.findall(statement)))
    return _PARAMETER.sub(lambda found: f"${names.index(found[1]) + 1}", statement).encode(), names


def _encoded(value: object) -> bytes | None:
    if value is None:
        return None
    text = str(value)
    if "\0" in text:  # libpq would silently cut it short
        raise psycopg.DataError("PostgreSQL text cannot hold a NUL")
    return text.encode()
