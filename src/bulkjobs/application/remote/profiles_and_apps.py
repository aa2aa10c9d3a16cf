"""Registering the profiles and apps that a command may name."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

from bulkjobs.application.context import Caller, Scope, record
from bulkjobs.application.remote.secret_key import secrets_of
from bulkjobs.domain.access.grants import Permission
from bulkjobs.domain.refusals import Code, Refusal, invalid
from bulkjobs.domain.remote.profiles_and_apps import MAX_PROFILE_BYTES, ManagedApp, Profile
from bulkjobs.domain.text import checked_text, quoted
from bulkjobs.domain.urls import checked_url
from bulkjobs.ports.storage import Gate


@dataclass(frozen=True, slots=True)
class ProfileView:
    name: str
    identifier: str
    settings_only: bool


@dataclass(frozen=True, slots=True)
class Sendable:
    profiles: list[ProfileView]
    apps: list[ManagedApp]
    has_connector: bool
    commands: Mapping[str, list[str]]  # those that some connector can send, each with its notes
    connectors: Mapping[str, list[str]]  # by name, the fields that each writes


def profiles(scope: Scope) -> list[ProfileView]:
    with scope.transaction() as uow:
        return list(map(_profile_view, uow.profiles.all()))


def add_profile(scope: Scope, name: str, content: bytes) -> ProfileView:
    """A name keeps its content for good, so a job always sends what its creator chose."""
    name = checked_text(name, "profile name")
    if len(content) > MAX_PROFILE_BYTES:
        most = MAX_PROFILE_BYTES >> 20
        raise Refusal(Code.TOO_LARGE, f"The profile is over {most} MiB. Split it into several.")
    facts = scope.context.gateways.read_profile(content)
    with scope.transaction(Gate.ADMIT) as uow:
        if uow.profiles.get(name):
            raise _taken("profile", name)
        sealed = secrets_of(scope.context.vault, uow, to_store=True).key.seal(content)
        uow.profiles.save(profile := Profile(name, facts.identifier, facts.settings_only, sealed))
        record(uow, "profile.add", scope.actor, after=asdict(_profile_view(profile)))
        uow.commit()
    return _profile_view(profile)


def apps(scope: Scope) -> list[ManagedApp]:
    with scope.transaction() as uow:
        return uow.apps.all()


def add_app(
    scope: Scope,
    name: str,
    *,
    bundle_id: str,
    store_id: int | None = None,
    manifest_url: str | None = None,
) -> ManagedApp:
    if store_id is not None and (manifest_url or not 0 < store_id < 2**63):
        raise invalid("Give either a store id, which is a positive number, or a manifest URL.")
    app = ManagedApp(
        checked_text(name, "app name"),
        checked_text(bundle_id, "bundle id"),
        store_id,
        manifest_url and checked_url(manifest_url, "manifest URL", ("https",)),
    )
    with scope.transaction(Gate.ADMIT) as uow:
        if uow.apps.get(app.name):
            raise _taken("app", app.name)
        uow.apps.save(app)
        record(uow, "app.add", scope.actor, name=app.name, bundle_id=app.bundle_id)
        uow.commit()
    return app


def sendable(me: Caller) -> Sendable:
    """The profiles and apps that a command may name."""
    with me.reading({Permission.COMMAND}) as (uow, _):
        views = list(map(_profile_view, uow.profiles.all()))
        managed, connectors = uow.apps.all(), uow.connectors.all()
    commands: dict[str, list[str]] = {}
    for kind in filter(None, (me.context.gateways.kinds.get(each.kind) for each in connectors)):
        for name, support in kind.commands.items():
            commands[name] = list(dict.fromkeys((*commands.get(name, ()), *support.notes.values())))
    writes = {each.name: sorted(map(str, each.writes)) for each in connectors}
    return Sendable(views, managed, bool(connectors), commands, writes)


def _taken(what: str, name: str) -> Refusal:
    return Refusal(Code.CONFLICT, f"The {what} {quoted(name)} exists. Give this one a new name.")


def _profile_view(profile: Profile) -> ProfileView:
    return ProfileView(profile.name, profile.identifier, profile.settings_only)
