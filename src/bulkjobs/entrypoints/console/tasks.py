"""The forms that take a list of devices, and the changes that each offers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import Field, fields
from typing import Any, NamedTuple, get_args, get_type_hints

from bulkjobs.application.app import App
from bulkjobs.domain.access.grants import Permission
from bulkjobs.domain.operations.base import Operation, RemoteOperation
from bulkjobs.domain.operations.commands import SetName
from bulkjobs.domain.operations.registry import is_required
from bulkjobs.domain.operations.release_field import ReleaseField
from bulkjobs.domain.operations.release_location import ReleaseLocation
from bulkjobs.domain.operations.set_asset_tag import SetAssetTag
from bulkjobs.domain.operations.set_fields import SetFields
from bulkjobs.domain.operations.set_location import SetLocation
from bulkjobs.domain.operations.write_back import WriteBack
from bulkjobs.entrypoints.console.wording import name_of
from bulkjobs.entrypoints.files.lists import EVERY_FIELD

Given = dict[str, Any]


class Input(NamedTuple):
    name: str
    type: type = str
    required: bool = True
    answers: tuple[str, ...] = ()  # for a boolean that a tick will not do for, its default first

    @property
    def control(self) -> str:
        """Its name in the form. Two choices share one only if it shows the default of both."""
        return "-".join((self.name, *self.answers[:1]))


class Choice(NamedTuple):
    key: str
    label: str
    kind: type[Operation] | None  # None: it is done at once, with no job
    inputs: Sequence[Input] = ()
    as_input: Callable[[Given], Given] = dict  # from the form's inputs to the operation's
    per_row: str | None = None  # what each line brings after its serial
    needs: str = Permission.INVENTORY  # where it has no operation to say

    @property
    def permissions(self) -> frozenset[str]:
        return self.kind.permissions if self.kind else frozenset({self.needs})

    @property
    def command(self) -> type[RemoteOperation] | None:
        return self.kind if self.kind and issubclass(self.kind, RemoteOperation) else None

    @property
    def can_repeat(self) -> bool:
        """Whether sending it again is something that a person must ask for."""
        return bool(self.command and not self.command.effect.safe_to_repeat)


class Task(NamedTuple):
    key: str
    title: str
    choices: Sequence[Choice]

    @property
    def inputs(self) -> Mapping[Input, list[str]]:
        """Each field of the form, once, and the choices that use it."""
        users: dict[str, tuple[Input, list[str]]] = {}
        for choice in self.choices:
            for each in choice.inputs:
                users.setdefault(each.control, (each, []))[1].append(choice.key)
        return dict(users.values())

    @property
    def rows(self) -> Choice | None:
        """The choice that a list with a value on each row calls for."""
        return next((each for each in self.choices if each.key == "rows"), None)


def _one_value(given: Given) -> Given:
    return {"values": {given["field"]: given.get("value")}}


_FIELD, _LOCATION = Input("field"), Input("location")
_LOCATIONS = (
    Choice("one", "One location", SetLocation, [_LOCATION]),
    Choice("rows", "A location per row", SetLocation, per_row="location"),
    Choice("clear", "Clear", SetLocation, as_input=lambda _: {"clear": True}),
    Choice("release", "Release to sync", ReleaseLocation),
)
_TAGS = (Choice("rows", "An asset tag per row", SetAssetTag, per_row="asset_tag"),)
_FIELDS = (
    Choice("one", "One value", SetFields, [_FIELD, Input("value")], _one_value),
    Choice("rows", "Values per row", SetFields, per_row=EVERY_FIELD),
    Choice("clear", "Clear", SetFields, [_FIELD], _one_value),
    Choice("release", "Release to sync", ReleaseField, [_FIELD]),
    Choice(
        "keep", "Keep ours", None, [_FIELD, Input("source", str, False)], needs=Permission.MANAGE
    ),
    Choice("write-back", "Write back", WriteBack),
)
_COUNTING = [_LOCATION, Input("campus", str, False)]
_STOCKTAKE = (Choice("count", "Stocktake", None, _COUNTING, needs=Permission.MANAGE),)
_CARE = (
    Choice("move", "Move to a campus", None, [Input("campus")]),
    Choice("release", "Release the campus", None),
    Choice("retire", "Retire", None, [Input("unchecked", bool, False), Input("note", str, False)]),
    Choice("delete", "Delete", None, [Input("force", bool, False)]),
)


def tasks_for(app: App, permissions: frozenset[str]) -> dict[str, Task]:
    """The forms in which the user has something to choose."""
    handmade = {choice.kind for choice in (*_LOCATIONS, *_TAGS, *_FIELDS)}
    others = [_from_fields(kind) for kind in app.operations.values() if kind not in handmade]
    offered = (
        Task("location", "Bulk location updates", _LOCATIONS),
        Task("asset-tags", "Asset tags", _TAGS),
        Task("fields", "Set any field", _FIELDS),
        Task("stocktake", "Stocktake", _STOCKTAKE),
        Task("command", "Send a command", [each for each in others if each.command]),
        Task("care", "Move, retire or delete", _CARE),
        Task("other", "Other changes", [each for each in others if not each.command]),
    )
    return {
        task.key: task._replace(choices=choices)
        for task in offered
        if (choices := [each for each in task.choices if each.permissions <= permissions])
    }


def _from_fields(kind: type[Operation]) -> Choice:
    hints = get_type_hints(kind)
    inputs = [_input(each, hints[each.name]) for each in fields(kind)]
    per_row = "name" if kind is SetName else None
    return Choice(kind.name, name_of(kind.name), kind, inputs, per_row=per_row)


def _input(given: Field[Any], hint: object) -> Input:
    plain = next((each for each in (bool, float, int) if each in (hint, *get_args(hint))), str)
    if plain is not bool or is_required(given) or given.default is False:
        return Input(given.name, plain, is_required(given))
    answers = ("Yes", "No") if given.default is True else ("Default", "Yes", "No")
    return Input(given.name, bool, False, answers)
