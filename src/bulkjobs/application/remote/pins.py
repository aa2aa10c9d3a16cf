"""The PINs that lock and erase give a Mac."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from bulkjobs.application.context import Caller
from bulkjobs.application.match_serials import no_such_device, sound
from bulkjobs.application.paging import Page
from bulkjobs.application.remote.secret_key import opened, secrets_of
from bulkjobs.domain.access.grants import Permission
from bulkjobs.domain.audit import Act, AuditEntry
from bulkjobs.domain.inventory.handovers import heir_of
from bulkjobs.domain.inventory.serials import normalise
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.targets import Target
from bulkjobs.domain.remote.pins import Pin, PinState, pin_state
from bulkjobs.ports.storage import Gate, UnitOfWork
from bulkjobs.ports.vault import Vault


@dataclass(frozen=True, slots=True)
class RevealedPin:
    serial: str
    pin: str | None  # None if it was sealed with another key
    state: PinState
    operation: str
    job_id: str
    created_at: datetime


def assign_pins(
    vault: Vault, uow: UnitOfWork, job: Job, targets: Sequence[Target]
) -> dict[str, str]:
    """By serial; new ones are stored. All attempts share one, as any may be the one that ran.

    One that needs a lost key is left out.
    """
    if not targets:
        return {}
    secrets, new, pins = secrets_of(vault, uow, to_store=True), [], {}
    stored = uow.pins.of_devices([target.serial for target in targets])
    sealed = {pin.serial: pin.sealed for pin in stored if pin.job_id == job.id}
    for target in targets:
        if (serial := target.serial) in sealed:
            if known := opened(vault, sealed[serial]):
                pins[serial] = known.decode()
        # Derived, not drawn, so that one sent after a backup is found again on a restore.
        elif secret := secrets.derive(f"pin/{job.id}/{serial}", job.created_at):
            pins[serial] = f"{int.from_bytes(secret) % 1_000_000:06}"
            under_key = secrets.key.seal(pins[serial].encode())
            new.append(Pin(serial, job.id, target.campus, job.operation, uow.now, under_key))
    uow.pins.save(new)
    return pins


def pins(me: Caller, serial: str) -> Page[RevealedPin]:
    """The device's PINs, newest first, led by those that it may have. Revealing is audited."""
    serial = normalise(serial)
    with me.acting(Gate.WORK, {Permission.LOCK}) as (uow, grant):
        campus = uow.devices.campuses_of(sound([serial])).get(serial)
        stored = uow.pins.of_devices(sound([serial]))
        is_seen = campus is not None and grant.sees(campus)
        if campus is None and stored:  # it was deleted, and its history says from where
            [(_, last)] = uow.audit.of_device(serial, None, 1)
            campus = heir_of(last.campus or "", last.act.at, uow.handovers.all())
            is_seen = grant.sees(campus)
        if not is_seen:
            raise no_such_device(serial)
        states = pin_states(uow, stored)
        revealed = [
            RevealedPin(
                serial=serial,
                pin=digits.decode() if (digits := opened(me.context.vault, pin.sealed)) else None,
                state=states[pin],
                operation=pin.operation,
                job_id=pin.job_id,
                created_at=pin.created_at,
            )
            for pin in sorted(stored, key=lambda pin: not states[pin].may_be_set)
        ]
        if revealed and not any(each.pin for each in revealed):
            secrets_of(me.context.vault, uow)  # says so, if it is this process's key that is wrong
        if revealed:
            uow.audit.append(
                [AuditEntry(Act(uow.now, me.user, "device.revealPin"), serial, campus)]
            )
            uow.commit()
    return Page(revealed)


def pin_states(uow: UnitOfWork, pins: Sequence[Pin]) -> dict[Pin, PinState]:
    attempts = defaultdict(list)
    for attempt in uow.attempts.of_devices({pin.serial for pin in pins}):
        attempts[attempt.job_id, attempt.serial].append(attempt)
    return {pin: pin.last_state or pin_state(attempts[pin.job_id, pin.serial]) for pin in pins}
