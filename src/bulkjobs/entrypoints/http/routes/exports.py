"""Lists as files. Each takes the filters of the call that lists the same things."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import Query, Response

from bulkjobs.application.app import Session
from bulkjobs.entrypoints.files import reports
from bulkjobs.entrypoints.files.reports import Export, Format
from bulkjobs.entrypoints.files.tools.layouts import Tool
from bulkjobs.entrypoints.files.tools.sheets import export_devices
from bulkjobs.entrypoints.http.download import MEDIA_TYPES, download
from bulkjobs.entrypoints.http.inputs import FILE_SCHEMA
from bulkjobs.entrypoints.http.parameters import in_path, in_query, named
from bulkjobs.entrypoints.http.routing import ApiRouter
from bulkjobs.entrypoints.http.service import FILES
from bulkjobs.protocol.table import routes_of

router = ApiRouter("files", threads=FILES)

_Bom = Annotated[bool, Query(description="Begin a CSV with the mark that Excel needs for accents.")]
_For = Annotated[Tool | None, Query(alias="for", description="The tool that will load the sheet.")]


def _add(
    path: str, export: Callable[..., Export], *own: inspect.Parameter, like: str, **defaults: object
) -> None:
    def endpoint(me: Session, *, format: Format, bom: bool, **filters: Any) -> Response:
        return download(export(me, **filters), format, for_excel=bom)

    [route] = routes_of(like)
    filters = [each for each in in_query(route, **defaults) if each.name != "skip"]
    of_file = [named("format", Format, Format.CSV), named("bom", _Bom, False)]
    parameters = [named("me", Session), *in_path(route), *filters, *own, *of_file]
    endpoint.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    endpoint.__name__ = export.__name__
    answers = {200: {"content": {each: {"schema": FILE_SCHEMA} for each in MEDIA_TYPES.values()}}}
    router.add_api_route(path, endpoint, response_class=Response, responses=answers)


_add("/jobs/{job_id}/export", reports.export_job, like="targets")
_add("/devices/export", export_devices, named("tool", _For, None), like="devices", retired=None)
_add("/disagreements/export", reports.export_disagreements, like="devices")
_add("/retirements/export", reports.export_retirements, like="retirements")
_add("/imports/{import_id}/export", reports.export_import, like="import_changes")
_add("/audit/export", reports.export_audit, like="audit")
