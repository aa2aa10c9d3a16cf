"""Keeping enrolments current, and voiding the commands of one that has ended."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from bulkjobs.application.context import Context
from bulkjobs.application.remote_editing import RemoteEdit, lock_remote
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.remote.delivery import open_attempts
from bulkjobs.domain.remote.enrolments import Enrolment
from bulkjobs.domain.remote.messages import CheckedOut, Enrolled, TokenUpdated
from bulkjobs.domain.rows import InventoryRow
from bulkjobs.domain.serials import defect, normalise
from bulkjobs.domain.targets import PENDING, UNRESOLVED
from bulkjobs.ports.storage import UnitOfWork

CheckIn = Enrolled | TokenUpdated | CheckedOut


def check_in(
    context: Context, uow: UnitOfWork, connector: str, events: Sequence[CheckIn]
) -> set[str]:
    """Store what the check-ins say. Returns the serials whose commands are now void."""
    voided: set[str | None] = set()
    for event in events:
        known = uow.enrolments.get([event.udid]).get(event.udid) or Enrolment(event.udid)
        if isinstance(event, Enrolled | TokenUpdated) and event.push_topic:
            _learn_topic(uow, connector, event.push_topic)
        if isinstance(event, TokenUpdated):
            # A later update may leave the token out, and the earlier one still holds.
            if event.unlock_token:
                sealed = context.vault.seal(event.unlock_token)
                uow.enrolments.save([replace(known, sealed_unlock_token=sealed)])
        elif event.at and known.changed_at and event.at <= known.changed_at:
            continue  # a repeat, or older than what we know
        elif isinstance(event, Enrolled):
            voided |= {known.serial if known.active else None, _enrol(uow, connector, known, event)}
        elif known.connector in (None, connector):
            uow.enrolments.save([replace(known, active=False, changed_at=event.at)])
            voided.add(known.serial if known.active else None)
    return set(filter(None, voided))


def _enrol(uow: UnitOfWork, connector: str, known: Enrolment, event: Enrolled) -> str | None:
    said = normalise(event.serial or "")
    serial = known.serial if defect(said) else said
    earlier = uow.enrolments.active([serial]).values() if serial else ()
    is_latest = not any(event.at and (each.changed_at or event.at) > event.at for each in earlier)
    if is_latest:
        uow.enrolments.save([replace(each, active=False) for each in earlier])
    enrolment = replace(
        known,
        serial=serial,
        connector=connector,
        active=is_latest,
        platform=event.platform or known.platform,
        changed_at=event.at,
    )
    uow.enrolments.save([enrolment])
    return serial if is_latest else None


def _learn_topic(uow: UnitOfWork, name: str, topic: str) -> None:
    # The server tells its certificate's date only to someone who knows the topic.
    if (connector := uow.connectors.get(name)) and connector.push_topic != topic:
        uow.connectors.save(replace(connector, push_topic=topic, sync_at=uow.now))


def enrol_listed(
    context: Context,
    uow: UnitOfWork,
    rows: Mapping[str, InventoryRow],
    connector: str | None,
    *,
    is_live: bool,
) -> None:
    """Follow what imported rows, by serial, say of their enrolments."""
    current = uow.enrolments.active(rows)
    by_udid = uow.enrolments.get([row.udid for row in rows.values() if row.udid])
    ended, begun = [], []
    for serial, row in rows.items():
        now, named = current.get(serial), by_udid.get(row.udid or "")
        if not row.udid or row.enrolled is False:
            if now and now.connector in (None, connector):
                ended.append(now)
        elif named and not named.active and named.serial == serial and not is_live:
            continue  # a file that is older than the check-out
        else:
            base = named or Enrolment(row.udid)
            serving = connector or base.connector
            wanted = replace(base, serial=serial, connector=serving, active=True)
            if now and (now.udid != row.udid or now.connector not in (None, serving)):
                ended.append(now)
            if wanted != now:
                begun.append(wanted)
    uow.enrolments.save([replace(enrolment, active=False) for enrolment in ended])
    uow.enrolments.save(begun)
    serials = [enrolment.serial for enrolment in ended if enrolment.serial]
    touched = uow.targets.of_devices(serials, UNRESOLVED)
    edits = lock_remote(context, uow, {job_id for job_id, _ in touched})
    void(uow, edits, serials)
    for edit in edits.values():
        edit.save()


def void(uow: UnitOfWork, edits: Mapping[str, RemoteEdit], serials: Collection[str]) -> None:
    """Unsent commands are cancelled. Sent ones may have run, and follow their effect's rule."""
    for job_id, target in uow.targets.of_devices(serials, UNRESOLVED):
        if not (edit := edits.get(job_id)):
            continue
        [case] = edit.cases([target])
        sent = open_attempts(case.commands)
        if case.state.status is PENDING and not sent:
            edit.withdraw([target], Cause.ENROLMENT_CHANGED)
        for command in sent:
            edit.learn(case, command.voided(uow.now))
