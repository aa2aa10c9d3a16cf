"""A device's record."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from bulkjobs.domain.access.grants import Campuses
from bulkjobs.domain.inventory.fields import NO_VALUE, Field, FieldName
from bulkjobs.domain.inventory.rows import Platform

_CAMPUS = FieldName.CAMPUS  # reading it off the enum each time is slow
Values = Mapping[FieldName, str | None]
Fields = tuple[Field, ...]  # the fields of one device that an operation names, in its order


class Device(NamedTuple):
    serial: str
    fields: Mapping[FieldName, Field]  # always its campus, and those others that are not NO_VALUE
    last_seen: datetime | None = None
    retired_at: datetime | None = None
    verified_at: datetime | None = None  # when a stocktake last found it where it is recorded
    kept: frozenset[str] = frozenset()  # the keys of disagreements that a person has decided

    @property
    def campus(self) -> str:
        return self.fields[_CAMPUS].value or ""

    @property
    def name(self) -> str | None:
        return self.value(FieldName.NAME)

    @property
    def platform(self) -> Platform | None:
        return Platform(name) if (name := self.value(FieldName.PLATFORM)) else None

    def field(self, name: FieldName) -> Field:
        return self.fields.get(name, NO_VALUE)

    def value(self, name: FieldName) -> str | None:
        return self.fields.get(name, NO_VALUE).value

    def with_fields(self, changed: Mapping[FieldName, Field]) -> "Device":
        fields = {**self.fields, **changed}
        return self._replace(fields={k: each for k, each in fields.items() if each != NO_VALUE})

    def was_seen(self, since: datetime) -> bool:
        return self.last_seen is not None and self.last_seen >= since


class Dispute(NamedTuple):
    """Which disagreements to look for. None means any."""

    field: FieldName | None = None
    source: str | None = None


class DeviceFilter(NamedTuple):
    campuses: Campuses
    values: Mapping[FieldName, str] = {}  # each the whole value, in any letter case
    text: str | None = None  # part of the serial or of a searched field, in any letter case
    dispute: Dispute | None = None
    retired: bool | None = False  # None: both those that are and those that are not
    at_start: bool | None = None  # whether the serial or such a field starts with the text


SEARCHED = (FieldName.NAME, FieldName.LOCATION, FieldName.ASSET_TAG, FieldName.ASSIGNED_TO)
