"""Connections: opening them, fitting them out, and lending them."""

import re
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.json import set_json_loads
from psycopg.types.string import TextLoader
from sqlalchemy import (
    Connection,
    Engine,
    NullPool,
    Pool,
    PoolProxiedConnection,
    QueuePool,
    create_engine,
    exc,
)

from bulkjobs.adapters.postgres import citus, schema
from bulkjobs.adapters.postgres.errors import DATABASE_ERRORS, fault_of
from bulkjobs.adapters.postgres.pipeline import Opening, Pipeline
from bulkjobs.domain.refusals import Code, Hint, Refusal

Borrowed = Connection | PoolProxiedConnection

POOL_SIZE = 16
_PATIENCE = 10  # seconds, for a connection from the pool

# A dead peer must be noticed: these apply unless the URL says otherwise.
_CONNECTION_DEFAULTS = {
    "application_name": "bulkjobs",
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "60000",
}

# Every statement of ours looks rows up by key, and must cost what its batch costs whatever the
# statistics say. These leave the planner that one way.
SETTINGS = (
    "enable_seqscan = off",
    "enable_bitmapscan = off",
    "enable_hashjoin = off",
    "enable_mergejoin = off",
    "enable_material = off",
    "enable_memoize = off",
    "cpu_index_tuple_cost = 10",
    "random_page_cost = 1.1",
    "plan_cache_mode = force_generic_plan",
    "max_parallel_workers_per_gather = 0",
    "jit = off",
    # A worker's patience: with a locked device, and the server's with a worker that has frozen.
    "lock_timeout = '250ms'",
    "idle_in_transaction_session_timeout = '15s'",
)
_PLANS_LAST = 2.0  # seconds: one made while a table was tiny must not outlive that for long


@dataclass
class PooledConnection:
    """What is known about one pooled connection."""

    driver: psycopg.Connection[Any]
    pipeline: Pipeline
    settings: Sequence[str]  # what each transaction must set for itself
    planned_at: float
    commit_is_in_doubt: bool = False

    def hear(self, notice: psycopg.errors.Diagnostic) -> None:
        self.commit_is_in_doubt |= citus.is_failed_commit(notice)

    @property
    def has_fresh_plans(self) -> bool:
        return time.monotonic() <= self.planned_at + _PLANS_LAST

    def queue_begin(self, opening: Opening) -> None:
        self.commit_is_in_doubt = False
        self.pipeline.queue("BEGIN ISOLATION LEVEL READ COMMITTED", {})
        for setting in self.settings:
            self.pipeline.queue(f"SET LOCAL {setting}")
        if not self.has_fresh_plans:
            self.planned_at = time.monotonic()
            self.pipeline.queue("DISCARD PLANS", {})
        for statement, parameters in opening:
            self.pipeline.queue(statement, parameters)


class Database:
    """Only `for_host` does it lend SQLAlchemy's connections, whose dialect is slow to load."""

    def __init__(self, url: str, folder: Path | None = None, *, for_host: bool = False) -> None:
        self.folder = folder  # of its data, if it is the embedded one
        self.parameters = _CONNECTION_DEFAULTS | _parse(url)
        pool = QueuePool(self._dbapi, POOL_SIZE, max_overflow=0, timeout=_PATIENCE, use_lifo=True)
        self._engine = _engine_on(pool) if for_host else _BareEngine(pool)
        self._first_in_line = threading.Lock()

    def connect(self) -> psycopg.Connection[Any]:
        """A connection of the caller's own, outside the pool."""
        parameters: dict[str, Any] = self.parameters | {"client_encoding": "UTF8"}
        driver = psycopg.connect(**parameters, autocommit=True, prepare_threshold=None)
        driver.adapters.register_loader("uuid", TextLoader)
        set_json_loads(msgspec.json.decode, driver)
        # PgBouncer carries these two from one server connection to the next.
        driver.execute("SET TimeZone = 'UTC'; SET DateStyle = 'ISO'")
        return driver

    def _dbapi(self) -> Any:
        """SQLAlchemy's type for a connection does not admit psycopg's."""
        return self.connect()

    def borrow(self) -> tuple[Borrowed, PooledConnection]:
        connection = self._engine.connect() if self.has_spare_connection else self._wait_in_line()
        if (link := connection.info.get("link")) is None:
            try:
                link = connection.info["link"] = _fit_out(connection)
            except BaseException:
                connection.invalidate()
                connection.close()
                raise
        return connection, link

    def _wait_in_line(self) -> Borrowed:
        """The pool keeps no line: a thread that gives a connection back would snatch it again."""
        if not self._first_in_line.acquire(timeout=_PATIENCE):
            raise exc.TimeoutError
        try:
            return self._engine.connect()
        finally:
            self._first_in_line.release()

    @property
    def has_spare_connection(self) -> bool:
        pool, is_awaited = self._engine.pool, self._first_in_line.locked()
        return not is_awaited and isinstance(pool, QueuePool) and pool.checkedout() < POOL_SIZE

    def upgrade(self) -> None:
        # On a connection of its own, since those in the pool have dropped their rights.
        engine = _engine_on(NullPool(self._dbapi))
        try:
            with engine.connect() as connection:
                schema.upgrade(connection, driver_of(connection))
        except DATABASE_ERRORS as error:
            raise fault_of(error, folder=self.folder) or error from None

    def distribute(self) -> int:
        try:
            with self.connect() as driver:
                citus.require_fit_cluster(driver)
                self.upgrade()
                count = citus.distribute(driver)
        except DATABASE_ERRORS as error:
            raise fault_of(error) or error from None
        self.close()  # those in the pool were fitted out for plain tables
        return count

    def close(self) -> None:
        self._engine.dispose()


