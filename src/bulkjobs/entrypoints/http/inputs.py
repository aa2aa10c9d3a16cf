"""How an argument of each Python type is written in JSON. Its value is the domain's to check."""

import base64
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PlainValidator,
    Strict,
    Tag,
    TypeAdapter,
    WithJsonSchema,
    create_model,
)
from pydantic_core import PydanticCustomError

from bulkjobs.domain.inventory.serials import Entry
from bulkjobs.protocol.route import Parameter

FILE_SCHEMA = {"type": "string", "format": "binary"}

_LARGEST = 2**53  # what every reader of JSON, and the database, can hold
_SPAN = TypeAdapter(timedelta)


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    def given(self) -> dict[str, Any]:
        """Only what was sent, so that the use case's own defaults hold."""
        return {name: getattr(self, name) for name in self.model_fields_set}


def _time(text: object) -> datetime:
    # Pydantic alone would take any number for a count of seconds.
    try:
        return datetime.fromisoformat(text if isinstance(text, str) else "")
    except ValueError:
        raise PydanticCustomError("time", "Write a time as 2030-01-31T17:00:00Z") from None


def _is_span(text: object) -> bool:
    return isinstance(text, str) and text.startswith(("P", "-P"))


def _span(text: object) -> timedelta:
    with suppress(ValueError, OverflowError):
        if _is_span(text):
            return _SPAN.validate_python(text)
    raise PydanticCustomError("span", "Write a span as PT2H or P30D")


def _bytes(text: object) -> bytes:
    with suppress(ValueError):
        if isinstance(text, str):
            return base64.b64decode(text, validate=True)
    raise PydanticCustomError("bytes", "Write the content in base64")


Time = Annotated[datetime, BeforeValidator(_time)]
_Moment = Annotated[
    datetime | timedelta,
    PlainValidator(
        lambda text: _span(text) if _is_span(text) else _time(text),
        json_schema_input_type=datetime | timedelta,
    ),
]
_SIMPLE: Mapping[Any, Any] = {
    int: Annotated[int, Field(ge=-_LARGEST, le=_LARGEST)],
    datetime: Time,
    timedelta: Annotated[timedelta, BeforeValidator(_span)],
    bytes: Annotated[
        bytes, PlainValidator(_bytes), WithJsonSchema({"type": "string", "format": "byte"})
    ],
}


def wire_type(parameter: Parameter) -> Any:
    if not parameter.lists_devices:
        return json_type(parameter.kind)
    choice = _tagged([str, Entry])
    chooser = Discriminator(lambda given: "<1>" if isinstance(given, dict) else "<0>")
    serials = _list_of(Annotated[choice, chooser])
    return serials | None if NoneType in get_args(parameter.kind) else serials


@cache
def json_type(kind: Any) -> Any:
    """A type that Pydantic reads strictly from parsed JSON, and that gives a `kind`."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return _choice(inner)
    if origin is Literal:
        return kind
    if origin and issubclass(origin, Mapping):
        return dict[json_type(inner[0]), json_type(inner[1])]  # type: ignore[misc]
    if origin and issubclass(origin, Iterable):
        items = _list_of(json_type(inner[0]))
        return Annotated[items, AfterValidator(origin)] if origin in (frozenset, tuple) else items
    if isinstance(kind, type) and issubclass(kind, Enum):
        return Annotated[kind, Strict(False)]
    if hasattr(kind, "_fields"):
        return _record(kind)
    return _SIMPLE.get(kind, kind)


def _choice(kinds: tuple[Any, ...]) -> Any:
    some = [each for each in kinds if each is not NoneType]
    if set(some) == {datetime, timedelta}:
        choice: Any = _Moment
    elif len(some) == 1:
        choice = json_type(some[0])
    else:
        choice = _tagged(some)
    return choice | None if NoneType in kinds else choice


def _tagged(kinds: list[Any]) -> Any:
    """Pydantic puts the tag in an error's location, from which one in brackets is left out."""
    return Union[*(Annotated[json_type(each), Tag(f"<{at}>")] for at, each in enumerate(kinds))]


def _list_of(item: Any) -> Any:
    return Annotated[list[item], Field(fail_fast=True)]


def _record(kind: Any) -> Any:
    """A named tuple, as an object."""
    fields: dict[str, Any] = {
        name: (json_type(hint), optional() if name in kind._field_defaults else ...)
        for name, hint in get_type_hints(kind).items()
    }
    model = create_model(f"{kind.__name__}Input", __base__=Body, __doc__=kind.__doc__, **fields)
    return Annotated[model, AfterValidator(lambda body: kind(**body.given()))]


def optional(**about: Any) -> Any:
    """A field that may be left out. A factory keeps its unused default out of the schema."""
    return Field(default_factory=NoneType, **about)
