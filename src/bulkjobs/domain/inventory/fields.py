"""A device's fields, and who owns each: a person, or the source that leads it."""

from collections.abc import Container, Mapping
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from bulkjobs.domain.inventory.damaged_cells import damage
from bulkjobs.domain.refusals import invalid
from bulkjobs.domain.text import MAX_TEXT, has_control, quoted, tidy


class FieldName(StrEnum):
    CAMPUS = "campus"
    NAME = "name"
    PLATFORM = "platform"
    MODEL = "model"
    LOCATION = "location"
    ASSET_TAG = "asset_tag"
    ASSIGNED_TO = "assigned_to"
    STATUS = "status"
    NOTES = "notes"


class FieldSpec(NamedTuple):
    label: str
    by_jobs: bool = False  # jobs set, clear, release and undo it
    by_hand: bool = False  # a person can own it
    names_people: bool = False  # so a source supplies it only when told to
    has_lines: bool = False
    longest: int = MAX_TEXT

    def tidy(self, text: str) -> str:
        return tidy(text, keep_lines=self.has_lines)

    def fault(self, value: str) -> str | None:
        """Why this tidy text cannot be stored, if it cannot."""
        if len(value) > self.longest:
            return f"the {self.label} is longer than {self.longest:,} characters"
        if has_control(value.replace("\n", "") if self.has_lines else value):
            return f"the {self.label} holds a control character"
        return None

    def damage(self, value: str) -> str | None:
        # A note may well be a date or a number.
        return damage(value, self.label) if value[:1] == "#" or not self.has_lines else None

    def checked(self, text: object) -> str:
        if not isinstance(text, str):
            raise invalid(f"The {self.label} must be text.")
        if not (value := self.tidy(text[: 100 * self.longest])):
            raise invalid(f"The {self.label} is empty. Give 1 to {self.longest:,} characters.")
        if fault := self.fault(value):
            raise invalid(f"{quoted(value)} cannot be used: {fault}. Correct it.")
        return value


# Storage, filters, exports and forms loop over this. A new field is a row here, an attribute of
# `InventoryRow` and of `DeviceView`, and a migration.
FIELDS: Mapping[FieldName, FieldSpec] = {
    FieldName.CAMPUS: FieldSpec("campus", by_hand=True),
    FieldName.NAME: FieldSpec("name"),
    FieldName.PLATFORM: FieldSpec("platform"),
    FieldName.MODEL: FieldSpec("model"),
    FieldName.LOCATION: FieldSpec("location", by_jobs=True, by_hand=True),
    FieldName.ASSET_TAG: FieldSpec("asset tag", by_jobs=True, by_hand=True),
    FieldName.ASSIGNED_TO: FieldSpec("assigned to", by_jobs=True, by_hand=True, names_people=True),
    FieldName.STATUS: FieldSpec("status", by_jobs=True, by_hand=True),
    FieldName.NOTES: FieldSpec(
        "notes", by_jobs=True, by_hand=True, names_people=True, has_lines=True, longest=2_000
    ),
}
JOB_FIELDS = tuple(name for name, spec in FIELDS.items() if spec.by_jobs)


def job_fields_among(names: Container[str]) -> list[str]:
    """In the order in which they are always shown."""
    return [name.value for name in JOB_FIELDS if name in names]


def field_named(text: object, among: tuple[FieldName, ...] = tuple(FieldName)) -> FieldName:
    """With hyphens or underscores, in any letter case."""
    name = str(text).strip().lower().replace("-", "_").replace(" ", "_")
    if name not in among:
        raise invalid(f"{quoted(str(text))} is not one of these fields: {', '.join(among)}.")
    return FieldName(name)


def checked_campus(text: object) -> str:
    return FIELDS[FieldName.CAMPUS].checked(text)


class Stamp(NamedTuple):
    """A job's intent. Stamps compare by time, then by job id, and the later one wins."""

    at: datetime
    job_id: str


class Edit(NamedTuple):
    value: str | None
    manual: bool = True


class Field(NamedTuple):
    value: str | None = None
    manual: bool = False
    synced: str | None = None  # what imports have made of it; the value itself unless it is manual
    stamp: Stamp | None = None
    leader: str | None = None  # the source that it follows

    def is_later_than(self, intent: Stamp) -> bool:
        return self.stamp is not None and self.stamp > intent

    def released(self) -> Edit:
        return Edit(self.synced, manual=False)

    def edited(self, edit: Edit, stamp: Stamp | None) -> "Field":
        synced = self.synced if edit.manual else edit.value
        return Field(edit.value, edit.manual, synced, stamp, self.leader)

    def after_sheet(self, word: str) -> "Field":
        """A list from no named source sets what is not manual, and takes no lead."""
        return Field(
            self.value if self.manual else word, self.manual, word, self.stamp, self.leader
        )

    def after_source(self, source: str, word: str, earlier: str | None, *, prefer: bool) -> "Field":
        """It follows its leader when the leader's word changes. The first to speak leads."""
        if word == earlier and not prefer:
            # No news. Nor does it earn a lead, if it was we who put the word there.
            is_free = self.leader is None and word == self.synced
            return self._replace(leader=source) if is_free else self
        if self.leader in (source, None) or prefer:
            return self.after_sheet(word)._replace(leader=source)
        return self


NO_VALUE = Field()
