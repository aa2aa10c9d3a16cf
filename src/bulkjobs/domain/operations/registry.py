"""The closed list of operations, and the way from a name and JSON input to one of them."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import MISSING, Field, fields
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from bulkjobs.domain.inventory.fields import JOB_FIELDS
from bulkjobs.domain.operations.base import LocalOperation, Operation
from bulkjobs.domain.operations.commands import COMMANDS
from bulkjobs.domain.operations.release_field import ReleaseField
from bulkjobs.domain.operations.release_location import ReleaseLocation
from bulkjobs.domain.operations.set_asset_tag import SetAssetTag
from bulkjobs.domain.operations.set_fields import SetFields
from bulkjobs.domain.operations.set_location import SetLocation
from bulkjobs.domain.operations.undo import Undo
from bulkjobs.domain.operations.write_back import WriteBack
from bulkjobs.domain.refusals import Code, Refusal, invalid
from bulkjobs.domain.text import listing, quoted

_BUILT_IN: tuple[type[Operation], ...] = (
    SetLocation,
    ReleaseLocation,
    SetAssetTag,
    SetFields,
    ReleaseField,
    WriteBack,
    *COMMANDS,
)


class Registry:
    def __init__(self, added: Iterable[type[LocalOperation]] = ()) -> None:
        self.offered = {kind.name: kind for kind in _BUILT_IN}
        self._known = self.offered | {Undo.name: Undo}
        for kind in added:
            if kind.name in self._known:
                raise invalid(f"The operation {kind.name} exists already. Choose another name.")
            if kind.field not in JOB_FIELDS:
                raise invalid(f"{kind.name} must change one of: {', '.join(JOB_FIELDS)}.")
            _check_inputs(kind)
            self.offered[kind.name] = self._known[kind.name] = kind

    def knows(self, name: str) -> bool:
        return name in self._known

    def is_built_in(self, name: str) -> bool:
        """A host's own operation may fail or be slow, so reading a job never runs one."""
        return self._known.get(name) in (*_BUILT_IN, Undo)

    def parse(self, name: str, given: Mapping[str, Any]) -> Operation:
        """The operation that a caller asks for; refused unless its input is exactly right."""
        if (kind := self.offered.get(name)) is None:
            known = ", ".join(self.offered)
            raise invalid(f"There is no operation {quoted(name)}. Use one of: {known}.")
        inputs = {each.name: each for each in fields(kind)}
        if unknown := sorted(given.keys() - inputs.keys()):
            takes = ", ".join(inputs) or "no input"
            raise invalid(f"{name} has no input {listing(unknown)}. It takes {takes}.")
        for key, each in inputs.items():
            if key not in given and is_required(each):
                raise invalid(f"{name} needs the input '{key}'.")
            if key in given and type(given[key]) not in _types_of(kind, key):
                raise invalid(f"The input '{key}' of {name} has the wrong type.")
            if isinstance(number := given.get(key), float) and not math.isfinite(number):
                raise invalid(f"The input '{key}' of {name} must be a finite number.")
        return kind(**given)

    def restore(self, name: str, stored: Mapping[str, Any]) -> Operation:
        """The operation of a stored job."""
        if name not in self._known:
            raise Refusal(
                Code.CONFLICT, f"{name} belongs to another program. Use that one for this job."
            )
        return self._known[name](**stored)


def _types_of(kind: type[Operation], name: str) -> set[Any]:
    hint = get_type_hints(kind)[name]
    choices = get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint]
    types = {get_origin(each) or each for each in choices}
    return types | {int} if float in types else types


def _check_inputs(kind: type[Operation]) -> None:
    for each in fields(kind):
        if not _types_of(kind, each.name) <= {str, int, float, bool, NoneType}:
            raise invalid(
                f"The input '{each.name}' of {kind.name} cannot be stored. "
                "Make it text, a number or a boolean, optional or not."
            )


def is_required(given: Field[Any]) -> bool:
    """Of one of an operation's inputs."""
    return given.default is MISSING and given.default_factory is MISSING
