"""What a slice has to say to its connectors, gathered while the claim's transaction is open."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bulkjobs.application.remote.locked_remote_job import LockedRemoteJob, TrackedTarget
from bulkjobs.application.remote.pins import assign_pins
from bulkjobs.application.remote.secret_key import opened
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.inventory.fields import FieldName
from bulkjobs.domain.inventory.tags import tag_key
from bulkjobs.domain.jobs.targets import UNRESOLVED, Target
from bulkjobs.domain.operations.base import RemoteOperation
from bulkjobs.domain.operations.commands import Query
from bulkjobs.domain.operations.write_back import fields_in
from bulkjobs.domain.remote.attempts import Attempt
from bulkjobs.domain.remote.links import Route
from bulkjobs.domain.remote.messages import AttemptRef, CommandRequest, SendOutcome, SendResult
from bulkjobs.domain.remote.ordering import DeviceQueue
from bulkjobs.ports.vault import Vault

_UNREADABLE = SendResult(SendOutcome.REFUSED, Cause.SECRET_UNREADABLE)
_TAG = FieldName.ASSET_TAG
Values = Mapping[FieldName, str | None]


class Claimed(NamedTuple):
    tracked: TrackedTarget
    attempt: Attempt
    queue: DeviceQueue


class Send(NamedTuple):
    attempt: Attempt
    request: CommandRequest


class Look(NamedTuple):
    attempt: Attempt
    ref: AttemptRef


@dataclass
class ServerCalls:
    """At one connector."""

    sends: list[Send] = field(default_factory=list)
    wakes: list[Attempt] = field(default_factory=list)
    looks: list[Look] = field(default_factory=list)


def look_at(operation: RemoteOperation, target: Target, attempt: Attempt) -> Look:
    ref = AttemptRef(
        command_id=attempt.id,
        record_id=attempt.record_id or "",
        operation=Query() if attempt.question else operation,
        argument=target.argument,
        reference=attempt.reference if attempt.outcome else None,
        is_queued=attempt.outcome is SendOutcome.QUEUED or attempt.reference is not None,
        sent_after=attempt.claimed_at,
        sent_before=attempt.lease_until,
    )
    return Look(attempt, ref)


def write_requests(
    vault: Vault, locked: LockedRemoteJob, claimed: Sequence[Claimed]
) -> Iterator[tuple[str, Send]]:
    """Each with its connector, and its secrets opened. A new PIN is stored with the claim."""
    uow, operation = locked.uow, locked.operation
    macs = [c.tracked.target for c in claimed if c.queue.route.takes_pin and not c.attempt.question]
    pins = assign_pins(vault, uow, locked.job, macs)
    app = uow.apps.get(operation.app_name) if operation.app_name else None
    identifier = content = None
    if operation.profile_name and (profile := uow.profiles.get(operation.profile_name)):
        identifier = profile.identifier
        content = opened(vault, profile.sealed) if operation.sends_profile else None
    values = _values(locked, claimed) if operation.writes_fields else {}
    giving_way = _giving_way(locked, claimed) if any(_TAG in v for v in values.values()) else {}
    for tracked, attempt, queue in claimed:
        route, serial, its = queue.route, attempt.serial, values.get(attempt.serial, {})
        if its:
            locked.note(
                tracked, attempt := attempt._replace(written={k.value: v for k, v in its.items()})
            )
        token = route.link.sealed_unlock_token if route.support.needs_unlock_token else None
        request = CommandRequest(
            command_id=attempt.id,
            record_id=route.link.record_id,
            operation=Query() if attempt.question else operation,
            platform=route.platform,
            argument=tracked.target.argument,
            app=app,
            profile_identifier=identifier,
            profile_content=content,
            pin=pins.get(serial),
            unlock_token=token and opened(vault, token),
            behind_others=queue.holds_others,
            values=its,
            displaces=giving_way.get(tag_key(its.get(_TAG))),
            reference=attempt.reference,
        )
        if _lacks_a_secret(request, route) and not attempt.question:
            locked.report(tracked, attempt, _UNREADABLE)
        else:
            yield route.connector.name, Send(attempt, request)


def _lacks_a_secret(request: CommandRequest, route: Route) -> bool:
    return (
        (route.takes_pin and not request.pin)
        or (route.support.needs_unlock_token and not request.unlock_token)
        or (request.operation.sends_profile and not request.profile_content)
    )


def _values(locked: LockedRemoteJob, claimed: Sequence[Claimed]) -> dict[str, Values]:
    devices = locked.uow.devices.get([each.attempt.serial for each in claimed])
    return {
        attempt.serial: {
            name: devices[attempt.serial].value(name)
            for name in fields_in(tracked.target.argument)
            if name in queue.route.connector.writes
        }
        for tracked, attempt, queue in claimed
    }


def _giving_way(locked: LockedRemoteJob, claimed: Sequence[Claimed]) -> dict[str, str]:
    """By tag, the records that bear one which this job has yet to replace."""
    uow, route = locked.uow, claimed[0].queue.route
    if not route.kind.unique_tags:
        return {}
    waiting = uow.targets.page(locked.job.id, UNRESOLVED)
    serials = [target.serial for target in waiting if _TAG in fields_in(target.argument)]
    devices, links = uow.devices.get(serials), uow.links.active(route.connector.name, serials)
    return {
        tag: links[said.serial].record_id
        for said in uow.source_records.of_devices(links, route.connector.name)
        if (tag := tag_key(said.words.get(_TAG)))
        and tag != tag_key(devices[said.serial].value(_TAG))
    }
