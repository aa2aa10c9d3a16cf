"""Sparing a command work that only delays its start."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_USUAL = gc.get_threshold()


def collect_rarely() -> None:
    """The collector would walk all the imported code again and again, and once more at exit."""
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)


def collect_as_usual() -> None:
    """For a process that has started up and keeps running, whose garbage would pile up."""
    gc.freeze()
    gc.set_threshold(*_USUAL)


@contextmanager
def hiding(*packages: str) -> Iterator[None]:
    """Within it, those that are not loaded yet seem not to be installed."""

    class Finder:
        def find_spec(self, name: str, *_: object, **__: object) -> None:
            if name in packages:
                raise ModuleNotFoundError(name)

    sys.meta_path.insert(0, finder := Finder())
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
