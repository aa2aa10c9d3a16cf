"""A row of the table, and what follows from it and from its use case's signature."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar, get_args, get_origin, get_type_hints

from bulkjobs.application.app import Admin, Session
from bulkjobs.application.paging import Page
from bulkjobs.domain.jobs.device_list import Serials
from bulkjobs.domain.operations.base import Operation
from bulkjobs.protocol.records import field_names

Result = TypeVar("Result")

PREFIX = "/api/v1"
ADMIN = "admin."
JSON_LINES = "application/jsonl"
EXACT_TIMES = "exact-times"  # in the Prefer header: with fractions of a second
NO_FILTER = "any"  # None in a query, for a boolean
REQUEST_RATE = "requests_per_second"  # the `limit` of a refusal that only asks for patience

_IN_PATH = re.compile(r"\{(\w+)(:path)?\}")


@dataclass(frozen=True)
class Value(Generic[Result]):
    value: Result


class Parameter(NamedTuple):
    name: str
    kind: Any
    is_required: bool = False

    @property
    def lists_devices(self) -> bool:
        return get_args(Serials)[0] in get_args(self.kind)


@dataclass(frozen=True, eq=False)
class Route:
    """Arguments that are not in the path go in a GET's query, or in a POST's body."""

    call: str  # of `Session`, or after `admin.` of `Admin`
    request: str  # the method and the path
    name: str = ""  # in OpenAPI, if it is not the call's
    status: int = 200
    fixed: Mapping[str, object] = field(default_factory=dict)  # arguments that the path stands for
    renamed: Mapping[str, str] = field(default_factory=dict)  # arguments, as the query names them
    keywords: Sequence[str] = ()  # the names that its `**` takes, where no type lists them
    lines: str | None = None  # a long list, sent an item to a line after the other arguments
    needs: str | None = None  # a permission to check before those lines are read
    is_keyed: bool = False  # its `key` makes a repeat harmless, so a client always sends one
    is_slow: bool = False  # so it runs on the threads for files, and a client waits longer
    is_audited: bool = False  # a GET that a client must not repeat by itself
    shows: Any = None  # the result's type in OpenAPI, where the signature names only a base

    @property
    def method(self) -> str:
        return self.request.partition(" ")[0]

    @property
    def path(self) -> str:
        return self.request.partition(" ")[2]

    @cached_property
    def in_path(self) -> Mapping[str, bool]:
        """The arguments in the path, and whether each may hold a slash."""
        return {name: bool(is_open) for name, is_open in _IN_PATH.findall(self.path)}

    @property
    def template(self) -> str:
        return PREFIX + _IN_PATH.sub(r"{\1}", self.path)

    @property
    def use_case(self) -> Callable[..., Any]:
        owner = Admin if self.call.startswith(ADMIN) else Session
        function: Callable[..., Any] = getattr(owner, self.call.removeprefix(ADMIN))
        return function

    @cached_property
    def signature(self) -> inspect.Signature:
        """Without its first parameter, which is the caller."""
        whole = inspect.signature(self.use_case, eval_str=True)
        return whole.replace(parameters=list(whole.parameters.values())[1:])

    @cached_property
    def parameters(self) -> Mapping[str, Parameter]:
        every = (each for given in self.signature.parameters.values() for each in self._of(given))
        return {each.name: each for each in every if each.name not in self.fixed}

    def _of(self, given: inspect.Parameter) -> Iterator[Parameter]:
        kind = given.annotation
        if given.kind is given.VAR_POSITIONAL:
            yield Parameter(given.name, list[kind], is_required=True)  # type: ignore[valid-type]
        elif given.kind is not given.VAR_KEYWORD:
            yield Parameter(given.name, kind, given.default is given.empty)
        elif self.keywords:
            yield from (Parameter(str(name), kind) for name in self.keywords)
        else:
            [options] = get_args(kind)  # an unpacked TypedDict
            for name, option in get_type_hints(options).items():
                yield Parameter(name, option, name in options.__required_keys__)

    @cached_property
    def envelope(self) -> Any:
        """An answer is always an object: a list travels as a page, and a lone value by name."""
        kind = self.signature.return_annotation
        view = get_origin(kind) or kind
        if field_names(view):
            return None
        return Page if view is list else Value

    @property
    def answer(self) -> Any:
        kind = self.signature.return_annotation
        if self.envelope is None:
            return kind
        return self.envelope[get_args(kind)[0] if self.envelope is Page else kind]

    def wrap(self, result: Any) -> Any:
        return self.envelope(result) if self.envelope else result

    def unwrap(self, answer: Any) -> Any:
        return getattr(answer, fields(answer)[0].name) if self.envelope else answer

    @property
    def takes_operation(self) -> bool:
        return any(each.kind is Operation for each in self.parameters.values())

    @property
    def is_paged(self) -> bool:
        return self.method == "GET" and get_origin(self.answer) is Page

    def flatten(self, positional: Sequence[Any], named: Mapping[str, Any]) -> dict[str, Any]:
        """A call's arguments by name. A wrong call raises `TypeError`, as the use case would."""
        flat: dict[str, Any] = {}
        for name, value in self.signature.bind(*positional, **named).arguments.items():
            is_open = self.signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
            flat |= value if is_open else {name: value}
        if not self.keywords and (unknown := flat.keys() - {*self.parameters, *self.fixed}):
            raise TypeError(f"unexpected options: {', '.join(sorted(unknown))}")
        return flat

    def invoke(self, me: Session, arguments: Mapping[str, Any]) -> Any:
        named = {**arguments, **self.fixed}
        each = self.signature.parameters.values()
        rest = [item for p in each if p.kind is p.VAR_POSITIONAL for item in named.pop(p.name)]
        caller = me.admin() if self.call.startswith(ADMIN) else me
        return getattr(caller, self.call.removeprefix(ADMIN))(*rest, **named)
