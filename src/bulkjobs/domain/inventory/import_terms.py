"""Who speaks in an import, and what their word does to a device."""

from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from bulkjobs.domain.inventory.fields import FIELDS, Edit, Field, FieldName, Stamp
from bulkjobs.domain.inventory.rows import Exported, InventoryRow
from bulkjobs.domain.inventory.sources import SourceRecord

Words = Mapping[FieldName, str]


class Terms(NamedTuple):
    stamp: Stamp  # the import's time and id
    source: str | None = None
    fields: tuple[FieldName, ...] = tuple(FieldName)  # that the list has, and may supply
    home: str | None = None  # the campus for a new device whose row names none
    prefer: bool = False
    allow_moves: bool = False
    is_live: bool = False  # straight from the source's server, so never stale

    def is_stale(self, seen: datetime | None, said: SourceRecord | None) -> bool:
        return bool(seen and said and said.seen_at and seen < said.seen_at and not self.is_live)

    def record(
        self,
        serial: str,
        words: Words,
        row: InventoryRow,
        seen: datetime | None,
        said: SourceRecord | None,
    ) -> SourceRecord | None:
        """What the source will have said of the device, with this row."""
        if not self.source or row.exported:
            return None
        its_id = row.udid or row.record_id
        if not said:
            return SourceRecord(serial, self.source, words, seen, its_id)
        held = None if FieldName.CAMPUS in words else said.held_campus
        latest = max(seen, said.seen_at) if seen and said.seen_at else seen or said.seen_at
        return SourceRecord(
            serial, self.source, {**said.words, **words}, latest, its_id or said.udid, held
        )

    def followed(
        self,
        name: FieldName,
        before: Field,
        word: str,
        exported: Exported | None,
        said: SourceRecord | None,
    ) -> Field:
        if exported and exported.check and FIELDS[name].by_hand:
            if before.manual and before.value == word:
                return before
            return before.edited(Edit(word), self.stamp if FIELDS[name].by_jobs else None)
        if exported or not self.source:
            return before.after_sheet(word)
        earlier = said.words.get(name) if said else None
        return before.after_source(self.source, word, earlier, prefer=self.prefer)
