"""What every use case is given: the adapters, the tenant and, for most, the user."""

from collections.abc import Collection, Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from bulkjobs.domain.access.grants import Grant
from bulkjobs.domain.audit import OPERATOR, Act, AuditEntry
from bulkjobs.domain.operations.registry import Registry
from bulkjobs.domain.refusals import Code, Hint, Refusal
from bulkjobs.domain.remote.connectors import Connector
from bulkjobs.domain.text import quoted
from bulkjobs.ports.gateway import Gateways
from bulkjobs.ports.notifier import Notifier
from bulkjobs.ports.spool import Spool
from bulkjobs.ports.storage import Gate, Storage, UnitOfWork
from bulkjobs.ports.vault import Vault


@dataclass(frozen=True)
class Context:
    storage: Storage
    gateways: Gateways
    vault: Vault
    operations: Registry
    notifier: Notifier
    spool: Spool

    def can_send(self, through: Collection[Connector]) -> bool:
        """False if all of a job's commands must be left to a process with other keys."""
        return not through or any(map(self.gateways.has_key, through))


@dataclass(frozen=True)
class Scope:
    """One tenant, as its operator or as one of its own administrators."""

    context: Context
    tenant: str
    administrator: str | None = field(default=None, kw_only=True)

    @property
    def actor(self) -> str:
        return self.administrator or OPERATOR

    @contextmanager
    def transaction(self, gate: Gate = Gate.READ) -> Iterator[UnitOfWork]:
        with self.context.storage.begin(self.tenant, gate) as uow:
            _ = uow.tenant  # refuses a tenant that does not exist
            if self.administrator is not None:
                grant = uow.grant(self.administrator) or Grant(self.administrator, active=False)
                grant.require_administrator()
            yield uow

    def require_operator(self, to: str) -> None:
        if self.administrator is not None:
            raise Refusal(Code.FORBIDDEN, f"Only the operator may {to}.")


@dataclass(frozen=True)
class Caller(Scope):
    """One user in one tenant."""

    user: str

    @property
    def actor(self) -> str:
        return self.user

    @contextmanager
    def acting(
        self, gate: Gate, needs: Set[str] | None = frozenset()
    ) -> Iterator[tuple[UnitOfWork, Grant]]:
        """With `needs` None, even an inactive user is let in."""
        with self.transaction(gate) as uow:
            if (grant := uow.grant(self.user)) is None:
                raise no_such("user", self.user, "users")
            if needs is not None:
                grant.require(needs)
            yield uow, grant

    @contextmanager
    def reading(self, needs: Set[str] = frozenset()) -> Iterator[tuple[UnitOfWork, Grant]]:
        with self.acting(Gate.READ, needs) as (uow, grant):
            uow.confine(grant.campuses)
            yield uow, grant


def database_of(uow: UnitOfWork) -> str:
    """Changes when the database shows a restore, or the operator reports one."""
    return f"{uow.database_identity()}/{uow.tenant.restores}"


def no_such(what: str, name: str, listed_by: str, code: Code = Code.NOT_FOUND) -> Refusal:
    return Refusal(code, f"There is no {what} {quoted(name)}. Check the list.", Hint(listed_by))


def record(
    uow: UnitOfWork, action: str, actor: str = OPERATOR, job_id: str | None = None, **detail: Any
) -> None:
    """Audit an action that is not about one device."""
    uow.audit.append([AuditEntry(Act(uow.now, actor, action, job_id), detail=detail or None)])


def check_options(given: Mapping[str, object], known: type) -> None:
    """Python does not check keywords that are gathered into a `TypedDict`."""
    if unknown := given.keys() - known.__annotations__.keys():
        raise TypeError(f"unexpected options: {', '.join(sorted(unknown))}")
