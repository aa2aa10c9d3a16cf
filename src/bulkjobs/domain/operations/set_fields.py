import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

from bulkjobs.domain.inventory.fields import (
    FIELDS,
    JOB_FIELDS,
    Edit,
    Field,
    FieldName,
    Stamp,
    field_named,
    job_fields_among,
)
from bulkjobs.domain.operations.base import Edits, FieldOperation
from bulkjobs.domain.refusals import invalid


@dataclass(frozen=True)
class SetFields(FieldOperation):
    """The same `values` for all, where None clears a field; or, with none, each serial's own."""

    name: ClassVar[str] = "device.setFields"

    values: dict[str, str | None] | None = None
    fields: list[str] | None = None  # of the serials' own values; a submission fills it in

    def __post_init__(self) -> None:
        if self.values is not None:
            if not self.values or self.fields:
                raise invalid("Give at least one field's value, or let each serial bring its own.")
            given = {field_named(name, JOB_FIELDS): value for name, value in self.values.items()}
            values = {k.value: v if v is None else FIELDS[k].checked(v) for k, v in given.items()}
            object.__setattr__(self, "values", values)
        elif self.fields is not None:
            named = {field_named(name, JOB_FIELDS) for name in self.fields}
            object.__setattr__(self, "fields", job_fields_among(named))

    @property
    def field_names(self) -> tuple[FieldName, ...]:
        return tuple(name for name in JOB_FIELDS if name in (self.values or self.fields or ()))

    @property
    def for_all(self) -> Mapping[FieldName, str | None]:
        return {FieldName(name): value for name, value in (self.values or {}).items()}

    @property
    def per_device(self) -> str | None:
        return None if self.values else "values"

    @property
    def takes_rows(self) -> bool:
        return not self.values

    def for_columns(self, names: Iterable[str]) -> "SetFields":
        return self if self.values else SetFields(fields=list(names))

    def edits(self, current: Sequence[Field], argument: str | None, intent: Stamp) -> Edits:
        values = self.values or json.loads(argument or "{}")
        return {
            name: None if held.is_later_than(intent) else Edit(values[name])
            for name, held in zip(self.field_names, current, strict=True)
            if name in values
        }
