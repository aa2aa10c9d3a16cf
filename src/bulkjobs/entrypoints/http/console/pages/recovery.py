"""A person's word on an uncertain command, and a locked device's PINs."""

from starlette.responses import Response

from bulkjobs.application.paging import MAX_PAGE
from bulkjobs.domain.access import Permission
from bulkjobs.domain.refusals import Refusal, invalid
from bulkjobs.domain.targets import UNCERTAIN
from bulkjobs.entrypoints.http.console.gate import Pages
from bulkjobs.entrypoints.http.console.rendering import device_path
from bulkjobs.entrypoints.http.console.visit import Visit

pages = Pages()


@pages.get("/resolve")
def offer(visit: Visit, refusal: Refusal | None = None) -> Response:
    """For the uncertain devices of one of the user's jobs, or for one device in anybody's."""
    me, job = visit.me, None
    me.rights().require({Permission.COMMAND})
    if job_id := visit.text("job"):
        job = me.job(job_id)
        serials = [each.serial for each in me.targets(job.id, status=UNCERTAIN, limit=MAX_PAGE)]
    else:
        serials = [me.device(visit.text("device")).serial]
    return visit.show("resolve", refusal, job=job, serials=serials)


@pages.post("/resolve")
def resolve(visit: Visit) -> Response:
    try:
        if (verdict := visit.text("ran")) not in ("yes", "no"):
            raise invalid("Say whether the command ran.")
        resolved = visit.me.resolve(
            visit.texts("serial"),
            ran=verdict == "yes",
            note=visit.text("note"),
            operation=visit.text("operation") or None,
        )
    except Refusal as refusal:
        return offer(visit, refusal)
    if job_id := visit.text("job"):
        return visit.go_to(f"/jobs/{visit.me.job(job_id).id}")
    return visit.go_to(device_path(resolved.items[0].serial))


@pages.post("/pins")
def reveal_pins(visit: Visit) -> Response:
    """A POST, since revealing is audited and no link should do it."""
    serial = visit.text("serial")
    return visit.show("pins", serial=serial, pins=visit.me.pins(serial).items)
