"""Retiring devices, and taking that back. Each call acts on all of its serials or on none."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Unpack

from bulkjobs.application import paging
from bulkjobs.application.context import Caller, Context
from bulkjobs.application.inventory.move_and_delete import audit_devices, changing_devices
from bulkjobs.application.inventory.read_devices import device_views
from bulkjobs.application.inventory.views import DeviceView
from bulkjobs.application.match_serials import ListOptions, select
from bulkjobs.application.paging import Page, Selected
from bulkjobs.application.remote.other_jobs import in_the_way
from bulkjobs.application.remote.routes import routes_of
from bulkjobs.domain.inventory.devices import Device, DeviceFilter
from bulkjobs.domain.jobs.device_list import Serials
from bulkjobs.domain.operations.commands import Query
from bulkjobs.domain.refusals import Code, Hint, invalid
from bulkjobs.domain.remote import repeats
from bulkjobs.domain.remote.links import Route
from bulkjobs.domain.remote.retirement import DeviceRecord, Evidence, require_final_check
from bulkjobs.domain.text import checked_text, counted
from bulkjobs.ports.storage import UnitOfWork

_RETIRE = "device.retire"


def retire_devices(
    me: Caller,
    serials: Serials,
    *,
    unchecked: bool = False,
    note: str | None = None,
    dry_run: bool = False,
    **options: Unpack[ListOptions],
) -> Selected[Evidence]:
    """Record each device's final state. It takes no more commands, and retention may proceed.

    Each must pass a final check, unless `unchecked` is given with a note. One that is retired
    already keeps the evidence that it had.
    """
    if unchecked and note is None:
        raise invalid(
            "Retiring without a final check needs a note that says why.", Hint(option="note")
        )
    note = None if note is None else checked_text(note, "note", 1_000)
    with changing_devices(me, dry_run) as (uow, grant):
        devices, dropped = select(uow, grant, serials, options)
        fresh = {serial: each for serial, each in devices.items() if not each.retired_at}
        remote = (job for job in uow.jobs.unresolved() if job.remote)
        if out := in_the_way(me.context, uow, fresh, remote):
            problem = f"A command is unresolved for {counted(len(out), 'device')}"
            raise repeats.refusal(Code.CONFLICT, problem, dict(sorted(out.items())))
        evidence = _gather(me.context, uow, fresh, note)
        if not unchecked:
            require_final_check(list(evidence.values()))
        retired = {serial: each for serial, each in devices.items() if each.retired_at}
        every = evidence | _recorded(uow, retired)
        if not dry_run:
            uow.devices.save([device._replace(retired_at=uow.now) for device in fresh.values()])
            details = {serial: each.as_detail() for serial, each in evidence.items()}
            audit_devices(uow, me.user, _RETIRE, fresh, details)
            uow.commit()
    return Selected([every[serial] for serial in devices], None, dropped, dry_run)


def reinstate_devices(
    me: Caller, serials: Serials, *, dry_run: bool = False, **options: Unpack[ListOptions]
) -> Selected[DeviceView]:
    """Take a retirement back."""
    with changing_devices(me, dry_run) as (uow, grant):
        devices, dropped = select(uow, grant, serials, options)
        back = [device._replace(retired_at=None) for device in devices.values()]
        views = device_views(uow, back)
        if not dry_run:
            retired = {serial: each for serial, each in devices.items() if each.retired_at}
            uow.devices.save(back)
            audit_devices(uow, me.user, "device.reinstate", retired, {})
            uow.commit()
    return Selected(views, None, dropped, dry_run)


def retirements(
    me: Caller, *, cursor: str | None = None, limit: int | None = None
) -> Page[Evidence]:
    """The evidence of each retired device in the user's campuses, by serial."""
    after = paging.text_in(cursor) if cursor else ""
    with me.reading() as (uow, grant):
        wanted = DeviceFilter(grant.campuses, retired=True)
        found = uow.devices.page(wanted, after, paging.rows_to_read(limit))
        page = paging.cut(found, limit, lambda each: each.serial)
        evidence = _recorded(uow, {device.serial: device for device in page})
    return Page(list(evidence.values()), page.next_cursor)


def _gather(
    context: Context, uow: UnitOfWork, devices: Mapping[str, Device], note: str | None
) -> dict[str, Evidence]:
    found = uow.targets.of_devices(devices)
    jobs = {job.id: job for job in uow.jobs.get({job_id for job_id, _ in found})}
    targets, attempts = defaultdict(list), defaultdict(list)
    for job_id, target in found:
        targets[target.serial].append((jobs[job_id], target))
    for attempt in uow.attempts.of_devices(devices):
        attempts[attempt.serial].append(attempt)
    evidence = {}
    for serial, route in routes_of(context, uow, Query(), devices).items():
        link = route.link if isinstance(route, Route) else None
        record = DeviceRecord(devices[serial], link, targets[serial], attempts[serial])
        evidence[serial] = record.evidence(note, uow.now)
    return evidence


def _recorded(uow: UnitOfWork, retired: Mapping[str, Device]) -> dict[str, Evidence]:
    details = {serial: each.detail for serial, each in uow.audit.latest(retired, _RETIRE).items()}
    return {
        serial: Evidence.from_detail(
            serial, device.retired_at or uow.now, details.get(serial) or {}
        )
        for serial, device in retired.items()
    }
