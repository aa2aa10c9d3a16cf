"""One tenant's records, and the journal that rolls a transaction back."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from bulkjobs.domain.access.tenants import Tenant
from bulkjobs.domain.audit import AuditEntry
from bulkjobs.domain.inventory.devices import Device
from bulkjobs.domain.inventory.import_traces import Trace
from bulkjobs.domain.inventory.imports import Import
from bulkjobs.domain.inventory.sources import SourceRecord
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.targets import Target
from bulkjobs.domain.notices import Letter
from bulkjobs.domain.remote.attempts import Attempt
from bulkjobs.domain.remote.links import Link
from bulkjobs.domain.remote.ordering import LateRun
from bulkjobs.domain.remote.pins import Pin

Key = TypeVar("Key")
Value = TypeVar("Value")


@dataclass
class Tables:
    tenant: dict[str, Tenant] = field(default_factory=dict)
    devices: dict[str, Device] = field(default_factory=dict)
    source_records: dict[str, Mapping[str, SourceRecord]] = field(default_factory=dict)  # by serial
    imports: dict[str, Import] = field(default_factory=dict)
    traces: dict[tuple[str, str], Trace] = field(default_factory=dict)
    jobs: dict[str, Job] = field(default_factory=dict)
    targets: dict[str, dict[int, Target]] = field(default_factory=dict)  # by job, then position
    audit: dict[int, AuditEntry] = field(default_factory=dict)
    attempts: dict[str, Attempt] = field(default_factory=dict)
    links: dict[tuple[str, str], Link] = field(default_factory=dict)
    pins: dict[tuple[str, str], Pin] = field(default_factory=dict)
    late_runs: dict[tuple[str, str], LateRun] = field(default_factory=dict)
    notices: dict[str, Letter] = field(default_factory=dict)
    sealed_seed: dict[str, bytes] = field(default_factory=dict)
    records: dict[type, dict[str, Any]] = field(default_factory=dict)


@dataclass
class Home:
    """A tenant's transactions run one at a time, so nothing inside it needs a lock."""

    tables: Tables = field(default_factory=Tables)
    lock: threading.Lock = field(default_factory=threading.Lock)


class Journal:
    """Records are immutable, so putting the old ones back is the whole of a rollback."""

    def __init__(self) -> None:
        self._undo: list[Callable[[], object]] = []

    def put(self, table: dict[Key, Value], key: Key, value: Value) -> None:
        if key in table:
            self._undo.append(partial(table.__setitem__, key, table[key]))
        else:
            self._undo.append(partial(table.pop, key))
        table[key] = value

    def drop(self, table: dict[Key, Value], key: Key) -> None:
        if key in table:
            self._undo.append(partial(table.__setitem__, key, table.pop(key)))

    def keep(self) -> None:
        self._undo.clear()

    def roll_back(self) -> None:
        while self._undo:
            self._undo.pop()()


class Store:
    def __init__(self, tables: Tables, journal: Journal) -> None:
        self._tables, self._journal = tables, journal


def within(campuses: frozenset[str] | None, campus: str | None) -> bool:
    return campuses is None or campus in campuses
