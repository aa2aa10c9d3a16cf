"""Python's garbage collector, set for how long this process will live."""

import atexit
import gc

_USUAL = gc.get_threshold()


def collect_rarely() -> None:
    """It would walk all the imported code again and again, and once more at exit."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def collect_as_usual() -> None:
    """For a process that has started up and keeps running, whose garbage would pile up."""
    gc.freeze()
    gc.set_threshold(*_USUAL)
