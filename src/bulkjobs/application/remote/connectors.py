"""Listing and testing connectors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from bulkjobs.application.context import Scope, no_such
from bulkjobs.application.outbox import save_and_tell
from bulkjobs.domain.access.tenants import is_slug
from bulkjobs.domain.inventory.fields import job_fields_among
from bulkjobs.domain.remote.connectors import Connector, certificate_notice
from bulkjobs.domain.remote.health import Failure
from bulkjobs.domain.remote.kinds import ConnectorKind, Setting
from bulkjobs.ports.gateway import ServerStatus
from bulkjobs.ports.storage import Gate, UnitOfWork

_NO_WEBHOOKS = (
    "Its webhook secret is not set here, so no receipt could be accepted. Name a variable for it, "
    "and set that where the server runs."
)


@dataclass(frozen=True, slots=True)
class KindView:
    name: str
    title: str
    default_url: str | None
    settings: Mapping[str, Setting]
    lists_devices: bool
    takes_webhooks: bool
    has_push_certificate: bool
    stores: Sequence[str]
    commands: Mapping[str, Sequence[str]]  # the platforms that take each operation


@dataclass(frozen=True, slots=True)
class HealthView:
    last_sync: datetime | None
    last_error: str | None
    paused_until: datetime | None
    failures: Sequence[Failure]  # each stands until the same thing next works


@dataclass(frozen=True, slots=True)
class ConnectorView:
    name: str
    kind: str
    url: str
    key_env: str | None
    key_stored: bool
    webhook_secret_env: str | None
    webhook_secret_stored: bool
    settings: Mapping[str, str]
    writes: Sequence[str]
    campus: str | None
    campus_map: Mapping[str, str]
    push_topic: str | None
    push_expires: datetime | None
    sync_seconds: int | None  # None: never by itself
    sync_at: datetime | None
    health: HealthView


@dataclass(frozen=True, slots=True)
class ConnectorStatus:
    name: str
    version: str | None
    has_push_certificate: bool
    push_expires: datetime | None
    warning: str | None  # about the push certificate
    webhook_warning: str | None
    missing: Sequence[str]  # privileges that its settings need
    notes: Sequence[str]
    failures: Sequence[str]  # what the workers have met, which a test alone would not
    ok: bool  # nothing is missing, and no failure is the server's own


def connector_kinds(scope: Scope) -> list[KindView]:
    with scope.transaction():
        return [_kind_view(name, kind) for name, kind in scope.context.gateways.kinds.items()]


def connectors(scope: Scope) -> list[ConnectorView]:
    with scope.transaction() as uow:
        return [connector_view(uow, each) for each in uow.connectors.all()]


def test_connector(scope: Scope, name: str) -> ConnectorStatus:
    """Check the address, the key and its privileges, by reads alone. Keeps a certificate's date."""
    with scope.transaction() as uow:
        connector = find_connector(uow, name)
    status = scope.context.gateways.open(scope.tenant, connector).probe(connector)
    if _as_tested(connector, status, uow.now) != connector:
        with scope.transaction(Gate.ADMIT) as uow:
            connector = _as_tested(find_connector(uow, name), status, uow.now)
            save_and_tell(uow, connector)
            uow.commit()
    failures = connector.health.failures
    return ConnectorStatus(
        name=name,
        version=status.version,
        has_push_certificate=scope.context.gateways.kinds[connector.kind].has_push_certificate,
        push_expires=connector.push_expires,
        warning=certificate_notice(connector, uow.now),
        webhook_warning=_NO_WEBHOOKS if status.lacks_webhook_secret else None,
        missing=status.missing,
        notes=status.notes,
        failures=[failure.sentence for failure in failures],
        ok=not status.missing and not any(failure.is_the_servers for failure in failures),
    )


def _as_tested(connector: Connector, status: ServerStatus, now: datetime) -> Connector:
    expires = status.push_expires or connector.push_expires
    return replace(connector, health=connector.health.answered(now), push_expires=expires)


def find_connector(uow: UnitOfWork, name: str) -> Connector:
    if not (connector := is_slug(name) and uow.connectors.get(name)):
        raise no_such("connector", name, "connectors")
    return connector


def connector_view(uow: UnitOfWork, connector: Connector) -> ConnectorView:
    health, source = connector.health, uow.sources.get(connector.name)
    last_error = health.failures[-1].sentence if health.failures else None
    return ConnectorView(
        name=connector.name,
        kind=connector.kind,
        url=connector.url,
        key_env=connector.key_env,
        key_stored=connector.sealed_key is not None,
        webhook_secret_env=connector.webhook_secret_env,
        webhook_secret_stored=connector.sealed_webhook_secret is not None,
        settings=connector.settings,
        writes=job_fields_among(connector.writes),
        campus=connector.campus,
        campus_map=source.campus_map if source else {},
        push_topic=connector.push_topic,
        push_expires=connector.push_expires,
        sync_seconds=connector.sync_seconds,
        sync_at=connector.sync_at,
        health=HealthView(health.last_sync, last_error, health.pause(uow.now), health.failures),
    )


def _kind_view(name: str, kind: ConnectorKind) -> KindView:
    return KindView(
        name=name,
        title=kind.title,
        default_url=kind.default_url,
        settings=kind.settings,
        lists_devices=kind.lists_devices,
        takes_webhooks=not kind.polled,
        has_push_certificate=kind.has_push_certificate,
        stores=job_fields_among(kind.stores),
        commands={each: sorted(support.platforms) for each, support in kind.commands.items()},
    )
