"""The OpenAPI document: what FastAPI reads from the routes, and what it cannot see there."""

from typing import Any, get_args, get_origin, get_type_hints

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel, ConfigDict, TypeAdapter

from bulkjobs.application.app import App
from bulkjobs.domain.operations.base import Operation
from bulkjobs.domain.refusals import Hint
from bulkjobs.entrypoints.files.importing import FileReport
from bulkjobs.entrypoints.http import json_lines
from bulkjobs.entrypoints.http.hints import NextStep
from bulkjobs.entrypoints.http.parameters import body_of
from bulkjobs.entrypoints.http.problems import MEDIA_TYPE
from bulkjobs.entrypoints.http.routes.files import ListView
from bulkjobs.protocol.records import field_names
from bulkjobs.protocol.route import PREFIX
from bulkjobs.protocol.table import ROUTES

Schema = dict[str, Any]

_REFERENCE = "#/components/schemas/{model}"
_REFUSALS = {
    "401": "No valid token, or a wrong signature",
    "403": "A permission is missing, or the module is off",
    "404": "Not yours, or not there",
    "409": "A conflict with the state of things, or with an idempotency key",
    "413": "Too large",
    "422": "The input is wrong",
    "429": "A limit was reached; see Retry-After",
    "503": "The database cannot be reached; see Retry-After",
}
_OPEN_REFUSALS = {"/webhooks/": ("401", "413", "422", "503"), "/readyz": ("503",)}


class Problem(BaseModel):
    """RFC 9457 problem details. Some codes add keys of their own."""

    model_config = ConfigDict(extra="allow")

    type: str
    title: str
    status: int
    detail: str
    code: str
    hint: Hint | None


def describe(web: FastAPI, app: App) -> Schema:
    document = get_openapi(title=web.title, version=web.version, routes=web.routes)
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for path, methods in document["paths"].items():
        for route in methods.values():
            _add_refusals(path, route)
    schemas = document["components"]["schemas"]
    for fastapis_own in ("HTTPValidationError", "ValidationError"):
        del schemas[fastapis_own]
    schemas["Problem"] = Problem.model_json_schema(ref_template=_REFERENCE)
    del schemas["Problem"]["$defs"]
    schemas["Hint"] = NextStep.model_json_schema() | {"title": "Hint"}  # as it is written
    for view in (FileReport, ListView, *(route.shows or route.answer for route in ROUTES)):
        _rewrite_named_tuples(schemas, view)
    for route in ROUTES:
        if route.takes_operation:
            kinds = app.operations.values()
            schemas[body_of(route).__name__]["oneOf"] = list(map(_submission_of, kinds))
        if route.lines:
            readers: Any = [(id(each), "validation", each) for each in json_lines.readers(route)]
            schemas |= TypeAdapter.json_schemas(readers, ref_template=_REFERENCE)[1]["$defs"]
    return document


def _rewrite_named_tuples(schemas: Schema, kind: Any) -> None:
    """Pydantic describes them as arrays, and the serialiser writes them as objects."""
    view = get_origin(kind) or kind
    hints = get_type_hints(view) if field_names(view) else {}
    if hasattr(view, "_fields") and "prefixItems" in schemas.get(view.__name__, ()):
        keys = dict(zip(view._fields, schemas[view.__name__]["prefixItems"], strict=True))
        schemas[view.__name__] = {"type": "object", "properties": keys, "required": list(keys)}
    for inner in (*get_args(kind), *hints.values()):
        _rewrite_named_tuples(schemas, inner)


def input_schema(kind: type[Operation]) -> Schema:
    schema = TypeAdapter(kind).json_schema()
    return {
        "type": "object",
        "properties": schema["properties"],
        "required": schema.get("required", []),
        "additionalProperties": False,
    }


def description_of(kind: type[Operation]) -> str | None:
    """Its docstring, unless that is only the signature that `dataclass` writes."""
    return None if (kind.__doc__ or "").startswith(f"{kind.__name__}(") else kind.__doc__


def _submission_of(kind: type[Operation]) -> Schema:
    given = input_schema(kind)
    return {
        "title": kind.name,
        "description": description_of(kind) or "",
        "properties": {"operation": {"const": kind.name}, "input": given},
        "required": ["operation", "input"] if given["required"] else ["operation"],
    }


def _add_refusals(path: str, route: Schema) -> None:
    statuses = [s for start, some in _OPEN_REFUSALS.items() if path.startswith(start) for s in some]
    if path.startswith(PREFIX):
        route["security"], statuses = [{"token": []}], list(_REFUSALS)
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for status in statuses:
        route["responses"][status] = {"description": _REFUSALS[status], "content": content}
