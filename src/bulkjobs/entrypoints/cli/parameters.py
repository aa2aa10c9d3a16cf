"""What annotates a command's parameter. Its type and its default come from the signature."""

import inspect
from enum import EnumType
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import click


class Option:
    """`settings` are Click's. The flag is by default the parameter's name."""

    def __init__(self, *flags: str, **settings: Any) -> None:
        self._flags, self._settings = flags, settings

    def parameter(self, given: inspect.Parameter) -> click.Parameter:
        flags, kind = self._flags or [f"--{given.name.replace('_', '-')}"], _kind_of(given)
        shown = {"show_default": kind is not bool, "show_envvar": True}
        form = {"is_flag": True} if kind is bool else {"multiple": kind == list[str]}
        settings: dict[str, Any] = shown | form | _settings_of(given) | self._settings
        return click.Option([given.name, *flags], **settings)


class Argument:
    def __init__(self, metavar: str, **settings: Any) -> None:
        self._metavar, self._settings = metavar, settings

    def parameter(self, given: inspect.Parameter) -> click.Parameter:
        settings, is_list = _settings_of(given) | self._settings, _kind_of(given) == list[str]
        metavar = self._metavar if settings["required"] else f"[{self._metavar}]"
        form: dict[str, Any] = {"nargs": -1 if is_list else 1, "metavar": metavar + "..." * is_list}
        return click.Argument([given.name], **form, **settings)


def _kind_of(given: inspect.Parameter) -> Any:
    """Without its mark, or None."""
    kind = get_args(given.annotation)[0]
    is_union = get_origin(kind) in (Union, UnionType)
    return next(each for each in get_args(kind) if each is not NoneType) if is_union else kind


def _settings_of(given: inspect.Parameter) -> dict[str, Any]:
    kind, settings = _kind_of(given), dict[str, Any](required=given.default is given.empty)
    if kind == list[str]:
        return settings | {"callback": lambda _, __, values: list(values) or None}
    if not settings["required"]:
        settings["default"] = given.default
    if isinstance(kind, EnumType):
        choice = click.Choice(list(map(str, kind)))
        return settings | {"type": choice, "callback": lambda _, __, value: value and kind(value)}
    if get_origin(kind) is Literal:
        return settings | {"type": click.Choice(get_args(kind))}
    return settings | ({"type": int} if kind is int else {})
