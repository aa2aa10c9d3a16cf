"""A body in JSON Lines: the options, then a list too long for one document, an item to a line."""

from collections.abc import Iterator
from functools import cache, partial
from typing import IO, Any, get_args

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from bulkjobs.domain.refusals import invalid
from bulkjobs.entrypoints.files.source import too_large
from bulkjobs.entrypoints.http.inputs import FILE_SCHEMA, json_type
from bulkjobs.entrypoints.http.parameters import body_of
from bulkjobs.entrypoints.http.problems import not_valid
from bulkjobs.protocol.route import JSON_LINES, Route

MAX_LINE_BYTES = 1_000_000


def read(route: Route, file: IO[bytes]) -> dict[str, Any]:
    """The call's arguments. The list is read as it is used, so the use case's own limit holds."""
    assert route.lines
    options, item = readers(route)
    lines = _lines(file)
    first = _read(options, *next(lines, (1, b"")))
    return {**first.given(), route.lines: (_read(item, *each) for each in lines)}


@cache
def readers(route: Route) -> tuple[TypeAdapter[Any], TypeAdapter[Any]]:
    """Of the first line, and of each other."""
    assert route.lines
    [item] = get_args(route.parameters[route.lines].kind)
    return TypeAdapter(body_of(route)), TypeAdapter(json_type(item))


def described(route: Route) -> dict[str, Any]:
    about = f"The options as one JSON object, and then each of the {route.lines} on its own line."
    content = {JSON_LINES: {"schema": FILE_SCHEMA}}
    return {"requestBody": {"required": True, "description": about, "content": content}}


def _lines(file: IO[bytes]) -> Iterator[tuple[int, bytes]]:
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES + 1), b""), 1):
        if len(line) > MAX_LINE_BYTES:
            raise too_large(f"Line {number:,} is larger than 1 MB.", "Put one item on each line.")
        if line.strip():
            yield number, line


def _read(reader: TypeAdapter[Any], number: int, line: bytes) -> Any:
    try:
        return reader.validate_python(from_json(line, allow_inf_nan=False))
    except ValidationError as error:
        raise not_valid(error.errors(), f"line {number}") from None
    except ValueError as error:
        raise invalid(f"Line {number:,} is not JSON in UTF-8: {error}. Correct it.") from None
