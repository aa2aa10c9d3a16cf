"""Running a suite that was written for memory once more, on PostgreSQL."""

import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import psycopg

import bulkjobs
from tests.support.pgbouncer import PgBouncer
from tests.support.postgres import PostgresServer


def suites_in(package: str) -> dict[str, type]:
    """A class for each test module, whose tests take their fixtures from whoever adopts it."""
    suites = {}
    for module in pkgutil.iter_modules(import_module(package).__path__):
        if module.name.startswith("test_"):
            members = vars(import_module(f"{package}.{module.name}")).items()
            tests = {name: staticmethod(test) for name, test in members if name.startswith("test_")}
            name = module.name.title().replace("_", "")
            suites[name] = type(name, (), tests)
    return suites


@contextmanager
def migrated(
    postgres: PostgresServer, endpoint: PostgresServer | PgBouncer, login: str
) -> Iterator[str]:
    """The URL of a new database that has our schema."""
    with postgres.database(login) as name:
        url = endpoint.url(name, login)
        with bulkjobs.connect(url) as app:
            app.upgrade()
        yield url


def empty(app: bulkjobs.App, url: str) -> None:
    """Ready the database for the next test, which is far quicker than making another."""
    for tenant in app.tenants():
        app.admin(tenant.slug).delete(confirm=tenant.slug)
    with psycopg.connect(url) as connection:
        connection.execute("UPDATE bulkjobs.heartbeat SET seen_at = NULL")
