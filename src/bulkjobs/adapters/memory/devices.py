"""Devices in memory."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from bulkjobs.adapters.memory.jobs import MemoryTargets
from bulkjobs.adapters.memory.tables import Store, within
from bulkjobs.domain.access.grants import Campuses
from bulkjobs.domain.inventory.devices import SEARCHED, Device, DeviceFilter, Fields, Values
from bulkjobs.domain.inventory.fields import Edit, Field, FieldName, Stamp
from bulkjobs.domain.inventory.sources import disagreements
from bulkjobs.domain.inventory.tags import tag_key
from bulkjobs.domain.text import folded


class MemoryDevices(Store):
    def add(self, devices: Sequence[Device]) -> None:
        for device in devices:
            self._journal.put(self._tables.devices, device.serial, device)

    def save(self, devices: Sequence[Device]) -> None:
        self.add([device for device in devices if device.serial in self._tables.devices])

    def get(self, serials: Collection[str]) -> dict[str, Device]:
        devices = self._tables.devices
        return {serial: devices[serial] for serial in serials if serial in devices}

    def settled(
        self, serials: Collection[str], names: Sequence[FieldName], *, led: bool
    ) -> dict[str, Values]:
        def value(held: Field) -> str | None:
            return None if held.manual or (led and not held.leader) else held.value

        return {
            serial: {name: value(device.field(name)) for name in (FieldName.CAMPUS, *names)}
            for serial, device in self.get(serials).items()
        }

    def campuses_of(self, serials: Collection[str]) -> dict[str, str]:
        return {serial: device.campus for serial, device in self.get(serials).items()}

    def tagged(self, tags: Collection[str], campuses: Campuses) -> list[Device]:
        wanted, devices = set(tags) - {""}, self._visible(campuses)
        return [each for each in devices if tag_key(each.value(FieldName.ASSET_TAG)) in wanted]

    def lock_fields(
        self, names: Sequence[FieldName], serials: Collection[str], *, skip_locked: bool
    ) -> dict[str, Fields]:
        return {s: tuple(map(each.field, names)) for s, each in self.get(serials).items()}

    def save_field(self, name: FieldName, stamp: Stamp, edits: Mapping[str, Edit]) -> None:
        for serial, device in self.get(edits).items():
            self.add([device.with_fields({name: device.field(name).edited(edits[serial], stamp)})])

    def mark_seen(self, times: Mapping[str, datetime]) -> None:
        for serial, device in self.get(times).items():
            if not device.was_seen(times[serial]):
                self.add([device._replace(last_seen=times[serial])])

    def rename(self, names: Mapping[str, str]) -> None:
        for serial, device in self.get(names).items():
            name = device.field(FieldName.NAME).after_sheet(names[serial])
            self.add([device.with_fields({FieldName.NAME: name})])

    def mark_verified(self, serials: Collection[str], at: datetime) -> None:
        self.add([device._replace(verified_at=at) for device in self.get(serials).values()])

    def page(self, wanted: DeviceFilter, after: str, limit: int, skip: int = 0) -> list[Device]:
        later = (device for device in self._visible(wanted.campuses) if device.serial > after)
        return [device for device in later if self._matches(device, wanted)][skip:][:limit]

    def count(self, wanted: DeviceFilter, most: int, after: str = "") -> int:
        return len(self.page(wanted, after, most))

    def locations(self, campuses: Campuses, containing: str, limit: int) -> list[str]:
        used = filter(None, {each.value(FieldName.LOCATION) for each in self._visible(campuses)})
        found = sorted(each for each in used if folded(containing) in folded(each))
        return sorted(found, key=folded)[:limit]

    def catch_up(self) -> bool:
        return False

    def remove(self, serials: Collection[str]) -> None:
        for job_id, target in MemoryTargets(self._tables, self._journal).of_devices(serials):
            self._journal.drop(self._tables.targets[job_id], target.position)
        for serial in serials:
            self._journal.drop(self._tables.devices, serial)
            self._journal.drop(self._tables.source_records, serial)

    def _visible(self, campuses: Campuses) -> list[Device]:
        devices = (each for _, each in sorted(self._tables.devices.items()))
        return [device for device in devices if within(campuses, device.campus)]

    def _matches(self, device: Device, wanted: DeviceFilter) -> bool:
        texts = list(map(folded, filter(None, (device.serial, *map(device.value, SEARCHED)))))
        needle = folded(wanted.text or "")
        disputes = disagreements(
            device, self._tables.source_records.get(device.serial, {}).values()
        )
        return (
            all(folded(text) == folded(device.value(k) or "") for k, text in wanted.values.items())
            and any(needle in text for text in texts)
            and wanted.at_start in (None, any(text.startswith(needle) for text in texts))
            and wanted.retired in (None, device.retired_at is not None)
            and (not wanted.dispute or any(each.is_among(wanted.dispute) for each in disputes))
        )
