"""The unit of work, and the few things that are not inside one tenant."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple, Protocol, TypeVar

from bulkjobs.domain.access.credentials import Credential
from bulkjobs.domain.access.grants import Campuses, Grant
from bulkjobs.domain.access.tenants import Tenant, User
from bulkjobs.domain.inventory.campuses import Campus
from bulkjobs.domain.inventory.fields import FieldName
from bulkjobs.domain.inventory.handovers import Handover
from bulkjobs.domain.inventory.sources import Source
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.notices import Destination
from bulkjobs.domain.refusals import Hint
from bulkjobs.domain.remote.connectors import Connector
from bulkjobs.domain.remote.profiles_and_apps import ManagedApp, Profile
from bulkjobs.ports.devices import Audit, Devices, Imports, SourceRecords
from bulkjobs.ports.jobs import Jobs, Targets
from bulkjobs.ports.notices import Notices
from bulkjobs.ports.quotas import Quotas
from bulkjobs.ports.remote import Attempts, LateRuns, Links, Pins

Record = TypeVar("Record")


class Gate(Enum):
    """How a transaction enters its tenant. This lock comes first; then jobs by id, then devices."""

    READ = auto()  # waits for nobody
    WORK = auto()  # changes jobs, beside others who do
    ADMIT = auto()  # as WORK, but one at a time: limits, keys and the guard across jobs
    INVENTORY = (
        auto()
    )  # changes many devices at length; commands and their receipts go on beside it
    EXCLUSIVE = auto()  # changes access or campuses, so no job work overlaps it
    # A worker waits for no tenant. With these, one that is taken raises `Busy`.
    APPLY = auto()  # as WORK, one local slice at a time, so that slices never fight over devices
    CLAIM = auto()  # as ADMIT


class Records(Protocol[Record]):
    """A tenant's few records of one kind, keyed by their first attribute."""

    def get(self, key: str) -> Record | None: ...

    def all(self) -> list[Record]:
        """By key."""

    def save(self, *records: Record) -> None:
        """Add or replace."""

    def remove(self, *keys: str) -> None: ...


class UnitOfWork(Protocol):
    """One transaction in one tenant. Any way out but `commit` rolls it back."""

    @property
    def now(self) -> datetime:
        """Read once, after the gate opened."""

    @property
    def tenant(self) -> Tenant:
        """Refuses with `not_found` if there is no such tenant."""

    @property
    def jobs(self) -> Jobs: ...
    @property
    def targets(self) -> Targets: ...
    @property
    def devices(self) -> Devices: ...
    @property
    def source_records(self) -> SourceRecords: ...
    @property
    def imports(self) -> Imports: ...
    @property
    def audit(self) -> Audit: ...
    @property
    def attempts(self) -> Attempts: ...
    @property
    def links(self) -> Links: ...
    @property
    def pins(self) -> Pins: ...
    @property
    def late_runs(self) -> LateRuns: ...
    @property
    def campuses(self) -> Records[Campus]: ...
    @property
    def handovers(self) -> Records[Handover]: ...
    @property
    def sources(self) -> Records[Source]: ...
    @property
    def notices(self) -> Notices: ...
    @property
    def destinations(self) -> Records[Destination]: ...
    @property
    def users(self) -> Records[User]: ...
    @property
    def credentials(self) -> Records[Credential]: ...
    @property
    def connectors(self) -> Records[Connector]: ...
    @property
    def profiles(self) -> Records[Profile]: ...
    @property
    def apps(self) -> Records[ManagedApp]: ...

    def grant(self, user: str) -> Grant | None:
        """From our users, or from the host's authorisation."""

    def confine(self, campuses: Campuses) -> None:
        """From here on, hide other campuses' devices and targets even from a careless query."""

    def rename_campus(self, old: str, new: str) -> None:
        """In devices, targets, jobs and the sources' records. The new name may be in use."""

    def keep_imports_out(self) -> None:
        """Before a write to links, names or sources' records. Raises `Busy` while one runs."""

    def check_writable(self) -> None:
        """Fail now if a local slice could write nothing, whichever devices it were for."""

    def wake_workers(self) -> None:
        """Tell the listeners, at the commit, that work is due sooner than they knew."""

    def database_identity(self) -> str:
        """Changes when the data is restored, or a standby takes over."""

    def sealed_seed(self) -> bytes | None:
        """What PINs are derived from. The key that opens it is the tenant's."""

    def save_sealed_seed(self, sealed: bytes) -> None: ...

    def exclude_others(self) -> None:
        """Go on from the INVENTORY gate to the EXCLUSIVE one."""

    def tenant_exists(self) -> bool: ...

    def save_tenant(self, tenant: Tenant) -> None: ...

    def remove_tenant(self) -> None:
        """With everything in it, the audit trail included."""

    def commit(self, then: "DueJob | None" = None) -> "AbstractContextManager[UnitOfWork] | None":
        """It may begin the next slice of `then` in the same round trip. That must be entered."""


class DueJob(NamedTuple):
    tenant: str
    id: str
    operation: str
    remote: bool
    connectors: tuple[str, ...] = ()
    sets: tuple[FieldName, ...] = ()

    @classmethod
    def of(cls, tenant: str, job: Job) -> "DueJob":
        return cls(tenant, job.id, job.operation, job.remote, job.connectors, job.sets)


class Chore(NamedTuple):
    """Work that is no job's."""

    tenant: str
    kind: str  # "sync", "notices" or "indexes"
    id: str  # the name of its connector or destination, if it has one


class DueWork(NamedTuple):
    now: datetime
    jobs: Sequence[DueJob]  # oldest first
    chores: Sequence[Chore]
    next_at: datetime | None  # when something else comes due


class Backlog(NamedTuple):
    """The whole installation in a few numbers, none of which names a tenant."""

    now: datetime
    pending: int
    running: int
    uncertain: int
    oldest_due_at: datetime | None
    worker_seen_at: datetime | None


class Check(NamedTuple):
    name: str
    ok: bool
    detail: str  # what was found and, if it is wrong, how to fix it
    hint: Hint | None = None


class Storage(Protocol):
    @property
    def quotas(self) -> Quotas: ...

    def begin(
        self, tenant: str, gate: Gate, ahead: DueJob | None = None
    ) -> AbstractContextManager[UnitOfWork]:
        """`ahead` is a local job whose next whole slice the transaction is for. Only a hint."""

    def tenants(self) -> list[Tenant]:
        """By slug."""

    def due_work(self, *, restored: bool = False) -> DueWork:
        """With `restored`, an unfinished remote job that another database saw last is due too."""

    def backlog(self) -> Backlog: ...

    def beat(self) -> None:
        """Note that a worker is alive."""

    def listen(self, wake: Callable[[], None]) -> AbstractContextManager[None]:
        """Call `wake` when work may have come due. Only a hint: a call may be lost."""

    def upgrade(self) -> None:
        """Bring the schema up to date. Safe to run twice at once."""

    def distribute(self) -> int:
        """Shard by tenant whatever is not sharded yet. Returns how many tables that was."""

    def checks(self) -> list[Check]: ...

    def close(self) -> None: ...
