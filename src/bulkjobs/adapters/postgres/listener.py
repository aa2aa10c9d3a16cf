"""LISTEN, which only wakes a worker early. Its timer finds whatever is missed here."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psycopg

from bulkjobs.adapters.postgres.database import Database, is_behind_pooler
from bulkjobs.adapters.postgres.unit_of_work import CHANNEL

_RECONNECT_AFTER = 1.0
_LOOK_UP_EVERY = 0.5


@contextmanager
def listening(database: Database, wake: Callable[[], None]) -> Iterator[None]:
    done = threading.Event()
    arguments = (database, wake, done)
    threading.Thread(target=_listen, args=arguments, name="bulkjobs-listen", daemon=True).start()
    try:
        yield
    finally:
        done.set()


def _listen(database: Database, wake: Callable[[], None], done: threading.Event) -> None:
    while not done.is_set():
        try:
            with database.connect() as driver:
                if is_behind_pooler(driver):
                    return  # it would leave LISTEN in a session that others go on to use
                driver.execute(f"LISTEN {CHANNEL}")
                wake()  # for whatever was announced while nobody listened
                while not done.is_set():
                    for _ in driver.notifies(timeout=_LOOK_UP_EVERY):
                        wake()
        except psycopg.Error:
            done.wait(_RECONNECT_AFTER)
