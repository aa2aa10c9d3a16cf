import pytest

from tests.support.postgres import PostgresServer


@pytest.fixture(scope="package")
def timed_postgres():
    """On TCP, for the proxy, and with the commit times that the checker needs."""
    settings = {"fsync": "off", "track_commit_timestamp": "on"}
    with PostgresServer(tcp=True, settings=settings) as server:
        yield server
