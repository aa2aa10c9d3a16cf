"""The operator's care of a tenant: its settings, campuses and users."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any

from bulkjobs.application.context import Scope, no_such, record
from bulkjobs.domain.access import Campuses
from bulkjobs.domain.audit import NOT_A_USER
from bulkjobs.domain.refusals import Code, Refusal, invalid
from bulkjobs.domain.tenants import (
    Campus,
    Tenant,
    User,
    campus_named,
    checked_email,
    checked_permissions,
)
from bulkjobs.domain.text import checked_text, has_control, quoted
from bulkjobs.ports.storage import Gate, UnitOfWork


def settings(scope: Scope) -> Tenant:
    with scope._transaction() as uow:
        return uow.tenant


def configure(
    scope: Scope, *, assets: bool | None = None, limits: Mapping[str, int | None] | None = None
) -> Tenant:
    """Turn the Assets module on or off, and change limits. None resets a limit."""
    with scope._transaction(Gate.EXCLUSIVE) as uow:
        before = uow.tenant
        tenant = replace(
            before,
            assets=before.assets if assets is None else assets,
            limits=before.limits.changed(limits or {}),
        )
        if tenant != before:
            uow.save_tenant(tenant)
            record(uow, "tenant.set", before=asdict(before), after=asdict(tenant))
            uow.commit()
    return tenant


def delete(scope: Scope, *, confirm: str) -> None:
    """Remove the tenant and all that it has, its audit trail included. `confirm` is its slug."""
    if confirm != scope.tenant:
        raise invalid(f"To delete {quoted(scope.tenant)} for good, confirm with the same name.")
    with scope._transaction(Gate.EXCLUSIVE) as uow:
        uow.remove_tenant()
        uow.commit()


def campuses(scope: Scope) -> list[Campus]:
    with scope._transaction() as uow:
        return uow.campuses.all()


def add_campuses(scope: Scope, *names: str) -> list[Campus]:
    """One that exists, in any letter case, stays as it is."""
    checked = [checked_text(name, "campus") for name in names]
    with scope._transaction(Gate.EXCLUSIVE) as uow:
        existing = uow.campuses.all()
        known = {campus.name.casefold(): campus for campus in existing}
        named = {known.setdefault(name.casefold(), Campus(name)): None for name in checked}
        if new := [campus for campus in named if campus not in existing]:
            uow.campuses.save(*new)
            record(uow, "campus.add", names=[campus.name for campus in new])
            uow.commit()
    return list(named)


def users(scope: Scope) -> list[User]:
    with scope._transaction() as uow:
        return uow.users.all()


def add_user(
    scope: Scope,
    name: str,
    *,
    email: str | None = None,
    grant: Iterable[str] = (),
    campuses: Iterable[str] = (),
    all_campuses: bool = False,
) -> User:
    name = checked_user_name(name)
    with scope._transaction(Gate.EXCLUSIVE) as uow:
        if uow.users.get(name):
            raise Refusal(Code.CONFLICT, f"The user {quoted(name)} exists. Use `users set`.")
        within = _campuses(uow, list(campuses), all_campuses)
        user = User(name, _email(uow, name, email), True, checked_permissions(grant), within)
        uow.users.save(user)
        record(uow, "user.add", after=_facts(user))
        uow.commit()
    return user


def set_user(
    scope: Scope,
    name: str,
    *,
    active: bool | None = None,
    email: str | None = None,
    grant: Iterable[str] = (),
    revoke: Iterable[str] = (),
    campuses: Iterable[str] | None = None,
    all_campuses: bool = False,
) -> User:
    """Once this returns, no effect commits and no command is claimed on the old rights.

    `campuses` replaces the user's campuses, and an empty `email` removes theirs. Deactivating a
    user ends their tokens and sign-ins for good.
    """
    granted, revoked = checked_permissions(grant), checked_permissions(revoke)
    if granted & revoked:
        raise invalid("A permission is both granted and revoked. Choose one.")
    with scope._transaction(Gate.EXCLUSIVE) as uow:
        before = find_user(uow, name)
        user = replace(before, permissions=before.permissions - revoked | granted)
        if active is not None:
            user = replace(user, active=active)
        if email is not None:
            user = replace(user, email=_email(uow, name, email))
        if campuses is not None or all_campuses:
            user = replace(user, campuses=_campuses(uow, list(campuses or ()), all_campuses))
        if user != before:
            uow.users.save(user)
            if not user.active:
                uow.credentials.remove(*(c.id for c in uow.credentials.all() if c.user == name))
            record(uow, "user.set", before=_facts(before), after=_facts(user))
            uow.commit()
    return user


def checked_user_name(name: str) -> str:
    if (name := checked_text(name, "user name", 100)).startswith(NOT_A_USER):
        raise invalid(f"A user's name cannot begin with {NOT_A_USER}. Choose another.")
    return name


def find_user(uow: UnitOfWork, name: str) -> User:
    if has_control(name) or (user := uow.users.get(name)) is None:
        raise no_such("user", name, "users list")
    return user


def _campuses(uow: UnitOfWork, names: list[str], every: bool) -> Campuses:
    if every and names:
        raise invalid("Give some campuses or all of them, not both.")
    known = [campus.name for campus in uow.campuses.all()]
    return None if every else frozenset(campus_named(name, known) for name in names)


def _email(uow: UnitOfWork, name: str, given: str | None) -> str | None:
    email = checked_email(given) if given else None
    for other in uow.users.all():
        if email and other.email == email and other.name != name:
            raise Refusal(Code.CONFLICT, f"The user {quoted(other.name)} has that email already.")
    return email


def _facts(user: User) -> dict[str, Any]:
    campuses = None if user.campuses is None else sorted(user.campuses)
    return asdict(user) | {"permissions": sorted(user.permissions), "campuses": campuses}
