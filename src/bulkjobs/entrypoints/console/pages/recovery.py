"""A person's confirmation on an uncertain or unanswered command, and a locked device's PINs."""

from starlette.responses import Response

from bulkjobs.application.paging import MAX_PAGE
from bulkjobs.domain.access.grants import Permission
from bulkjobs.domain.jobs.targets import RUNNING, UNCERTAIN
from bulkjobs.domain.refusals import Code, Refusal, invalid
from bulkjobs.entrypoints.console.asking import refused_on
from bulkjobs.entrypoints.console.gate import Pages
from bulkjobs.entrypoints.console.rendering import device_path
from bulkjobs.entrypoints.console.visit import Visit

pages = Pages()


@pages.get("/resolve")
def offer(visit: Visit, refusal: Refusal | None = None) -> Response:
    """For the devices of one of the user's jobs, or for one device in anybody's."""
    me, job_id = visit.me, visit.text("job")
    me.rights().require({Permission.COMMAND})
    if serial := visit.text("device"):
        device = me.device(serial)
        found = (each for each in device.waiting if each.resolvable and each.job_id == job_id)
        if not (command := next(found, None)):
            raise Refusal(Code.NOT_FOUND, "No such command is open. See the device's history.")
        return visit.show(
            "resolve", refusal, device=device, command=command, serials=[device.serial]
        )
    job = me.job(job_id)
    status = RUNNING if visit.text("unanswered") else UNCERTAIN
    serials = [each.serial for each in me.targets(job.id, status=status, limit=MAX_PAGE)]
    return visit.show("resolve", refusal, job=job, serials=serials)


@pages.post("/resolve")
@refused_on(offer)
def resolve(visit: Visit) -> Response:
    if (answer := visit.text("ran")) not in ("yes", "no"):
        raise invalid("Say whether the command ran.")
    resolved = visit.me.resolve(
        visit.texts("serial"),
        ran=answer == "yes",
        note=visit.text("note"),
        job_id=visit.text("job"),
    )
    first = resolved.items[0]
    return visit.go_to(
        device_path(first.serial) if visit.text("device") else f"/jobs/{first.job_id}"
    )


@pages.post("/pins")
def reveal_pins(visit: Visit) -> Response:
    """A POST, since revealing is audited and no link should do it."""
    serial = visit.text("serial")
    return visit.show("pins", serial=serial, pins=visit.me.pins(serial).items)
