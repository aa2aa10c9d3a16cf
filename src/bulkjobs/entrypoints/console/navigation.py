"""The menu, with the entries that are open to the user."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from bulkjobs.domain.access.grants import Permission
from bulkjobs.entrypoints.console.tasks import Task


class Entry(NamedTuple):
    path: str
    icon: str
    label: str
    needs: str | None = None
    also: tuple[str, ...] = ()  # other paths under which it is the current one
    is_current: bool = False


_HOME = Entry("/", "home", "Home")
_DEVICES = Entry("/devices", "laptop", "All devices", also=("/disagreements",))
_IMPORTS = Entry("/imports", "upload", "Imports", Permission.INVENTORY, ("/devices/import",))
_ACTIVITY = (
    Entry("/jobs", "layers", "Jobs"),
    Entry("/approvals", "shield", "Approvals", Permission.APPROVE),
    Entry("/audit", "book", "Audit trail", Permission.AUDIT),
)
_SETTINGS = (
    Entry("/admin", "settings", "Administration", Permission.ADMIN),
    Entry("/account", "person", "Your account"),
)


def navigation(
    path: str, tasks: Mapping[str, Task], may: Callable[[str], bool]
) -> dict[str, list[Entry]]:
    forms = [Entry(f"/new/{task.key}", task.key, task.title) for task in tasks.values()]
    sections = {
        "": [_HOME],
        "Devices": [_DEVICES, *forms, _IMPORTS],
        "Activity": [*_ACTIVITY],
        "Settings": [*_SETTINGS],
    }
    owners = {
        start: entry
        for entries in sections.values()
        for entry in entries
        for start in (entry.path, *entry.also)
        if path == start or path.startswith(f"{start}/")
    }
    current = owners.get(max(owners, key=len, default=""))
    return {
        heading: [
            e._replace(is_current=e is current) for e in entries if not e.needs or may(e.needs)
        ]
        for heading, entries in sections.items()
    }
