"""The technician's console: server-rendered pages on the same `Session` as the API."""

import os
from functools import partial
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from starlette.exceptions import HTTPException

from bulkjobs.application.app import App
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.entrypoints.console import gate
from bulkjobs.entrypoints.console.oidc import Provider
from bulkjobs.entrypoints.console.pages import (
    account,
    admin,
    approvals,
    audit,
    compose,
    confirming,
    devices,
    home,
    importing,
    job_actions,
    jobs,
    recovery,
    selecting,
    sign_in,
    stocktake,
    tool_sheets,
)
from bulkjobs.entrypoints.console.rendering import Assets
from bulkjobs.entrypoints.console.visit import Site, Visit
from bulkjobs.entrypoints.http.limits import own_path
from bulkjobs.entrypoints.http.problems import not_routed

# The first match wins, and a device's address matches anything under /devices/.
_SECTIONS = (
    sign_in, home, compose, stocktake, confirming, selecting, jobs, job_actions, importing,
    recovery, approvals, audit, account, admin, tool_sheets, devices,
)  # fmt: skip
_FOR_PROGRAMS = ("/api/", "/webhooks/")


def add_console(web: FastAPI, app: App, public_url: str | None) -> None:
    """Serve the console at the root of `web`. Unsound BULKJOBS_OIDC_* settings are refused now."""
    site = Site(app, public_url, Provider.from_settings(os.environ))
    web.mount("/static", Assets())
    for section in _SECTIONS:
        for page in section.pages:
            endpoint = gate.endpoint(site, page)
            web.add_api_route(page.path, endpoint, methods=[page.method], include_in_schema=False)
    for status in (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED):
        web.exception_handler(status)(partial(_not_routed, site))


async def _not_routed(site: Site, request: Request, error: HTTPException) -> Response:
    """A person who mistypes an address gets a page. A program gets problem details."""
    wants_page = request.method == "GET" and "text/html" in request.headers.get("Accept", "")
    if not wants_page or own_path(request.scope).startswith(_FOR_PROGRAMS):
        return await not_routed(request, error)
    return await gate.endpoint(site, gate.Page("GET", "", _no_such_page))(request)


def _no_such_page(visit: Visit, **path_params: str) -> Response:
    refusal = Refusal(Code.NOT_FOUND, "There is no page at this address.")
    return visit.show("refused", refusal, is_unrouted=True)
