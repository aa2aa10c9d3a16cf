"""A tenant, its limits, and the people in it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import timedelta

from bulkjobs.domain.access.grants import Campuses, Grant, Permission
from bulkjobs.domain.refusals import Code, Hint, Refusal, invalid
from bulkjobs.domain.text import checked_text, listing, quoted

DEMO = "demo"
MAX_JOB_SIZE = 100_000
_SLUG = re.compile(r"[a-z0-9][a-z0-9_-]{0,62}")


def _limit(default: int | None, most: int, least: int = 1) -> int:
    return field(default=default, metadata={"range": (least, most)})  # type: ignore[return-value]


@dataclass(frozen=True, slots=True)
class Limits:
    max_targets: int = _limit(500, MAX_JOB_SIZE)
    max_remote_targets: int = _limit(5_000, MAX_JOB_SIZE)
    max_open_jobs: int = _limit(10, 10_000)
    max_waiting_jobs: int = _limit(200, 10_000)
    creations_per_minute: int = _limit(3, 1_000_000)
    sweep_targets: int = _limit(50, MAX_JOB_SIZE)
    offline_hours: int = _limit(24, 24 * 365)
    receipt_days: int = _limit(7, 365)
    erase_approval_above: int | None = _limit(None, 10_000_000, least=0)
    retention_days: int | None = _limit(None, 36_500)

    @property
    def offline_after(self) -> timedelta:
        return timedelta(hours=self.offline_hours)

    @property
    def silence(self) -> timedelta:
        return timedelta(days=self.receipt_days)

    def changed(self, changes: Mapping[str, int | None]) -> "Limits":
        """None puts a limit back to its default."""
        known = {each.name: each for each in fields(self)}
        limits = self
        for name, value in changes.items():
            if name not in known:
                raise invalid(f"There is no limit {quoted(name)}. Use one of: {', '.join(known)}.")
            least, most = known[name].metadata["range"]
            if value is not None and not (type(value) is int and least <= value <= most):
                raise invalid(f"{name} must be a whole number from {least} to {most:,}.")
            chosen = {name: known[name].default if value is None else value}
            limits = replace(limits, **chosen)  # type: ignore[arg-type]
        return limits


def can_raise(limit: str) -> str:
    return f"An administrator or the operator can raise the limit {limit}."


@dataclass(frozen=True, slots=True)
class Tenant:
    slug: str
    first_user: str | None = None
    assets: bool = True
    limits: Limits = field(default_factory=Limits)
    restores: int = 0  # how often the operator has said that the database was restored


@dataclass(frozen=True, slots=True)
class User:
    name: str
    email: str | None = None
    active: bool = True
    permissions: frozenset[str] = frozenset()
    campuses: Campuses = frozenset()
    wants_mail: bool = True  # about their own jobs and approvals

    @property
    def grant(self) -> Grant:
        return Grant(self.name, self.active, self.permissions, self.campuses)

    @property
    def mail_address(self) -> str | None:
        return self.email if self.active and self.wants_mail else None


def no_such_tenant(slug: str) -> Refusal:
    return Refusal(
        Code.NOT_FOUND, f"There is no tenant {quoted(slug)}. Check the list.", Hint("tenants")
    )


def is_slug(text: str) -> bool:
    return _SLUG.fullmatch(text) is not None


def checked_slug(text: str, what: str) -> str:
    if not is_slug(text):
        raise invalid(
            f"{quoted(text)} cannot name a {what}. "
            "Use up to 63 lower-case letters, digits, hyphens or underscores."
        )
    return text


def checked_email(text: str) -> str:
    email = checked_text(text, "email address", 254).lower()
    if not re.fullmatch(r"[^@\s]+@[^@\s]+", email):
        raise invalid(f"{quoted(text)} is not an email address, such as name@example.org.")
    return email


def checked_permissions(names: Iterable[str]) -> frozenset[str]:
    permissions = frozenset(map(str, names))
    if unknown := permissions - set(Permission):
        raise invalid(
            f"There is no permission {listing(sorted(unknown))}. Use: {', '.join(Permission)}."
        )
    return permissions
