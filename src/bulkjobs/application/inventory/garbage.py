"""An import makes millions of objects and no cycles. A search for those costs a third of it."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_RARELY = 200_000  # new objects between collections


@contextmanager
def collected_rarely() -> Iterator[None]:
    """Of imports that overlap, only the one that raised the threshold puts it back."""
    usual = gc.get_threshold()
    if is_ours := 0 < usual[0] < _RARELY:
        gc.set_threshold(_RARELY, *usual[1:])
    try:
        yield
    finally:
        if is_ours:
            gc.set_threshold(*usual)
