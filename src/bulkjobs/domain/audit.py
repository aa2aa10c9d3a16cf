"""The append-only record of what was done, by whom."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

# Actors that are not users. A user's name cannot begin with this mark.
NOT_A_USER = "@"
OPERATOR = "@operator"
HOST = "@host"


def connector_actor(name: str) -> str:
    return f"@connector/{name}"


class Act(NamedTuple):
    """What the entries of one action share."""

    at: datetime
    actor: str
    action: str
    job_id: str | None = None
    field: str | None = None
    source: str | None = None  # of an import
    import_id: str | None = None


class AuditEntry(NamedTuple):
    act: Act
    serial: str | None = None
    campus: str | None = None
    before: str | None = None
    after: str | None = None
    detail: Mapping[str, Any] | None = None


class Gap(NamedTuple):
    """A time in which a name was another campus's. None is an open end."""

    campus: str
    after: datetime | None
    until: datetime | None

    def covers(self, time: datetime) -> bool:
        return (self.after is None or time > self.after) and time <= (self.until or time)


class AuditFilter(NamedTuple):
    """None means any."""

    campuses: frozenset[str] | None = None  # an entry of no campus is in no list of them
    since: datetime | None = None
    until: datetime | None = None  # itself left out
    actor: str | None = None
    action: str | None = None
    job_id: str | None = None
    import_rows: bool = True  # an import's entries about single devices
    gaps: tuple[Gap, ...] = ()


class ActionCount(NamedTuple):
    actor: str
    action: str
    entries: int
    last_at: datetime


def in_runs(entries: Iterable[AuditEntry]) -> Iterator[tuple[Act, list[AuditEntry]]]:
    """The order in which they are stored: each act's by campus, so that it can be indexed once."""
    for act, alike in groupby(entries, attrgetter("act")):
        yield act, sorted(alike, key=lambda entry: entry.campus or "")
