"""Adding, changing and removing connectors."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from datetime import datetime, timedelta
from typing import Any, Literal, TypedDict, Unpack
from urllib.parse import urlsplit

from bulkjobs.application.context import Scope, check_options, record
from bulkjobs.application.remote.connectors import ConnectorView, connector_view, find_connector
from bulkjobs.application.remote.links import void_now
from bulkjobs.application.remote.secret_key import secrets_of
from bulkjobs.domain.access.tenants import checked_slug
from bulkjobs.domain.inventory.campuses import checked_map
from bulkjobs.domain.inventory.fields import checked_campus
from bulkjobs.domain.inventory.sources import Source
from bulkjobs.domain.jobs.targets import UNRESOLVED
from bulkjobs.domain.refusals import Code, Hint, Refusal, invalid
from bulkjobs.domain.remote import connectors as rules
from bulkjobs.domain.remote.connectors import Connector
from bulkjobs.domain.remote.health import Activity, Health
from bulkjobs.domain.remote.kinds import ConnectorKind
from bulkjobs.domain.text import counted, listing, quoted
from bulkjobs.domain.times import checked_time
from bulkjobs.domain.urls import require_allowed
from bulkjobs.ports.storage import Gate, UnitOfWork

_LONGEST_SECRET = 16_384
_SECRETS = {"key": "sealed_key", "webhook_secret": "sealed_webhook_secret"}


class ConnectorOptions(TypedDict, total=False):
    """What is left out, or None, stays as it is."""

    url: str | None
    key_env: str | None  # the environment variable that holds the secret; the operator's alone
    key: str | None  # or the secret itself, which is stored encrypted and never shown again
    webhook_secret_env: str | None
    webhook_secret: str | None
    settings: Mapping[str, str] | None  # the kind's own; an empty value resets one
    writes: Sequence[str] | None  # all the fields that it may write; empty for none
    campus: str | None  # for synced devices that name none; empty for no campus
    campus_map: Mapping[str, str] | None
    sync_every: timedelta | Literal["never"] | None
    push_expires: datetime | None


def add_connector(
    scope: Scope, name: str, *, kind: str, **options: Unpack[ConnectorOptions]
) -> ConnectorView:
    its, name = _kind_named(scope, kind), checked_slug(name, "connector")
    if not (url := options.get("url") or its.default_url):
        raise invalid(f"{its.title} needs its server's URL.", Hint(option="url"))
    with scope.transaction(Gate.EXCLUSIVE) as uow:
        others = uow.connectors.all()
        if any(other.name == name for other in others):
            problem = f"The connector {name} exists. Change that one."
            raise Refusal(Code.CONFLICT, problem, Hint("set_connector"))
        kinds = (scope.context.gateways.kinds.get(other.kind) for other in others)
        if its.by_udid and not any(other is None or other.by_udid for other in kinds):
            uow.links.adopt(name)
        connector = _changed(scope, uow, Connector(name, kind, ""), options | {"url": url})
        if not (connector.key_env or connector.sealed_key):
            option = "key" if scope.administrator else "key_env"
            raise invalid(f"{its.title} needs a key.", Hint(option=option))
        connector = replace(connector, sync_at=connector.next_sync(uow.now))
        return _save(scope, uow, "connector.add", connector, options)


def set_connector(scope: Scope, name: str, **options: Unpack[ConnectorOptions]) -> ConnectorView:
    """Change what is given, and keep the rest. A new URL discards the stored secrets."""
    with scope.transaction(Gate.EXCLUSIVE) as uow:
        old = find_connector(uow, name)
        connector = _changed(scope, uow, old, options)
        if connector.sync_seconds != old.sync_seconds:
            connector = replace(connector, sync_at=connector.next_sync(uow.now))
        return _save(scope, uow, "connector.set", connector, options)


def remove_connector(scope: Scope, name: str, *, force: bool = False) -> ConnectorView:
    """With its links. The devices stay, and so does what it said of them as a source.

    With `force`, its unsent commands are cancelled, and those that it holds become uncertain.
    """
    with scope.transaction(Gate.EXCLUSIVE) as uow:
        view = connector_view(uow, find_connector(uow, name))
        jobs = [job for job in uow.jobs.unfinished() if name in job.connectors]
        if jobs and not force:
            raise Refusal(
                Code.CONFLICT,
                f"{name} has {counted(len(jobs), 'unfinished job')}: "
                f"{listing([job.id[:8] for job in jobs])}. Wait, or force the removal.",
                Hint(option="force"),
            )
        linked = set(uow.links.serials(name))
        waiting = {each.serial for job in jobs for each in uow.targets.page(job.id, UNRESOLVED)}
        void_now(scope.context, uow, name, waiting & linked)
        uow.links.remove(name)
        uow.connectors.remove(name)
        record(uow, "connector.remove", scope.actor, name=name, forced=bool(jobs))
        uow.commit()
    return view


def _kind_named(scope: Scope, name: str) -> ConnectorKind:
    if name not in (kinds := scope.context.gateways.kinds):
        raise invalid(f"There is no kind {quoted(name)}. Use one of: {', '.join(kinds)}.")
    return kinds[name]


def _changed(scope: Scope, uow: UnitOfWork, old: Connector, options: ConnectorOptions) -> Connector:
    check_options(options, ConnectorOptions)
    kind = _kind_named(scope, old.kind)
    new = replace(
        old,
        url=rules.checked_address(options.get("url") or old.url, kind),
        settings=rules.checked_settings({**old.settings, **(options.get("settings") or {})}, kind),
        push_expires=checked_time(options.get("push_expires")) or old.push_expires,
    )
    if (campus := options.get("campus")) is not None:
        new = replace(new, campus=checked_campus(campus) if campus else None)
    if (writes := options.get("writes")) is not None:
        new = replace(new, writes=rules.checked_writes(writes, kind))
    if (every := options.get("sync_every")) is not None:
        new = replace(new, sync_seconds=rules.checked_interval(every))
    if options.get("key") or options.get("key_env") or new.settings != old.settings:
        new = replace(new, health=new.health.after(Activity.SEND, None))  # that was the old key's
    if list(new.urls(kind)) != list(old.urls(kind)):
        new = replace(new, sealed_key=None, sealed_webhook_secret=None, health=Health())
        if scope.administrator:  # who may not send the operator's secrets anywhere new
            new = replace(new, key_env=None, webhook_secret_env=None)
            _require_allowed(scope, kind, list(new.urls(kind)))
    if scope.administrator and (key := options.get("key")):
        _require_allowed(scope, kind, list(kind.urls_in_key(key)))
    return _with_secrets(scope, uow, new, options)


def _require_allowed(scope: Scope, kind: ConnectorKind, urls: Sequence[str]) -> None:
    for url in urls:
        host = urlsplit(rules.checked_address(url, kind)).hostname
        require_allowed(host, (*kind.domains, *scope.context.gateways.allowed_hosts))


def _with_secrets(
    scope: Scope, uow: UnitOfWork, connector: Connector, options: Mapping[str, Any]
) -> Connector:
    changes: dict[str, Any] = {}
    for name, sealed in _SECRETS.items():
        secret, variable = (options.get(name) or "").strip(), options.get(f"{name}_env")
        if variable is not None:
            scope.require_operator("name a variable of the server's. Give the secret itself")
            if secret:
                raise invalid("Give either a secret or the name of its variable, not both.")
            changes |= {f"{name}_env": rules.checked_variable(variable), sealed: None}
        elif len(secret) > _LONGEST_SECRET:
            raise invalid(f"A secret has at most {_LONGEST_SECRET:,} characters. Check it.")
        elif secret:
            key = secrets_of(scope.context.vault, uow, to_store=True).key
            changes |= {f"{name}_env": None, sealed: key.seal(secret.encode(errors="replace"))}
    return replace(connector, **changes)


def _save(
    scope: Scope, uow: UnitOfWork, action: str, connector: Connector, options: ConnectorOptions
) -> ConnectorView:
    uow.connectors.save(connector)
    if (campus_map := options.get("campus_map")) is not None:
        source = uow.sources.get(connector.name) or Source(connector.name)
        uow.sources.save(replace(source, campus_map=checked_map(campus_map)))
    view = connector_view(uow, connector)
    facts = {k: str(v) if isinstance(v, datetime) else v for k, v in asdict(view).items()}
    record(uow, action, scope.actor, after={k: v for k, v in facts.items() if k != "health"})
    uow.commit()
    return view
