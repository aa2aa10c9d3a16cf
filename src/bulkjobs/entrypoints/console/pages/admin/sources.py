"""The options that are saved with each source."""

from starlette.responses import Response

from bulkjobs.application.app import Admin
from bulkjobs.domain.inventory.fields import FIELDS
from bulkjobs.domain.inventory.sources import USUAL_FIELDS, Source, checked_source
from bulkjobs.domain.refusals import Refusal, invalid
from bulkjobs.entrypoints.assignments import campus_map_in, columns_in
from bulkjobs.entrypoints.console.asking import refused_on
from bulkjobs.entrypoints.console.gate import Pages
from bulkjobs.entrypoints.console.visit import Visit

pages = Pages()


@pages.get("/admin/sources")
def sources(visit: Visit, admin: Admin) -> Response:
    return visit.show("admin/sources", sources=admin.sources(), fields=FIELDS)


@pages.get("/admin/sources/one")
def source(visit: Visit, admin: Admin, refusal: Refusal | None = None) -> Response:
    """One that has not been imported from yet can be given its options beforehand."""
    name = checked_source(visit.text("name"))
    found = next((each for each in admin.sources() if each.name == name), Source(name))
    return visit.show("admin/source", refusal, source=found, fields=FIELDS)


@pages.post("/admin/sources/one")
@refused_on(source)
def change(visit: Visit, admin: Admin) -> Response:
    if not (fields := set(visit.texts("field"))):
        raise invalid("Tick at least one field that it may supply.")
    saved = admin.set_source(
        visit.text("name"),
        fields=() if fields == USUAL_FIELDS else fields,
        columns=columns_in(visit.text("columns").splitlines()),
        campus_map=campus_map_in(visit.text("campus_map").splitlines()),
        encoding=visit.text("encoding").strip(),
    )
    return visit.report(f"Saved {saved.name}.", "/admin/sources")
