"""A server of these tests' own: it logs the plain owner's plans, and analyses only when told."""

import os
from contextlib import nullcontext

import psycopg
import pytest

from tests.integration.cost.meter import SERVER_SETTINGS, log_the_owners_work
from tests.support.pgbouncer import PgBouncer
from tests.support.postgres import PostgresServer


@pytest.fixture(scope="module")
def server():
    with PostgresServer(settings=SERVER_SETTINGS) as started:
        with psycopg.connect(started.url(), autocommit=True) as superuser:
            log_the_owners_work(superuser)
        yield started


@pytest.fixture(scope="module")
def endpoint(server):
    is_pooled = os.environ.get("BULKJOBS_TEST_PGBOUNCER") == "1"
    with PgBouncer(server) if is_pooled else nullcontext(server) as chosen:
        yield chosen
