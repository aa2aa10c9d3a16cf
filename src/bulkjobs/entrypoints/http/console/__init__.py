"""The technician's console: server-rendered pages on the same `Session` as the API."""

from fastapi import FastAPI

from bulkjobs.application.app import App


def add_console(web: FastAPI, app: App, public_url: str | None) -> None:
    """Serve the console at the root of `web`."""
