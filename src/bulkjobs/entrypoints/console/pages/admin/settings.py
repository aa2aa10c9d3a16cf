"""The tenant's limits, and where its notices go."""

from dataclasses import asdict

from starlette.responses import Response

from bulkjobs.application.app import Admin
from bulkjobs.domain.access.tenants import Limits
from bulkjobs.domain.refusals import Refusal
from bulkjobs.domain.text import counted
from bulkjobs.entrypoints.console.asking import ask, is_sure, refused_on
from bulkjobs.entrypoints.console.form_values import whole_number
from bulkjobs.entrypoints.console.gate import Pages
from bulkjobs.entrypoints.console.visit import Visit
from bulkjobs.entrypoints.http.service import FILES

pages = Pages()

_LIMITS = {
    "max_targets": "Devices in a local job",
    "max_remote_targets": "Devices in a command's job",
    "max_open_jobs": "Jobs with work to do at once",
    "max_waiting_jobs": "Jobs on hold or waiting for devices",
    "creations_per_minute": "New jobs a minute, for each user",
    "sweep_targets": "Devices that a worker takes at a time",
    "offline_hours": "Hours unseen before a device is offline",
    "receipt_days": "Days of silence before a command is uncertain",
    "erase_approval_above": "Erases above which approval is needed",
    "retention_days": "Days that finished jobs are kept",
}


@pages.get("/admin/limits")
def limits(visit: Visit, admin: Admin, refusal: Refusal | None = None) -> Response:
    now, usual = asdict(admin.settings().limits), asdict(Limits())
    return visit.show("admin/limits", refusal, labels=_LIMITS, limits=now, usual=usual)


@pages.post("/admin/limits")
@refused_on(limits)
def change(visit: Visit, admin: Admin) -> Response:
    """Only what was edited counts, so that an old page undoes nobody's change."""
    changes = {
        name: whole_number(text, f"limit {name}") if text else None
        for name in _LIMITS
        if (text := visit.text(name).strip()) != visit.text(f"was-{name}")
    }
    if (days := changes.get("retention_days")) and not is_sure(visit):
        consequence = "Older jobs and their results are deleted for good at the next pruning."
        return ask(visit, f"Keep jobs for only {counted(days, 'day')}?", consequence, "Save")
    admin.configure(limits=changes)
    return visit.report("Saved.", "/admin/limits")


@pages.get("/admin/notices")
def notices(visit: Visit, admin: Admin, refusal: Refusal | None = None) -> Response:
    return visit.show("admin/notices", refusal, destinations=admin.destinations())


@pages.post("/admin/notices/test", threads=FILES)
@refused_on(notices)
def test(visit: Visit, admin: Admin) -> Response:
    name = admin.test_destination(visit.text("name")).name
    return visit.report(f"{name} took a test notice.", "/admin/notices")
