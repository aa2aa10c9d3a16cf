"""The form that adds or changes a connector. Its kind says which controls it has."""

from datetime import timedelta

from starlette.responses import Response

from bulkjobs.application.app import Admin
from bulkjobs.application.context import no_such
from bulkjobs.application.remote.connector_setup import ConnectorOptions
from bulkjobs.application.remote.connectors import ConnectorView, KindView
from bulkjobs.domain.refusals import Refusal
from bulkjobs.entrypoints.assignments import campus_map_in
from bulkjobs.entrypoints.console.asking import ask, is_sure, refused_on
from bulkjobs.entrypoints.console.form_values import local_time
from bulkjobs.entrypoints.console.gate import Pages
from bulkjobs.entrypoints.console.pages.admin.connectors import connector_named, kinds_of
from bulkjobs.entrypoints.console.visit import Visit

pages = Pages()

# By seconds. A blank keeps the interval that it has.
_INTERVALS = {
    "900": "Every 15 minutes",
    "3600": "Every hour",
    "21600": "Every 6 hours",
    "86400": "Every day",
    "never": "Only when asked",
}


@pages.get("/admin/connect")
def new(visit: Visit, admin: Admin, refusal: Refusal | None = None) -> Response:
    return _show(visit, admin, visit.text("kind"), None, refusal)


@pages.get("/admin/connectors/{name}/settings")
def settings(visit: Visit, admin: Admin, name: str, refusal: Refusal | None = None) -> Response:
    connector = connector_named(admin, name)
    return _show(visit, admin, connector.kind, connector, refusal)


@pages.post("/admin/connect")
@refused_on(new)
def add(visit: Visit, admin: Admin) -> Response:
    kind = _kind_named(admin, visit.text("kind"))
    options = _options(visit, kind)
    options["campus_map"] = options["campus_map"] or None  # a source of this name keeps its map
    added = admin.add_connector(visit.text("name").strip(), kind=kind.name, **options)
    return visit.report("Added. Test it next.", f"/admin/connectors/{added.name}")


@pages.post("/admin/connectors/{name}/settings")
@refused_on(settings)
def change(visit: Visit, admin: Admin, name: str) -> Response:
    old = connector_named(admin, name)
    kind = _kind_named(admin, old.kind)
    options = _options(visit, kind)
    if not (is_sure(visit) or options["key"]) and _has_moved(old, kind, options):
        consequence = "Its secrets are discarded, and it stops working until you enter them again."
        return ask(visit, f"Give {name} a new URL?", consequence, "Change the URL")
    admin.set_connector(name, **options)
    return visit.report("Saved.", f"/admin/connectors/{name}")


def _show(
    visit: Visit, admin: Admin, kind: str, connector: ConnectorView | None, refusal: Refusal | None
) -> Response:
    return visit.show(
        "admin/connector_form",
        refusal,
        kind=_kind_named(admin, kind),
        connector=connector,
        intervals=_INTERVALS,
    )


def _kind_named(admin: Admin, name: str) -> KindView:
    if not (kind := kinds_of(admin).get(name)):
        raise no_such("kind of connector", name, "connector_kinds")
    return kind


def _options(visit: Visit, kind: KindView) -> ConnectorOptions:
    options = ConnectorOptions(
        url=visit.text("url").strip(),
        key=visit.text("key"),
        webhook_secret=visit.text("webhook_secret"),
        settings={name: visit.text(f"setting-{name}").strip() for name in kind.settings},
        writes=visit.texts("writes"),
        campus=visit.text("campus").strip(),
        campus_map=campus_map_in(visit.text("campus_map").splitlines()),
        push_expires=local_time(visit.text("push_expires"), "UTC"),
    )
    if (every := visit.text("sync_every")) in _INTERVALS:
        options["sync_every"] = "never" if every == "never" else timedelta(seconds=int(every))
    return options


def _has_moved(old: ConnectorView, kind: KindView, options: ConnectorOptions) -> bool:
    given = options["settings"] or {}
    return (options["url"] or old.url).rstrip("/") != old.url or any(
        (given[name].rstrip("/") or setting.default) != old.settings.get(name)
        for name, setting in kind.settings.items()
        if setting.is_url
    )
