"""The profiles and apps that a command may name."""

from starlette.responses import Response

from bulkjobs.application.app import Admin
from bulkjobs.domain.refusals import Refusal, invalid
from bulkjobs.domain.text import quoted
from bulkjobs.entrypoints.console.asking import refused_on
from bulkjobs.entrypoints.console.form_values import whole_number
from bulkjobs.entrypoints.console.gate import Pages
from bulkjobs.entrypoints.console.visit import Visit

pages = Pages()

_HERE = "/admin/catalogue"


@pages.get(_HERE)
def catalogue(visit: Visit, admin: Admin, refusal: Refusal | None = None) -> Response:
    return visit.show("admin/catalogue", refusal, profiles=admin.profiles(), apps=admin.apps())


@pages.post(f"{_HERE}/profiles")
@refused_on(catalogue)
def add_profile(visit: Visit, admin: Admin) -> Response:
    if not (file := visit.upload("file")):
        raise invalid("Choose the profile's .mobileconfig file.")
    added = admin.add_profile(visit.text("profile"), file.content)
    return visit.report(f"Added the profile {quoted(added.name)}.", _HERE)


@pages.post(f"{_HERE}/apps")
@refused_on(catalogue)
def add_app(visit: Visit, admin: Admin) -> Response:
    store_id = visit.text("store_id").strip()
    added = admin.add_app(
        visit.text("app"),
        bundle_id=visit.text("bundle_id"),
        store_id=whole_number(store_id, "App Store ID") if store_id else None,
        manifest_url=visit.text("manifest_url").strip() or None,
    )
    return visit.report(f"Added the app {quoted(added.name)}.", _HERE)
