"""From an answer's JSON back to the view that the use case returned, led by its type."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from enum import Enum
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from bulkjobs.protocol.records import field_names

Decoder = Callable[[Any], Any]


def decode(kind: Any, value: Any) -> Any:
    return decoder(kind)(value)


def _as_it_is(value: Any) -> Any:
    return value


@cache
def decoder(kind: Any) -> Decoder:
    origin, inner = get_origin(kind) or kind, get_args(kind)
    if origin in (Union, UnionType):
        return _optional([each for each in inner if each is not NoneType])
    if kind in (Any, object, str, int, float, bool) or isinstance(kind, TypeVar):
        return _as_it_is
    if field_names(origin):
        # A view may have fixed its generic base's argument.
        return _record(origin, inner or get_args(getattr(origin, "__orig_bases__", [None])[0]))
    if issubclass(origin, Enum):
        return cast(Decoder, origin)
    if origin is datetime:
        return datetime.fromisoformat
    if issubclass(origin, Mapping):
        key, value = map(decoder, inner)
        return lambda mapping: {key(name): value(each) for name, each in mapping.items()}
    if issubclass(origin, Iterable) and inner:
        item, collect = decoder(inner[0]), origin if origin in (frozenset, tuple) else list
        return lambda items: collect(map(item, items))
    raise TypeError(f"{kind} cannot be read from JSON")


def _optional(kinds: list[Any]) -> Decoder:
    first, *others = set(map(decoder, kinds))
    if others:
        raise TypeError(f"{kinds} cannot be told apart in JSON")
    return first if first is _as_it_is else lambda value: None if value is None else first(value)


def _record(base: Any, arguments: tuple[Any, ...]) -> Decoder:
    """A use case may return a subclass, which its keys tell. A newer server's own are ignored."""

    @cache
    def fitting(keys: tuple[str, ...]) -> tuple[Any, list[tuple[str, Decoder]]]:
        family = [each for each in _family(base) if set(field_names(each)) <= set(keys)] or [base]
        kind = max(family, key=lambda each: len(field_names(each)))
        hints = get_type_hints(kind)
        names = [name for name in field_names(kind) if name in keys]
        return kind, [(name, decoder(_filled(hints[name], arguments))) for name in names]

    def read(document: dict[str, Any]) -> Any:
        kind, readers = fitting(tuple(document))
        return kind(**{name: reader(document[name]) for name, reader in readers})

    return read


def _family(kind: Any) -> Iterator[Any]:
    yield kind
    # `dataclass(slots=True)` leaves behind a first class of the same name, which has no slots.
    latest = {each.__qualname__: each for each in kind.__subclasses__()}
    for each in latest.values():
        if each.__module__ == kind.__module__:
            yield from _family(each)


def _filled(hint: Any, arguments: tuple[Any, ...]) -> Any:
    """With the generic view's argument in place of its variable."""
    if isinstance(hint, TypeVar):
        return arguments[0]
    return hint[arguments] if arguments and getattr(hint, "__parameters__", ()) else hint
