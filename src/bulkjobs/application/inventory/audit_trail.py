"""A device's history, and the audit trail, within the reader's campuses."""

from dataclasses import replace
from datetime import datetime
from typing import TypedDict, Unpack

from bulkjobs.application import paging
from bulkjobs.application.access.campuses import audited_names
from bulkjobs.application.context import Caller, check_options
from bulkjobs.application.inventory.read_devices import visible_campuses
from bulkjobs.application.inventory.views import HistoryItem
from bulkjobs.application.jobs.find_job import id_prefix, the_one
from bulkjobs.application.match_serials import no_such_device, sound
from bulkjobs.application.paging import Page
from bulkjobs.domain.access.grants import Grant, Permission
from bulkjobs.domain.audit import ActionCount, AuditEntry, AuditFilter
from bulkjobs.domain.inventory.campuses import campus_named
from bulkjobs.domain.inventory.serials import normalise
from bulkjobs.domain.jobs.job_filters import Sight
from bulkjobs.domain.text import checked_text
from bulkjobs.domain.times import bound
from bulkjobs.ports.storage import Gate, UnitOfWork

_WHOLE_ID = 36


class AuditOptions(TypedDict, total=False):
    since: datetime | None
    until: datetime | None  # itself left out
    actor: str | None
    action: str | None
    campus: str | None
    job_id: str | None  # or its start, while the job exists
    import_rows: bool  # False leaves out an import's entries about single devices


def history(
    me: Caller, serial: str, *, cursor: str | None = None, limit: int | None = None
) -> Page[HistoryItem]:
    """Every change and command, newest first, across jobs. It outlives the device."""
    serial = normalise(serial)
    before = paging.number_in(cursor) if cursor else None
    with me.acting(Gate.READ) as (uow, grant):
        campus = uow.devices.campuses_of(sound([serial])).get(serial)
        if not sound([serial]) or (campus and not grant.sees(campus)):
            raise no_such_device(serial)
        rows = paging.rows_to_read(limit)
        found = uow.audit.of_device(serial, before, rows if campus else paging.rows_to_read(None))
        if not campus:
            names = audited_names(uow, grant)
            found = [(n, entry) for n, entry in found if names.has(entry.campus, entry.act.at)]
    if not (campus or found or cursor):
        raise no_such_device(serial)
    return _items(found, limit)


def audit(
    me: Caller,
    *,
    cursor: str | None = None,
    limit: int | None = None,
    skip: int = 0,
    **options: Unpack[AuditOptions],
) -> Page[HistoryItem]:
    """The trail, newest first. Entries about no one device need access to every campus."""
    before = paging.number_in(cursor) if cursor else None
    with me.reading({Permission.AUDIT}) as (uow, grant):
        wanted, rows = _filter(uow, grant, options), paging.rows_to_read(limit)
        return _items(uow.audit.page(wanted, before=before, limit=rows, skip=max(skip, 0)), limit)


def audit_summary(me: Caller, **options: Unpack[AuditOptions]) -> list[ActionCount]:
    """How many entries each person has of each action."""
    with me.reading({Permission.AUDIT}) as (uow, grant):
        return uow.audit.summary(_filter(uow, grant, options))


def _filter(uow: UnitOfWork, grant: Grant, options: AuditOptions) -> AuditFilter:
    check_options(options, AuditOptions)
    actor, action, job_id = options.get("actor"), options.get("action"), options.get("job_id")
    if campus := options.get("campus"):
        named = campus_named(campus, visible_campuses(uow, grant))
        grant = replace(grant, campuses=frozenset({named}))
    names, gaps = audited_names(uow, grant)
    return AuditFilter(
        campuses=names,
        gaps=gaps,
        since=bound(options.get("since")),
        until=bound(options.get("until")),
        actor=checked_text(actor, "person") if actor else None,
        action=checked_text(action, "action") if action else None,
        job_id=_job_named(uow, grant, job_id) if job_id else None,
        import_rows=options.get("import_rows") is not False,
    )


def _job_named(uow: UnitOfWork, grant: Grant, given: str) -> str:
    """Anybody's, since the trail names them all."""
    prefix = id_prefix(given)
    if prefix and len(prefix) == _WHOLE_ID:
        return prefix
    jobs = uow.jobs.starting_with(prefix, Sight(grant.user, grant.campuses)) if prefix else []
    return the_one(jobs, given).id


def _items(found: list[tuple[int, AuditEntry]], limit: int | None) -> Page[HistoryItem]:
    page = paging.cut(found, limit, lambda row: row[0])
    items = [
        HistoryItem(
            **entry.act._asdict(),
            serial=entry.serial,
            campus=entry.campus,
            before=entry.before,
            after=entry.after,
            detail=entry.detail,
        )
        for _, entry in page
    ]
    return Page(items, page.next_cursor)
