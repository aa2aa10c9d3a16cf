"""A route for each row of the table of use cases."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Annotated, Any, TypeVar

from bulkjobs.application import paging
from bulkjobs.application.app import App, Session
from bulkjobs.application.paging import MAX_PAGE, Page
from bulkjobs.domain.refusals import invalid
from bulkjobs.entrypoints.http import json_lines
from bulkjobs.entrypoints.http.inputs import Body
from bulkjobs.entrypoints.http.parameters import declared, name_of, named
from bulkjobs.entrypoints.http.routing import ApiRouter
from bulkjobs.entrypoints.http.service import CALLS, FILES, Installation
from bulkjobs.entrypoints.http.upload import upload_needing
from bulkjobs.protocol.route import Route
from bulkjobs.protocol.table import SUBJECTS

Item = TypeVar("Item")


def routers() -> Iterator[ApiRouter]:
    for subject, routes in SUBJECTS.items():
        router = ApiRouter(subject)
        for route in routes:
            router.add_api_route(
                route.path,
                _endpoint(route),
                methods=[route.method],
                status_code=route.status,
                response_model=route.shows or route.answer,
                openapi_extra=json_lines.described(route) if route.lines else None,
                threads=FILES if route.is_slow else CALLS,
            )
        yield router


def _endpoint(route: Route) -> Callable[..., Any]:
    def endpoint(me: Session, **given: Any) -> Any:
        arguments = _arguments(route, **given)
        if route.is_paged and "cursor" not in route.parameters:
            return _page_of_whole(route, me, **arguments)
        return route.wrap(route.invoke(me, arguments))

    parameters = [named("me", Session), *declared(route)]
    if route.takes_operation:
        parameters.append(named("app", Installation))
    if route.lines and route.needs:
        parameters.append(named("upload", Annotated[IO[bytes], upload_needing(route.needs)]))
    endpoint.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    endpoint.__name__, endpoint.__doc__ = name_of(route), route.use_case.__doc__
    return endpoint


def _arguments(
    route: Route,
    /,
    *,
    app: App | None = None,
    body: Body | None = None,
    upload: IO[bytes] | None = None,
    idempotency_key: str | None = None,
    **arguments: Any,
) -> dict[str, Any]:
    if body:
        arguments |= body.given()
    if upload:
        arguments |= json_lines.read(route, upload)
    if app:
        arguments["operation"] = app.operation(arguments["operation"], arguments.pop("input", {}))
    if idempotency_key is not None:
        if arguments.get("key") not in (None, idempotency_key):
            raise invalid("`key` and the Idempotency-Key header differ. Send only one of them.")
        arguments["key"] = idempotency_key
    return arguments


def _page_of_whole(
    route: Route, me: Session, /, *, cursor: str | None, limit: int, **arguments: Any
) -> Page[Any]:
    most = {"limit": MAX_PAGE} if "limit" in route.parameters else {}
    return page_of(list(route.invoke(me, arguments | most)), cursor, limit)


def page_of(items: Sequence[Item], cursor: str | None, limit: int) -> Page[Item]:
    """For the short lists that a use case returns whole."""
    start = paging.number_in(cursor) if cursor else 0
    return paging.cut(items[start:][: paging.rows_to_read(limit)], limit, lambda _: start + limit)
