"""Durable bulk jobs on device fleets. Start with `connect`.

The names are listed in `api`, and loaded at first use so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bulkjobs.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        # Importing one of our modules by name asks here first, and must not load everything.
        if name == "__all__" or name[0].isupper() or name in ("connect", "every"):
            return getattr(import_module("bulkjobs.api"), name)
        raise AttributeError(f"module 'bulkjobs' has no attribute {name!r}")
