"""The technician's console: server-rendered pages on the same `Session` as the API."""

import os

from fastapi import FastAPI

from bulkjobs.application.app import App
from bulkjobs.entrypoints.http.console import gate
from bulkjobs.entrypoints.http.console.oidc import Provider
from bulkjobs.entrypoints.http.console.pages import (
    compose,
    devices,
    importing,
    job_actions,
    jobs,
    oversight,
    recovery,
    sign_in,
)
from bulkjobs.entrypoints.http.console.rendering import Assets
from bulkjobs.entrypoints.http.console.visit import Site

# `devices` comes last, since a device's address matches anything under /devices/.
_SECTIONS = (sign_in, compose, jobs, job_actions, importing, recovery, oversight, devices)


def add_console(web: FastAPI, app: App, public_url: str | None) -> None:
    """Serve the console at the root of `web`. Unsound BULKJOBS_OIDC_* settings are refused now."""
    site = Site(app, public_url, Provider.from_settings(os.environ))
    web.mount("/static", Assets())
    for section in _SECTIONS:
        for page in section.pages:
            endpoint = gate.endpoint(site, page)
            web.add_api_route(page.path, endpoint, methods=[page.method], include_in_schema=False)
