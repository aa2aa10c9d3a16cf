"""Views and refusals as JSON, for the command line and the HTTP API alike."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from enum import Enum
from functools import cache
from typing import Any

from bulkjobs.domain.refusals import Code, Hint, Refusal
from bulkjobs.protocol.records import field_names

HTTP_STATUS = {
    Code.UNAUTHENTICATED: 401,
    Code.FORBIDDEN: 403,
    Code.NOT_FOUND: 404,
    Code.CONFLICT: 409,
    Code.KEY_REUSED: 409,
    Code.COMMAND_CONFLICT: 409,
    Code.PUSH_CERTIFICATE_EXPIRED: 409,
    Code.TOO_LARGE: 413,
    Code.INVALID_INPUT: 422,
    Code.TOO_MANY_SERIALS: 422,
    Code.UNRESOLVED_SERIALS: 422,
    Code.COUNT_MISMATCH: 422,
    Code.TOO_MANY_OPEN_JOBS: 429,
    Code.RATE_LIMITED: 429,
    Code.CONNECTOR_FAILED: 502,
    Code.MISCONFIGURED: 503,
    Code.UNAVAILABLE: 503,
}
_PLAIN = frozenset({str, int, float, bool, type(None), datetime, Hint})


def problem(refusal: Refusal) -> dict[str, Any]:
    """RFC 9457 problem details, with the refusal's code and its own details beside them."""
    return {
        "type": f"urn:bulkjobs:{refusal.code}",
        "title": refusal.code.replace("_", " ").capitalize(),
        "status": HTTP_STATUS[refusal.code],
        "detail": refusal.message,
        "code": refusal.code.value,
        "hint": refusal.hint,
        **plain(refusal.details),
    }


def dumps(
    view: object,
    word: Callable[[Hint], object] = asdict,
    indent: int | None = None,
    timespec: str = "seconds",
) -> str:
    """`word` gives the entrypoint's own form of each hint in the view. Times are in UTC."""

    def written(value: Hint | datetime) -> object:
        if isinstance(value, Hint):
            return word(value)
        return value.astimezone(UTC).isoformat(timespec=timespec).replace("+00:00", "Z")

    separators = None if indent else (",", ":")
    return json.dumps(plain(view), default=written, indent=indent, separators=separators)


def plain(view: Any) -> Any:
    """The view as dictionaries, lists, text, numbers, times and hints."""
    kind: type = type(view)
    return view if kind in _PLAIN else _converter(kind)(view)


@cache
def _converter(kind: type) -> Callable[[Any], Any]:
    if names := field_names(kind):
        return lambda view: {name: plain(getattr(view, name)) for name in names}
    if issubclass(kind, Enum):
        return lambda member: member.value
    if issubclass(kind, Mapping):
        return lambda mapping: {key: plain(value) for key, value in mapping.items()}
    if issubclass(kind, set | frozenset):
        return lambda members: sorted(map(plain, members))
    if issubclass(kind, list | tuple):
        return lambda items: list(map(plain, items))
    raise TypeError(f"{kind.__name__} has no JSON form")
