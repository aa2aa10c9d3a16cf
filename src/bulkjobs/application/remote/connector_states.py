"""What any user may know of the connectors: what each writes, and whether it works."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from bulkjobs.application.context import Caller
from bulkjobs.domain.access.grants import Grant
from bulkjobs.domain.inventory.fields import job_fields_among
from bulkjobs.domain.remote.connectors import Connector, certificate_notice


@dataclass(frozen=True, slots=True)
class ConnectorState:
    name: str
    title: str  # its vendor's name, if it is called after its kind
    writes: Sequence[str]
    last_sync: datetime | None
    paused_until: datetime | None
    troubles: Sequence[str]


def connector_states(me: Caller) -> list[ConnectorState]:
    """With no address or setting."""
    with me.reading() as (uow, grant):
        return [_state(me, grant, each, uow.now) for each in uow.connectors.all()]


def _state(me: Caller, grant: Grant, connector: Connector, now: datetime) -> ConnectorState:
    health = connector.health.as_seen_from(grant.campuses)
    kind = me.context.gateways.kinds.get(connector.kind)
    failures = [each.sentence for each in health.failures if each.is_the_servers]
    return ConnectorState(
        name=connector.name,
        title=kind.title if kind and connector.name == connector.kind else connector.name,
        writes=job_fields_among(connector.writes),
        last_sync=health.last_sync,
        paused_until=health.pause(now),
        troubles=[*failures, *filter(None, [certificate_notice(connector, now)])],
    )