def _engine_on(pool: Pool) -> Engine:
    return create_engine(
        "postgresql+psycopg://",
        pool=pool,
        isolation_level="AUTOCOMMIT",  # a transaction begins with our own first statement
        use_native_hstore=False,
        hide_parameters=True,
    )


class _BareEngine:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool

    def connect(self) -> PoolProxiedConnection:
        return self.pool.connect()

    def dispose(self) -> None:
        self.pool.dispose()
        self.pool = self.pool.recreate()


def is_behind_pooler(driver: psycopg.Connection[Any]) -> bool:
    """A pooler such as PgBouncer gives its client a process id of its own making."""
    return driver.execute("SELECT pg_backend_pid()").fetchone() != (driver.info.backend_pid,)


def _fit_out(connection: Borrowed) -> PooledConnection:
    driver = driver_of(connection)
    schema.require_current(schema.revision_of(driver))
    settings = list(SETTINGS)
    if is_sharded := schema.is_sharded(driver):
        citus.require_plain_login(driver)
        settings = citus.adapted(settings)
    elif schema.skips_policies(driver):
        if not schema.role_is_ready(driver):
            raise Refusal(
                Code.MISCONFIGURED,
                f"This login skips row-level security, and the role {schema.ROLE} that it must "
                "drop to is not set up. Upgrade the database.",
                Hint("upgrade"),
            )
        settings.append(f"ROLE {schema.ROLE}")
    # Behind a pooler the session is not ours: nothing may be left in it, or expected of it.
    is_ours = not is_behind_pooler(driver)
    # Citus passes on to its workers only what a transaction sets for itself.
    if is_ours and not is_sharded:
        driver.execute("".join(f"SET {setting};" for setting in settings))
        settings = []
    pipeline = Pipeline(driver, prepares=is_ours)
    link = PooledConnection(driver, pipeline, settings, time.monotonic())
    if is_sharded:
        driver.add_notice_handler(link.hear)
    return link


def driver_of(connection: Borrowed) -> psycopg.Connection[Any]:
    pooled = connection.connection if isinstance(connection, Connection) else connection
    driver = pooled.driver_connection
    assert isinstance(driver, psycopg.Connection)
    return driver


def _parse(url: str) -> dict[str, Any]:
    """No message quotes the URL, which may hold a password."""
    url = re.sub(r"^postgres(ql)?(\+\w+)?://", "postgresql://", url.strip())
    # libpq would take the rest of a password with a bare @ or / for the host, and show it.
    if re.fullmatch(r"postgresql://([^@/]*@)?[^@?]*(\?\w+=.*)?", url):
        try:
            return dict(conninfo_to_dict(url))
        except (psycopg.ProgrammingError, ValueError):
            pass
    raise Refusal(
        Code.INVALID_INPUT,
        "The database URL is not valid. Write it as postgresql://USER:PASSWORD@HOST:PORT/NAME, "
        "with %40 for an @ and %2F for a / in the password.",
    )
