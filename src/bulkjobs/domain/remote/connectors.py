"""A connector: one outside system, as an operator or an administrator has configured it."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from urllib.parse import urlsplit

from bulkjobs.domain.inventory.fields import (
    FIELDS,
    JOB_FIELDS,
    FieldName,
    field_named,
    job_fields_among,
)
from bulkjobs.domain.refusals import Code, Hint, Refusal, invalid
from bulkjobs.domain.remote.health import Health
from bulkjobs.domain.remote.kinds import ConnectorKind
from bulkjobs.domain.text import checked_text, listing, quoted
from bulkjobs.domain.urls import checked_url, is_loopback

CERTIFICATE_WARNING = timedelta(days=30)
_SYNC_EVERY = (timedelta(minutes=5), timedelta(days=31))


@dataclass(frozen=True, slots=True)
class Connector:
    """Each secret is held by reference, as the name of an environment variable, or sealed."""

    name: str
    kind: str
    url: str
    key_env: str | None = None
    webhook_secret_env: str | None = None
    campus: str | None = None  # for synced devices that name none
    push_topic: str | None = None
    push_expires: datetime | None = None
    sync_at: datetime | None = None  # when the worker next syncs it and reads its certificate
    health: Health = field(default_factory=Health)
    settings: Mapping[str, str] = field(default_factory=dict)  # those that its kind declares
    writes: frozenset[FieldName] = frozenset()
    sync_seconds: int | None = 3_600
    sealed_key: bytes | None = field(default=None, repr=False)
    sealed_webhook_secret: bytes | None = field(default=None, repr=False)

    def next_sync(self, now: datetime) -> datetime | None:
        return now + timedelta(seconds=self.sync_seconds) if self.sync_seconds else None

    def urls(self, kind: ConnectorKind) -> Iterator[str]:
        """Where its secrets go."""
        yield self.url
        yield from (url for name, url in self.settings.items() if kind.settings[name].is_url)


def checked_address(url: str, kind: ConnectorKind, what: str = "server's URL") -> str:
    url = checked_url(url, what, ("http", "https")).rstrip("/")
    parts = urlsplit(url)
    if parts.scheme == "http" and not (kind.allows_http or is_loopback(url)):
        raise invalid(f"The {what} must begin with https://, or the key would travel in the clear.")
    if parts.query or parts.fragment:
        raise invalid(f"Give the {what} without the part from its ? or # on.")
    return url


def checked_settings(given: Mapping[str, str], kind: ConnectorKind) -> dict[str, str]:
    """With the defaults. An empty value resets a setting."""
    named = {name.replace("-", "_"): str(value).strip() for name, value in given.items()}
    if unknown := sorted(named.keys() - kind.settings.keys()):
        takes = ", ".join(kind.settings) or "none"
        raise invalid(f"{kind.title} has no setting {listing(unknown)}. It has: {takes}.")
    settings = {}
    for name, setting in kind.settings.items():
        what = name.replace("_", " ")
        if value := named.get(name) or setting.default:
            if not re.fullmatch(setting.pattern, checked_text(value, what, 2_000), re.ASCII):
                raise invalid(f"{quoted(value)} cannot be the {what}. Give {setting.about}.")
            settings[name] = checked_address(value, kind, what) if setting.is_url else value
        elif setting.required:
            raise invalid(f"{kind.title} needs {setting.about}.", Hint(option=name))
    return settings


def checked_writes(names: Collection[str], kind: ConnectorKind) -> frozenset[FieldName]:
    fields = frozenset(field_named(name, JOB_FIELDS) for name in names)
    if lacking := [FIELDS[name].label for name in JOB_FIELDS if name in fields - set(kind.stores)]:
        has = ", ".join(job_fields_among(kind.stores))
        advice = f"It stores: {has}." if has else "It stores none of our fields."
        raise invalid(f"{kind.title} has no field for {' or '.join(lacking)}. {advice}")
    return fields


def checked_interval(every: timedelta | str) -> int | None:
    if every == "never":
        return None
    if not (isinstance(every, timedelta) and _SYNC_EVERY[0] <= every <= _SYNC_EVERY[1]):
        raise invalid("A connector syncs every 5 minutes to 31 days, or never.")
    return int(every.total_seconds())


def checked_variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w{0,99}", name, re.ASCII):
        # Not quoted, in case it is the secret itself.
        raise invalid("Give the name of the variable that holds the secret, such as MDM_KEY.")
    return name


def certificate_has_expired(connector: Connector, now: datetime) -> bool:
    return connector.push_expires is not None and connector.push_expires <= now


def certificate_notice(connector: Connector, now: datetime) -> str | None:
    """A sentence about a push certificate that has expired, or will within 30 days."""
    expires = connector.push_expires
    if expires is None or expires > now + CERTIFICATE_WARNING:
        return None
    return (
        f"The push certificate of {connector.name} {'expired' if expires <= now else 'expires'} "
        f"on {expires:%Y-%m-%d}. An administrator must renew it at the MDM server, "
        "then test the connector, or record the new date if the server cannot tell it."
    )


def check_certificate(connector: Connector, now: datetime) -> None:
    if certificate_has_expired(connector, now):
        notice, hint = (
            certificate_notice(connector, now),
            Hint("test_connector", value=connector.name),
        )
        raise Refusal(Code.PUSH_CERTIFICATE_EXPIRED, notice or "", hint)
