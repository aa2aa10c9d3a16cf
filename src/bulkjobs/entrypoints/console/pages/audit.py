"""The audit trail, its summary and its export, all under the same filters."""

from contextlib import suppress
from datetime import datetime, timedelta

from starlette.responses import Response

from bulkjobs.application.inventory.audit_trail import AuditOptions
from bulkjobs.domain.access.grants import Permission
from bulkjobs.domain.refusals import Refusal
from bulkjobs.entrypoints.console.asking import refused_on
from bulkjobs.entrypoints.console.form_values import local_time
from bulkjobs.entrypoints.console.gate import Pages
from bulkjobs.entrypoints.console.visit import Visit
from bulkjobs.entrypoints.files.reports import export_audit
from bulkjobs.entrypoints.http.service import FILES

pages = Pages()

_FILTERS = ("since", "until", "zone", "actor", "action", "campus", "job", "import_rows")


def _show(visit: Visit, refusal: Refusal | None = None, **found: object) -> Response:
    if refusal and not visit.may(Permission.AUDIT):
        raise refusal
    filters = {name: visit.text(name) for name in _FILTERS}
    return visit.show("audit", refusal, filters=filters, campuses=visit.me.campuses(), **found)


@pages.get("/audit")
@refused_on(_show)
def entries(visit: Visit) -> Response:
    return _show(visit, entries=visit.me.audit(**_options(visit), **visit.paging))


@pages.get("/audit/summary", threads=FILES)
@refused_on(_show)
def summary(visit: Visit) -> Response:
    return _show(visit, summary=visit.me.audit_summary(**_options(visit)))


@pages.get("/audit/export", threads=FILES)
def export(visit: Visit) -> Response:
    return visit.download(export_audit(visit.me, **_options(visit)))


def _options(visit: Visit) -> AuditOptions:
    return AuditOptions(
        since=local_time(visit.text("since"), visit.text("zone")),
        until=_end_of(local_time(visit.text("until"), visit.text("zone"))),
        actor=visit.text("actor").strip(),
        action=visit.text("action").strip(),
        campus=visit.text("campus"),
        job_id=visit.text("job").strip(),
        import_rows=bool(visit.text("import_rows")),
    )


def _end_of(day: datetime | None) -> datetime | None:
    with suppress(OverflowError):  # the calendar's last day, after which there is nothing
        return day + timedelta(days=1) if day else None
    return None
