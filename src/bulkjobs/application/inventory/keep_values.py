"""Deciding a disagreement for our own value."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

from bulkjobs.application.context import Caller
from bulkjobs.application.inventory.move_and_delete import audit_devices
from bulkjobs.application.match_serials import ListOptions, select
from bulkjobs.application.paging import Selected
from bulkjobs.domain.access.grants import Permission
from bulkjobs.domain.inventory.devices import Dispute
from bulkjobs.domain.inventory.fields import FieldName, field_named
from bulkjobs.domain.inventory.sources import Disagreement, checked_source, disagreements, kept
from bulkjobs.domain.jobs.confirmations import check_unchanged, digest_of
from bulkjobs.domain.jobs.device_list import Serials
from bulkjobs.ports.storage import Gate


@dataclass(frozen=True, slots=True)
class Kept:
    serial: str
    disagreements: Sequence[Disagreement]  # those that are no longer listed


@dataclass(frozen=True)
class Keeping(Selected[Kept]):
    confirmation: str | None = None  # of a dry run


def keep_values(
    me: Caller,
    serials: Serials,
    field: str,
    *,
    source: str | None = None,
    dry_run: bool = False,
    confirm: str | None = None,
    **options: Unpack[ListOptions],
) -> Keeping:
    """Our value becomes manual, and what a source says now is not listed until either changes.

    With no `source`, that goes for every source. A device with no such disagreement is left alone.
    """
    name = field_named(field)
    dispute = Dispute(name, checked_source(source) if source else None)
    needs = Permission.INVENTORY if name is FieldName.CAMPUS else Permission.MANAGE
    with me.acting(Gate.READ if dry_run else Gate.EXCLUSIVE, {needs}) as (uow, grant):
        devices, dropped = select(uow, grant, serials, options)
        records = defaultdict(list)
        for record in uow.source_records.of_devices(devices):
            records[record.serial].append(record)
        items = [
            Kept(serial, [d for d in disagreements(each, records[serial]) if d.is_among(dispute)])
            for serial, each in devices.items()
        ]
        digest = digest_of([(each.serial, [d.key for d in each.disagreements]) for each in items])
        check_unchanged(digest, confirm, "decision")
        if not dry_run:
            after = {
                each.serial: kept(devices[each.serial], records[each.serial], each.disagreements)
                for each in items
                if each.disagreements
            }
            uow.devices.save(list(after.values()))
            details = {each.serial: _detail(name, each) for each in items}
            audit_devices(uow, me.user, "device.keep", after, details)
            uow.commit()
    return Keeping(items, None, dropped, dry_run, digest if dry_run else None)


def _detail(name: FieldName, item: Kept) -> dict[str, object]:
    said = {each.source or "sheet": each.theirs for each in item.disagreements}
    ours = next((each.ours for each in item.disagreements), None)
    return {"field": name.value, "kept": ours, "said": said}
