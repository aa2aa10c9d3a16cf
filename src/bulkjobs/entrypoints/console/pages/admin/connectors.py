"""Connectors and their health. Testing, syncing and removing one."""

from typing import Any

from starlette.responses import Response

from bulkjobs.application.app import Admin
from bulkjobs.application.context import no_such
from bulkjobs.application.remote.connector_states import ConnectorState
from bulkjobs.application.remote.connectors import ConnectorView, KindView
from bulkjobs.entrypoints.console.asking import ask, is_sure, refused_on
from bulkjobs.entrypoints.console.gate import Pages
from bulkjobs.entrypoints.console.visit import Visit
from bulkjobs.entrypoints.http.service import FILES

pages = Pages()


@pages.get("/admin/connectors")
def connectors(visit: Visit, admin: Admin) -> Response:
    return visit.show(
        "admin/connectors",
        connectors=admin.connectors(),
        states=_states(visit),
        kinds=kinds_of(admin),
    )


@pages.get("/admin/connectors/{name}")
def connector(visit: Visit, admin: Admin, name: str, **outcome: Any) -> Response:
    found = connector_named(admin, name)
    kind, state = kinds_of(admin).get(found.kind), _states(visit).get(name)
    return visit.show("admin/connector", connector=found, kind=kind, state=state, **outcome)


@pages.post("/admin/connectors/{name}/test", threads=FILES)
@refused_on(connector)
def test(visit: Visit, admin: Admin, name: str) -> Response:
    return connector(visit, admin, name, status=admin.test_connector(name))


@pages.post("/admin/connectors/{name}/sync", threads=FILES)
@refused_on(connector)
def sync(visit: Visit, admin: Admin, name: str) -> Response:
    terms = {each: True for each in ("prefer", "allow_moves") if visit.text(each)}
    report = admin.sync_connector(name, dry_run=not is_sure(visit), **terms)
    return connector(visit, admin, name, report=report, terms=terms)


@pages.post("/admin/connectors/{name}/remove")
@refused_on(connector)
def remove(visit: Visit, admin: Admin, name: str) -> Response:
    force = bool(visit.text("force"))
    if not is_sure(visit):
        consequence = "Its secrets and its links to devices are deleted. The devices stay."
        if force:
            consequence += " Unsent commands are cancelled, and those it holds become uncertain."
        return ask(visit, f"Remove {connector_named(admin, name).name}?", consequence, "Remove it")
    admin.remove_connector(name, force=force)
    return visit.report(f"Removed {name}.", "/admin/connectors")


def _states(visit: Visit) -> dict[str, ConnectorState]:
    return {each.name: each for each in visit.me.connector_states()}


def kinds_of(admin: Admin) -> dict[str, KindView]:
    return {kind.name: kind for kind in admin.connector_kinds()}


def connector_named(admin: Admin, name: str) -> ConnectorView:
    if not (found := next((each for each in admin.connectors() if each.name == name), None)):
        raise no_such("connector", name, "connectors")
    return found
