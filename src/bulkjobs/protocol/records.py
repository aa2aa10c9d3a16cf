"""The types that travel as JSON objects: dataclasses and named tuples."""

from dataclasses import fields, is_dataclass
from typing import Any


def field_names(kind: Any) -> tuple[str, ...]:
    """Empty for any other type."""
    if is_dataclass(kind):
        return tuple(each.name for each in fields(kind))
    return getattr(kind, "_fields", ())
