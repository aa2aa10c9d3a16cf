"""An import's work so far. The server stores one batch while the next is merged."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from bulkjobs.application.inventory.import_log import ImportLog
from bulkjobs.domain.inventory.devices import Device
from bulkjobs.domain.inventory.fields import FieldName
from bulkjobs.domain.inventory.imports import ADDED, Change, Update
from bulkjobs.domain.inventory.merge import Merge
from bulkjobs.domain.inventory.tags import tag_key
from bulkjobs.ports.storage import UnitOfWork

_TAG = FieldName.ASSET_TAG


@dataclass
class Batches:
    """It keeps only what the report needs, which is far less than the devices."""

    uow: UnitOfWork
    log: ImportLog | None  # None in a dry run, which stores nothing
    added: list[Change] = field(default_factory=list)
    altered: list[Change] = field(default_factory=list)
    updates: int = 0  # with those that change no value, such as a source's first word
    tags: dict[str, str] = field(default_factory=dict)  # that the import gives, by serial
    uses: Counter[str] = field(default_factory=Counter)  # of those, by key
    bearers: dict[str, Device] = field(default_factory=dict)  # that had one of those already

    def take_from(self, merge: Merge) -> None:
        devices, records, updates = merge.take_settled()
        added = [Change(each.serial, each.campus, ADDED, None, None) for each in devices]
        self.added += added
        self._note_tags(devices)
        altered = self.note(updates)
        if self.log and devices:
            self.log.write(added)
            self.uow.source_records.add(records)
            self.uow.devices.add(devices)
        if self.log and updates:
            self.log.save(updates, altered)

    def note(self, updates: Sequence[Update]) -> list[Change]:
        self.updates += len(updates)
        altered = [change for update in updates for change in update.changes]
        self.altered += altered
        self._note_tags(u.after for u in updates if u.before.value(_TAG) != u.after.value(_TAG))
        return altered

    def _note_tags(self, devices: Iterable[Device]) -> None:
        """Before they are stored. A tag is looked up once, since every row may say "No tag"."""
        tags = {each.serial: tag for each in devices if (tag := each.value(_TAG))}
        keys = list(map(tag_key, tags.values()))
        bearers = self.uow.devices.tagged({key for key in keys if key not in self.uses}, None)
        self.tags |= tags
        self.uses.update(keys)
        self.bearers |= {each.serial: each for each in bearers}
