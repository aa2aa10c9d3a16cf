"""Modules of use cases that load at first use, since a command needs two or three of them."""

from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

_HERE = Path(__file__).parent


def modules() -> dict[str, "Module"]:
    """By their bare names, those of this package and of its subjects."""
    paths = (path.relative_to(_HERE).with_suffix("") for path in _HERE.rglob("[!_]*.py"))
    return {path.name: Module(".".join(path.parts)) for path in paths}


class Module:
    def __init__(self, name: str) -> None:
        self._name = f"{__package__}.{name}"

    def __getattr__(self, name: str) -> "_Function":
        return _Function(self._name, name)


class _Function:
    """In a class it becomes a method, as the real one would."""

    def __init__(self, module: str, name: str) -> None:
        self._module, self._name = module, name

    @cached_property
    def _real(self) -> Any:
        return getattr(import_module(self._module), self._name)

    def __get__(self, instance: object, owner: type) -> Any:
        return self._real.__get__(instance, owner)

    def __call__(self, *positional: Any, **named: Any) -> Any:
        return self._real(*positional, **named)
