"""Other tests prove little unless their databases are what the fixtures promise."""

import psycopg

from tests.support.pgbouncer import PgBouncer
from tests.support.postgres import OWNER, PostgresServer

POWERS = "SELECT rolsuper, rolcreaterole, rolbypassrls FROM pg_roles WHERE rolname = current_user"


def test_database_url_is_a_superuser(database_url: str) -> None:
    with psycopg.connect(database_url) as connection:
        assert connection.execute(POWERS).fetchone() == (True, True, True)


def test_owner_url_owns_its_database_and_nothing_more(owner_url: str) -> None:
    with psycopg.connect(owner_url) as connection:
        connection.execute("CREATE SCHEMA mine")
        assert connection.execute(POWERS).fetchone() == (False, False, False)


def test_a_tcp_server_keeps_its_urls_and_settings_across_a_crash() -> None:
    with PostgresServer(tcp=True, settings={"max_connections": "17"}) as server:
        url = server.url(server.create_database(OWNER), OWNER)
        server.restart(immediate=True)

        with psycopg.connect(url) as connection:
            assert connection.info.host == "127.0.0.1"
            assert connection.execute("SHOW max_connections").fetchone() == ("17",)
        assert "automatic recovery" in server.log()


def test_the_pooler_lends_one_server_connection_to_two_clients(postgres: PostgresServer) -> None:
    with (
        postgres.database() as name,
        PgBouncer(postgres) as pooler,
        psycopg.connect(pooler.url(name), autocommit=True) as first,
        psycopg.connect(pooler.url(name), autocommit=True) as second,
    ):
        backend = "SELECT pg_backend_pid()"
        assert first.execute(backend).fetchone() == second.execute(backend).fetchone()
