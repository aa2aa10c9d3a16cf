"""A route's parameters as FastAPI is to read them: from the path, the query or the body."""

import inspect
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Annotated, Any

from fastapi import Header, Path, Query
from pydantic import BeforeValidator, Field, WithJsonSchema, create_model

from bulkjobs.application.paging import MAX_PAGE
from bulkjobs.domain.jobs.breakdown import Column
from bulkjobs.domain.jobs.device_list import By
from bulkjobs.domain.jobs.targets import TargetStatus
from bulkjobs.domain.operations.base import Operation
from bulkjobs.entrypoints.http.inputs import Body, optional, wire_type
from bulkjobs.protocol.route import NO_FILTER, Parameter, Route

PAGE_SIZE = 100

# By name, or by call and name where a name has several meanings.
_MEANINGS = {
    "again": "Also where the command ran in the last 24 hours, or may still be queued.",
    "by": f"What `serials` names its devices by: {', '.join(By)}.",
    "by_asset_tag": "The same as `by` with `asset_tag`.",
    "content": "In base64.",
    "confirm": "A preview's `confirmation`: do no more than it showed.",
    "deadline": "Targets not started by then are cancelled.",
    "disagree": "Only devices with a value that a source contradicts.",
    "drop_unresolved": "Go on without the entries that name no usable device.",
    "dry_run": "Say what would happen, and change nothing.",
    "expect": "The number of devices. An erase needs it.",
    "delete_devices.force": "Even if a command is queued or uncertain.",
    "import_id": "The import's id, or a unique prefix of it.",
    "import_rows": "`false` leaves out an import's entries about single devices.",
    "job_id": "The job's id, or a unique prefix of it.",
    "not_before": "A time, which without a zone is the server's, or a span from now.",
    "quick": "Of a search that comes in two parts, count only the first.",
    "retired": f"`true` for only retired devices, `false` for none, `{NO_FILTER}` for all.",
    "serial": "Percent-encoded, and in upper case.",
    "serials": "Each is a serial, or an object with its own value and its line in a file.",
    "skip": "How many items to pass over first.",
    "stop_at": "Pause above this percentage of failures.",
    "submit.key": "The same key and body get the first job again.",
    "targets.column": f"One of a remote job's `receipts`: {', '.join(Column)}.",
    "targets.status": f"One of: {', '.join(TargetStatus)}.",
    "unchecked": "Even without a final check. It needs a `note`.",
    "unfinished": "Only targets that have not succeeded.",
    "waves": "Their sizes. The rest comes last.",
}
_BoolOrAny = Annotated[
    bool | None,
    BeforeValidator(lambda given: None if given == NO_FILTER else given),
    WithJsonSchema({"enum": [True, False, NO_FILTER]}),
]
_Key = Annotated[str | None, Header(alias="Idempotency-Key", description=_MEANINGS["submit.key"])]
Cursor = Annotated[str | None, Query(description="The `next_cursor` of the page before.")]
Limit = Annotated[int, Query(json_schema_extra={"minimum": 1, "maximum": MAX_PAGE})]


def declared(route: Route) -> Iterator[inspect.Parameter]:
    yield from in_path(route)
    if route.method == "GET":
        yield from in_query(route)
    elif (body := body_of(route)).model_fields and not route.lines:
        is_needed = any(each.is_required() for each in body.model_fields.values())
        yield named("body", body) if is_needed else named("body", body | None, None)
    if route.is_paged:
        yield from (named("cursor", Cursor, None), named("limit", Limit, PAGE_SIZE))
    if route.is_keyed:
        yield named("idempotency_key", _Key, None)


def in_path(route: Route) -> Iterator[inspect.Parameter]:
    for name in route.in_path:
        yield named(name, Annotated[str, Path(description=_meaning(route, name))])


def in_query(route: Route, **defaults: object) -> Iterator[inspect.Parameter]:
    """A GET's query, but for the paging."""
    for each in _outside_path(route, but=("cursor", "limit")):
        own = route.signature.parameters.get(each.name)
        default = defaults.get(each.name, own.default if own else None)
        kind = _BoolOrAny if each.kind == bool | None else wire_type(each)
        query = Query(alias=route.renamed.get(each.name), description=_meaning(route, each.name))
        yield named(each.name, Annotated[kind, query], default)


@cache
def body_of(route: Route) -> type[Body]:
    fields: dict[str, Any] = {}
    for each in _outside_path(route, but=[route.lines]):
        if each.kind is Operation:
            fields |= {each.name: (str, ...), "input": (dict[str, Any], optional())}
        else:
            field = Field if each.is_required else optional
            fields[each.name] = (wire_type(each), field(description=_meaning(route, each.name)))
    words = name_of(route).title().replace("_", "")
    return create_model(f"{words}Request", __base__=Body, **fields)


def name_of(route: Route) -> str:
    return route.name or route.call.replace(".", "_")


def named(name: str, kind: Any, default: object = inspect.Parameter.empty) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)


def _outside_path(route: Route, but: Iterable[str | None]) -> list[Parameter]:
    elsewhere = {*route.in_path, *but}
    return [each for name, each in route.parameters.items() if name not in elsewhere]


def _meaning(route: Route, name: str) -> str | None:
    return _MEANINGS.get(f"{route.call}.{name}") or _MEANINGS.get(name)
