"""The devices that an import adds. The server stores one batch while the next is merged."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from bulkjobs.application.inventory.import_log import ImportLog
from bulkjobs.domain.inventory.devices import Device
from bulkjobs.domain.inventory.fields import FieldName
from bulkjobs.domain.inventory.imports import ADDED, Change
from bulkjobs.domain.inventory.merge import Merge
from bulkjobs.domain.inventory.tags import tag_key
from bulkjobs.ports.storage import UnitOfWork

_TAG = FieldName.ASSET_TAG


@dataclass
class Arrivals:
    uow: UnitOfWork
    log: ImportLog | None  # None in a dry run, which stores nothing
    changes: list[Change] = field(default_factory=list)
    tags: dict[str, str] = field(default_factory=dict)  # that the import gives, by serial
    bearers: dict[str, Device] = field(default_factory=dict)  # that had one of those already

    def take_from(self, merge: Merge) -> None:
        devices, records = merge.take_added()
        changes = [Change(each.serial, each.campus, ADDED, None, None) for each in devices]
        self.changes += changes
        self.note_tags(devices)
        if self.log and devices:
            self.log.write(changes)
            self.uow.source_records.add(records)
            self.uow.devices.add(devices)

    def note_tags(self, devices: Iterable[Device]) -> None:
        """Before they are stored."""
        tags = {each.serial: tag for each in devices if (tag := each.value(_TAG))}
        self.tags |= tags
        bearers = self.uow.devices.tagged(set(map(tag_key, tags.values())), None)
        self.bearers |= {each.serial: each for each in bearers}
