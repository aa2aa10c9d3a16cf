"""Who may do what, to which campuses."""

from collections.abc import Set
from dataclasses import dataclass
from enum import StrEnum

from bulkjobs.domain.causes import Cause
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.domain.text import quoted

# None stands for every campus, those added later included.
Campuses = frozenset[str] | None


class Permission(StrEnum):
    MANAGE = "device.manage"
    COMMAND = "device.command"
    LOCK = "device.lock"
    ERASE = "device.erase"
    APPROVE = "job.approve"
    INVENTORY = "inventory.manage"
    AUDIT = "audit.read"
    SUPERVISE = "job.supervise"
    ADMIN = "tenant.admin"


# Nobody reads other people's jobs until that has been granted.
FIRST_USERS_PERMISSIONS = frozenset(Permission) - {Permission.SUPERVISE}


@dataclass(frozen=True, slots=True)
class Grant:
    """What is true of a user now."""

    user: str
    active: bool = True
    permissions: frozenset[str] = frozenset()
    campuses: Campuses = frozenset()

    def sees(self, campus: str | None) -> bool:
        return self.campuses is None or campus in self.campuses

    @property
    def supervises(self) -> bool:
        return self.active and Permission.SUPERVISE in self.permissions

    def lacks(self, needed: Set[str], *, assets: bool = True) -> Cause | None:
        if not self.active:
            return Cause.USER_INACTIVE
        if not needed <= self.permissions:
            return Cause.PERMISSION_REVOKED
        return None if assets else Cause.MODULE_DISABLED

    def require_administrator(self) -> None:
        self.require({Permission.ADMIN})
        if self.campuses is not None:
            raise Refusal(Code.FORBIDDEN, "An administrator needs every campus. Ask for them.")

    def require(self, needed: Set[str], *, assets: bool = True) -> None:
        match self.lacks(needed, assets=assets):
            case None:
                return
            case Cause.USER_INACTIVE:
                problem = f"The user {quoted(self.user)} is inactive. Ask your administrator."
            case Cause.PERMISSION_REVOKED:
                missing = " and ".join(sorted(needed - self.permissions))
                problem = f"The user {quoted(self.user)} lacks {missing}. Ask your administrator."
            case _:
                problem = "The Assets module is off. Ask your operator to turn it on."
        raise Refusal(Code.FORBIDDEN, problem)


@dataclass(frozen=True, slots=True)
class Authority:
    """What a job may do at this moment: its actor's rights now, within those it began with."""

    denial: Cause | None
    campuses: Campuses
    actor: str = ""

    @classmethod
    def of(cls, grant: Grant, needed: Set[str], original: Campuses, *, assets: bool) -> "Authority":
        now = grant.campuses
        both = now if original is None else original if now is None else original & now
        return cls(grant.lacks(needed, assets=assets), both, grant.user)

    def refuses(self, campus: str) -> Cause | None:
        if self.denial or self.campuses is None or campus in self.campuses:
            return self.denial
        return Cause.OUT_OF_SCOPE
