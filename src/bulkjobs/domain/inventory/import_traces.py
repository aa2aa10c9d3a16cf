"""What an import altered on a known device, shown or not, so that it can be undone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from bulkjobs.domain.inventory.campuses import CampusBook
from bulkjobs.domain.inventory.devices import Device
from bulkjobs.domain.inventory.fields import FIELDS, Field, FieldName, Stamp
from bulkjobs.domain.inventory.imports import Update
from bulkjobs.domain.inventory.sources import SourceRecord

_CAMPUS = FieldName.CAMPUS


class _State(NamedTuple):
    """One field, and the source's word on it, in values that JSON can hold."""

    value: str | None
    manual: bool
    synced: str | None
    leader: str | None
    stamp: list[str] | None
    word: str | None
    held_campus: str | None

    @classmethod
    def of(cls, name: FieldName, device: Device, record: SourceRecord | None) -> "_State":
        value, manual, synced, stamp, leader = device.field(name)
        intent = [stamp.at.astimezone(UTC).isoformat(), stamp.job_id] if stamp else None
        word = record.words.get(name) if record else None
        held_campus = record.held_campus if record and name is _CAMPUS else None
        return cls(value, manual, synced, leader, intent, word, held_campus)

    @property
    def field(self) -> Field:
        stamp = Stamp(datetime.fromisoformat(self.stamp[0]), self.stamp[1]) if self.stamp else None
        return Field(self.value, self.manual, self.synced, stamp, self.leader)

    def renamed(self, campuses: CampusBook) -> "_State":
        names = self.value, self.synced, self.word, self.held_campus
        value, synced, word, held = (name and campuses.find(name) for name in names)
        return self._replace(value=value, synced=synced, word=word, held_campus=held)


@dataclass(frozen=True, slots=True)
class Trace:
    import_id: str
    serial: str
    before: Mapping[str, Sequence[Any]]  # by field, a `_State`
    after: Mapping[str, Sequence[Any]]
    seen_at: datetime | None = None  # in its source's record, before

    @classmethod
    def of(cls, import_id: str, update: Update) -> "Trace":
        before, after = {}, {}
        for name in update.after.fields.keys() | (update.says.words if update.says else ()):
            was = _State.of(name, update.before, update.said)
            if was != (now := _State.of(name, update.after, update.says)):
                before[str(name)], after[str(name)] = list(was), list(now)
        seen_at = update.said.seen_at if update.said else None
        return cls(import_id, update.after.serial, before, after, seen_at)

    def is_visible(self, name: FieldName) -> bool:
        return _State(*self.before[name]).value != _State(*self.after[name]).value

    def renamed(self, campuses: CampusBook) -> "Trace":
        """With its campuses as they are called now."""
        if _CAMPUS not in self.before:
            return self
        before, after = (
            {**states, _CAMPUS: _State(*states[_CAMPUS]).renamed(campuses)}
            for states in (self.before, self.after)
        )
        return replace(self, before=before, after=after)

    def undo(self, device: Device, record: SourceRecord | None) -> tuple[Update, list[FieldName]]:
        """Each field goes back, unless it has changed since. Also returns those that have."""
        back, changed_since = {}, []
        for name in filter(self.before.__contains__, FIELDS):
            if _State.of(name, device, record) == _State(*self.after[name]):
                back[name] = _State(*self.before[name])
            else:
                changed_since.append(name)
        says = record
        if record and back:
            words = {**record.words, **{name: state.word for name, state in back.items()}}
            says = record._replace(
                words={name: word for name, word in words.items() if word},
                seen_at=record.seen_at if changed_since else self.seen_at,
                held_campus=back[_CAMPUS].held_campus if _CAMPUS in back else record.held_campus,
            )
        restored = device.with_fields({name: state.field for name, state in back.items()})
        return Update(device, restored, record, says), changed_since
