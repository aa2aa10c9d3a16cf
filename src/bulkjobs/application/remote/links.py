"""Keeping links current, and voiding the commands of one that has ended."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

from bulkjobs.application.context import Context
from bulkjobs.application.remote.locked_remote_job import LockedRemoteJob, jobs_of, lock_remote
from bulkjobs.application.remote.secret_key import secrets_of
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.inventory.rows import InventoryRow
from bulkjobs.domain.jobs.targets import PENDING
from bulkjobs.domain.refusals import invalid
from bulkjobs.domain.remote import check_ins
from bulkjobs.domain.remote.check_ins import LinkChanges, Lister
from bulkjobs.domain.remote.delivery import open_attempts
from bulkjobs.domain.remote.links import NO_CONNECTOR, Link
from bulkjobs.domain.remote.messages import CheckedOut, Enrolled, TokenUpdated
from bulkjobs.ports.storage import UnitOfWork

CheckIn = Enrolled | TokenUpdated | CheckedOut
_AT_ONCE = 5_000


def check_in(
    context: Context, uow: UnitOfWork, connector: str, events: Sequence[CheckIn]
) -> set[str]:
    """Store what the check-ins say. Returns the serials whose commands are now void."""
    voided = set()
    for event in events:
        key, at = event.record_id, check_ins.believed(event.at, uow.now)
        stored = uow.links.get(connector, [key]).get(key) or Link(connector, key)
        known = replace(stored, record_id=key, assumed=False)
        if isinstance(event, Enrolled | TokenUpdated) and event.push_topic:
            _learn_topic(uow, connector, event.push_topic)
        if isinstance(event, TokenUpdated):
            # A later update may leave the token out, and the earlier one still holds.
            if event.unlock_token:
                sealed = secrets_of(context.vault, uow, to_store=True).key.seal(event.unlock_token)
                uow.links.save([check_ins.with_token(known, sealed, at)])
        elif not check_ins.is_news(known, event, uow.now):
            continue
        elif isinstance(event, Enrolled):
            serial = check_ins.serial_named(known, event)
            earlier = uow.links.active(connector, [serial]).get(serial) if serial else None
            voided |= _store(uow, check_ins.enrolled(known, earlier, event, at))
        else:
            voided |= _store(uow, check_ins.checked_out(known, at))
    return voided


def _learn_topic(uow: UnitOfWork, name: str, topic: str) -> None:
    # The server tells its certificate's date only to someone who knows the topic.
    if (connector := uow.connectors.get(name)) and connector.push_topic != topic:
        sync_at = connector.sync_at and uow.now
        uow.connectors.save(replace(connector, push_topic=topic, sync_at=sync_at))


def lister_of_file(
    context: Context, uow: UnitOfWork, named: str | None, source: str | None
) -> Lister | None:
    """The connector that serves a file's UDIDs. None if they are of no use to its vendor's."""
    kinds, connectors = context.gateways.kinds, uow.connectors.all()
    able = [c.name for c in connectors if c.kind not in kinds or kinds[c.kind].by_udid]
    if named and named not in able:
        raise invalid(f"{named} does not know devices by UDID. Sync it instead.")
    if named or source in able:
        return Lister(named or source or "")
    if any(connector.name == source for connector in connectors):
        return None
    return Lister(able[0] if len(able) == 1 else NO_CONNECTOR, is_assumed=True)


def link_listed(
    uow: UnitOfWork, pairs: Iterator[tuple[str, InventoryRow]], lister: Lister
) -> set[str]:
    """Follow what imported rows say of their links. Returns the serials whose commands are void."""
    voided = set()
    while batch := dict(islice(pairs, _AT_ONCE)):
        active = uow.links.active(lister.connector, batch)
        by_id = uow.links.get(lister.connector, [row.udid for row in batch.values() if row.udid])
        voided |= _store(uow, check_ins.listed(batch, active, by_id, lister))
    return voided


def end_unlisted(uow: UnitOfWork, connector: str, listed: Collection[str]) -> None:
    """No command is voided: a record can slip between two pages, and is then back next time.

    A list with nothing in it ends no link. It is likelier that the key has lost its scope.
    """
    if not listed:
        return
    gone = [serial for serial in uow.links.serials(connector) if serial not in listed]
    links = uow.links.active(connector, gone).values()
    uow.links.save([replace(link, active=False) for link in links])


def _store(uow: UnitOfWork, changes: LinkChanges) -> set[str]:
    uow.links.save(changes.ended)
    uow.links.save(changes.current)
    return changes.voided


def jobs_to_void(uow: UnitOfWork, serials: Collection[str]) -> set[str]:
    queued = {each.job_id for each in uow.attempts.unanswered(serials) if each.may_be_queued}
    return queued | jobs_of(uow, serials)


def void_now(context: Context, uow: UnitOfWork, connector: str, serials: Collection[str]) -> None:
    locked_jobs = lock_remote(context, uow, jobs_to_void(uow, serials))
    void(uow, locked_jobs, connector, serials)
    for locked in locked_jobs.values():
        locked.save()


def void(
    uow: UnitOfWork,
    locked_jobs: Mapping[str, LockedRemoteJob],
    connector: str,
    serials: Collection[str],
) -> None:
    """Unsent commands are cancelled. Sent ones may have run, and follow their effect's rule."""
    targets = defaultdict(list)
    for job_id, target in uow.targets.of_devices(serials, job_ids=locked_jobs):
        targets[job_id].append(target)
    for job_id, locked in locked_jobs.items():
        # A write-back is as right for the device's new record as it was for the old one.
        is_void = connector in locked.job.connectors and not locked.operation.writes_fields
        for tracked in locked.track(targets[job_id]):
            if is_void and tracked.state.status is PENDING and not open_attempts(tracked.attempts):
                locked.withdraw([tracked.target], Cause.ENROLMENT_CHANGED)
            for attempt in [each for each in tracked.attempts if not each.question]:
                if attempt.connector in (connector, None):
                    locked.learn(tracked, attempt.voided(uow.now))
        locked.unpark(targets[job_id])
