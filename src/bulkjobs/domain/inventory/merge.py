"""How a list of devices from outside is merged into the inventory.

A blank erases nothing, a manual value stays, and nothing is ever deleted.
"""

from collections.abc import Container
from dataclasses import dataclass, field
from datetime import datetime

from bulkjobs.domain.access.grants import Grant
from bulkjobs.domain.inventory import own_export
from bulkjobs.domain.inventory.campuses import CampusBook
from bulkjobs.domain.inventory.devices import Device, Values
from bulkjobs.domain.inventory.fields import Field, FieldName
from bulkjobs.domain.inventory.held_moves import moves_to_hold
from bulkjobs.domain.inventory.import_terms import Terms, Words
from bulkjobs.domain.inventory.imports import Change, Update
from bulkjobs.domain.inventory.rows import Exported, InventoryRow, Skipped
from bulkjobs.domain.inventory.sources import SourceRecord
from bulkjobs.domain.times import unless_future

_CAMPUS = FieldName.CAMPUS


@dataclass
class Merge:
    """Collects what an import would do, a row at a time. `hold_moves` comes last."""

    terms: Terms
    grant: Grant
    campuses: CampusBook
    echoes: Container[tuple[str, str, str]] = ()  # the serial, field and word of our own writes
    moves: list[Update] = field(default_factory=list)  # which are judged as a whole
    seen: dict[str, datetime] = field(default_factory=dict)  # where that is all the news
    held: list[Change] = field(default_factory=list)
    newly_held: int = 0
    skipped: list[Skipped] = field(default_factory=list)
    taken: int = 0
    kept: int = 0  # manual values that the list disagrees with
    disagreed: int = 0  # values that another source leads, and this one disagrees with
    stale: int = 0
    homeless: int = 0  # new devices with no campus to go to
    _added: list[Device] = field(default_factory=list)
    _added_records: list[SourceRecord] = field(default_factory=list)
    _updates: list[Update] = field(default_factory=list)
    _new_fields: dict[str, Field] = field(default_factory=dict)  # alike values share one

    def take_if_repeated(
        self, serial: str, row: InventoryRow, settled: Values, said: SourceRecord | None
    ) -> bool:
        """Most rows of a nightly list say what is known, and need no more of their device."""
        if row.exported or self.terms.prefer:
            return False
        words = self._words(row)
        seen = unless_future(row.last_seen, self.terms.stamp.at)
        says = self.terms.record(serial, words, row, seen, said)
        if (
            not (words.items() <= settled.items() and self.grant.sees(settled[_CAMPUS]))
            or self.terms.is_stale(seen, said)
            or _has_news(says, said)
        ):
            return False
        self.taken += 1
        if seen and not (said and said.seen_at == seen):
            self.seen[serial] = seen
        return True

    def take(
        self, serial: str, row: InventoryRow, known: Device | None, said: SourceRecord | None
    ) -> bool:
        """False if the row is skipped or stale. `said` is what its source said before."""
        words, sees = self._words(row, known), self.grant.sees
        campus = words.get(_CAMPUS) or (known.campus if known else self._home)
        if not (campus and sees(campus)) or (known and not sees(known.campus)):
            cause = "outside your campuses" if campus else "no campus; choose one for such rows"
            self.skipped.append(Skipped(row.line, row.serial, cause))
            self.homeless += not campus
            return False
        seen = unless_future(row.last_seen, self.terms.stamp.at)
        if said and not row.exported and self.terms.is_stale(seen, said):
            self.stale += 1
            return False
        self.taken += 1
        says = self.terms.record(serial, words, row, seen, said)
        if known:
            self._update(known, words, row.exported, seen, said, says)
        elif row.exported:
            fields = own_export.restored({**words, _CAMPUS: campus}, row.exported, self.campuses)
            self._added.append(Device(serial, fields, seen, row.exported.retired_at))
        else:
            self._add(serial, words, campus, seen, says)
        return True

    def hold_moves(self) -> None:
        """Take back the moves that a person must allow."""
        if self.terms.allow_moves:
            return
        held = moves_to_hold(self.moves, self.taken + self.stale, self.campuses)
        self.held = [each.move for each in held if each.move]
        self.newly_held = sum(not each.was_held for each in held)
        serials = {move.serial for move in self.held}
        self.moves = [each for each in self.moves if each.after.serial not in serials]
        self._updates += [each for each in map(Update.without_move, held) if each.is_news]

    def take_settled(self) -> tuple[list[Device], list[SourceRecord], list[Update]]:
        """New devices, their records, and updates with no move. None bears on a later row."""
        taken = self._added, self._added_records, self._updates
        self._added, self._added_records, self._updates, self._new_fields = [], [], [], {}
        return taken

    @property
    def _home(self) -> str | None:
        return self.terms.home and self.campuses.find(self.terms.home)

    def _words(self, row: InventoryRow, known: Device | None = None) -> Words:
        if not row.exported:
            words = {name: word for name in self.terms.fields if (word := getattr(row, name))}
        elif known:
            words = own_export.news(known.serial, row.words, row.exported)
        else:
            words = row.words
        if _CAMPUS in words:
            words[_CAMPUS] = self.campuses.find(words[_CAMPUS])
        return words

    def _add(
        self,
        serial: str,
        words: Words,
        campus: str,
        seen: datetime | None,
        says: SourceRecord | None,
    ) -> None:
        leader, alike = self.terms.source, self._new_fields
        fields = {
            name: alike.get(word) or alike.setdefault(word, Field(word, False, word, None, leader))
            for name, word in words.items()
        }
        if _CAMPUS not in fields:
            fields[_CAMPUS] = Field(campus, False, campus)
        self._added.append(Device(serial, fields, seen))
        if says:
            self._added_records.append(says)

    def _update(
        self,
        known: Device,
        words: Words,
        exported: Exported | None,
        seen: datetime | None,
        said: SourceRecord | None,
        says: SourceRecord | None,
    ) -> None:
        if exported:  # no source, so it has no record, and it has seen nothing itself
            said = seen = None
        changed = {}
        for name, word in words.items():
            before = after = known.field(name)
            if (known.serial, name, word) not in self.echoes:
                after = self.terms.followed(name, before, word, exported, said)
            if after != before:
                changed[name] = after
            if after.value != word:
                self.kept += after.manual
                self.disagreed += not after.manual
        is_later = bool(seen and not known.was_seen(seen))
        if changed or _has_news(says, said):
            device = known.with_fields(changed) if changed else known
            device = device._replace(last_seen=seen) if is_later else device
            update = Update(known, device, said, says)
            (self.moves if update.move else self._updates).append(update)
        elif seen and (is_later or says != said):
            self.seen[known.serial] = seen


def _has_news(says: SourceRecord | None, said: SourceRecord | None) -> bool:
    """A later time alone is none."""
    return says != said and not (says and said and says._replace(seen_at=said.seen_at) == said)
