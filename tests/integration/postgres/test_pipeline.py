"""What we send past the driver: batches of any size, and arrays of any text."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from uuid import UUID

import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bulkjobs.adapters.postgres import pipeline
from bulkjobs.adapters.postgres.database import Database
from bulkjobs.adapters.postgres.transaction import Transaction, array, as_json
from bulkjobs.ports.faults import Unavailable
from tests.support.postgres import OWNER
from tests.support.reading import read_inventory
from tests.support.reruns import migrated
from tests.support.school import eventually

ECHO = "SELECT %(text)s::text"
AWKWARD = [*"\t\n\r\b\f\x01\x1f\x7f\\\"'{}, tu0é🙂\u2028", "NULL", "\\u0009", "%(text)s"]
TEXTS = st.lists(st.sampled_from(AWKWARD), max_size=6).map("".join)


@pytest.fixture(scope="module")
def database(postgres, database_endpoint):
    with migrated(postgres, database_endpoint, OWNER) as url, closing(Database(url)) as opened:
        yield opened


@pytest.mark.parametrize("room", [0, 3, 7, 1_000])
def test_each_query_gets_its_own_answer_wherever_the_queue_fills(database, monkeypatch, room):
    monkeypatch.setattr(pipeline, "MAX_QUEUED_BYTES", room)
    with Transaction(database, [(ECHO, {"text": "one"}), (ECHO, {"text": "two"})]) as sql:
        assert sql.opened == [[("one",)], [("two",)]]
        for text in ("a", "bb", "cccc", "dddddddd"):
            sql.write(ECHO, text=text.upper())
            assert sql.rows(ECHO, text=text) == [(text,)]


def test_the_error_of_a_write_that_was_sent_ahead_stops_the_commit(database, monkeypatch):
    monkeypatch.setattr(pipeline, "MAX_QUEUED_BYTES", 0)
    with Transaction(database, ()) as sql:
        for divisor in (1, 0, 1):
            sql.write("SELECT 1 / %(divisor)s::int", divisor=divisor)
        with pytest.raises(psycopg.errors.DivisionByZero):
            sql.commit()
    assert read_back(database, ["still usable"]) == ["still usable"]


def test_a_transaction_that_is_given_up_with_a_write_under_way_leaves_nothing(database):
    lock = "SELECT pg_advisory_xact_lock(7), %(text)s::text"
    with Transaction(database, ()) as sql:
        sql.write(lock, text="x" * (pipeline.MAX_QUEUED_BYTES + 1))
    with Transaction(database, ()) as sql:
        assert sql.rows(lock, text="free") == [("", "free")]


def test_a_connection_lost_in_a_large_write_leaves_no_doubt_about_the_commit(database):
    last_words = "SELECT pg_terminate_backend(pg_backend_pid()), %(text)s::text"
    with pytest.raises(Unavailable) as caught, Transaction(database, ()) as sql:  # noqa: PT012
        sql.write(last_words, text="x" * (pipeline.MAX_QUEUED_BYTES + 1))
        sql.commit()
    assert caught.type is Unavailable


def test_thousands_of_rows_with_udids_are_imported_and_imported_again(school):
    def export(room):
        header = "Name,Serial Number,UDID,Site,Room,Asset Tag,Last Check-in"
        rows = (
            f"Mac {n},C02X{n:08},{UUID(int=n + 1)},North,{room},T{n},2025-03-09 14:05:11"
            for n in range(7_001)
        )
        return read_inventory("\n".join([header, *rows]).encode())

    assert school.me.import_devices(export("Store").rows).added == 7_001
    assert school.me.import_devices(export("Lab").rows).changed == 7_001
    assert school.sql(
        """SELECT location, count(DISTINCT record_id) FROM bulkjobs.devices
           JOIN bulkjobs.links USING (tenant_id, serial) GROUP BY location"""
    ) == [("Lab", 7_001)]


def test_a_job_runs_on_the_pure_python_build_of_psycopg(school):
    serials = school.stock(70)
    subprocess.run(
        [sys.executable, "-m", "bulkjobs", "set-location", "Lab", *serials],
        env=os.environ | school.environ | {"PSYCOPG_IMPL": "python"},
        check=True,
    )
    assert school.sql("SELECT location, count(*) FROM bulkjobs.devices GROUP BY 1") == [("Lab", 70)]


def read_back(database, values):
    with Transaction(database, ()) as sql:
        return sql.rows("SELECT %(values)s::text[]", values=array(values))[0][0]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(values=st.lists(st.none() | TEXTS))
def test_an_array_is_read_as_it_was_written(database, values):
    assert read_back(database, values) == values


def test_an_array_holds_every_character_that_postgresql_can(database):
    text = "".join(map(chr, [*range(1, 0xD800), *range(0xE000, sys.maxunicode + 1)]))
    assert read_back(database, [text]) == [text]
    with pytest.raises(psycopg.DataError, match="NUL"):
        read_back(database, ["a\0b"])


def test_a_value_of_a_subclass_or_of_any_size_comes_back_as_it_went(database):
    text, time = (
        type("Text", (str,), {})("é"),
        type("Time", (datetime,), {})(2026, 1, 2, tzinfo=UTC),
    )
    with Transaction(database, []) as sql:
        [(read,)] = sql.rows("SELECT %(it)s::jsonb", it=as_json([text, time, 2**70 + 1]))
    assert read == ["é", "2026-01-02T00:00:00+00:00", 2**70 + 1]


def test_who_gives_the_last_connection_back_cannot_snatch_it_again(school, monkeypatch):
    monkeypatch.setattr("bulkjobs.adapters.postgres.database.POOL_SIZE", 1)
    served = []

    def borrow(name):
        with Transaction(database, ()):
            served.append(name)

    with closing(Database(school.url)) as database, ThreadPoolExecutor() as threads:
        with Transaction(database, ()):
            threads.submit(borrow, "a page")
            eventually(database._first_in_line.locked)
        borrow("a worker")
    assert served == ["a page", "a worker"]
