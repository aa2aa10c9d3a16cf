"""The changes that need no job: what each would do, and doing it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any, NamedTuple

from bulkjobs.application.app import Session
from bulkjobs.application.inventory.keep_values import Kept
from bulkjobs.application.inventory.views import DeviceView
from bulkjobs.application.jobs.views import FieldChange, Preview, PreviewItem
from bulkjobs.domain.inventory.serials import Entry
from bulkjobs.domain.remote.retirement import Evidence
from bulkjobs.entrypoints.console.draft import Draft
from bulkjobs.entrypoints.phrases import FINAL_CHECKS


class Change(NamedTuple):
    use_case: Callable[..., Any]
    describe: Callable[[PreviewItem, Any], PreviewItem]  # from the dry run's item for that device
    title: str  # with the form's inputs
    button: str  # these two with the `devices`
    done: str
    consequence: str
    is_final: bool = False  # so the number of devices must be typed
    is_held_to_preview: bool = False  # its dry run gives a confirmation
    lands_on: str = "/devices"
    was_changed: Callable[[Any], object] = bool


def _moved(item: PreviewItem, device: DeviceView) -> PreviewItem:
    changes = {"campus": FieldChange(item.campus, device.campus)}
    return replace(item, changes=changes, unchanged=item.campus == device.campus)


def _checked(item: PreviewItem, evidence: Evidence) -> PreviewItem:
    return replace(item, after=f"Final check. {FINAL_CHECKS[evidence.check]}")


def _kept(item: PreviewItem, kept: Kept) -> PreviewItem:
    said = [f"{each.source or 'a sheet'} says “{each.theirs}”" for each in kept.disagreements]
    if not said:
        return replace(item, after="No source disagrees", unchanged=True)
    ours = kept.disagreements[0].ours
    return replace(item, after=f"{f'“{ours}”' if ours else 'Blank'}, though {' and '.join(said)}")


CHANGES: Mapping[str, Change] = {
    "move": Change(
        Session.move_devices,
        _moved,
        "Move to “{campus}”",
        "Move {devices}",
        "Moved {devices} to “{campus}”.",
        "Only the people of that campus will see them, and no sync will move them back.",
    ),
    "release": Change(
        Session.release_campus,
        _moved,
        "Release the campus",
        "Release {devices}",
        "Released the campus of {devices}.",
        "Each goes where its leading source last put it, and follows that source from now on.",
    ),
    "retire": Change(
        Session.retire_devices,
        _checked,
        "Retire",
        "Retire {devices}",
        "Retired {devices}.",
        "Each has its final state recorded, and takes no more commands until it is reinstated.",
        lands_on="/devices/retired",
    ),
    "delete": Change(
        Session.delete_devices,
        lambda item, _: item,
        "Delete",
        "Delete {devices}",
        "Deleted {devices}.",
        "Their history stays. A source that still lists one will add it again.",
        is_final=True,
    ),
    "keep": Change(
        Session.keep_values,
        _kept,
        "Keep our values",
        "Keep ours on {devices}",
        "Kept our value on {devices}.",
        "No sync will overwrite it, and what the source says now is no longer listed.",
        is_held_to_preview=True,
        lands_on="/disagreements",
        was_changed=attrgetter("disagreements"),
    ),
}


def preview(me: Session, draft: Draft, entries: Sequence[Entry]) -> Preview:
    change = CHANGES[draft.choice.key]
    dry_run = change.use_case(me, entries, by=draft.by, dry_run=True, **draft.given())
    outcomes = {each.serial: each for each in dry_run}
    scans = [each for each in me.identify(entries, by=draft.by) if each.device]
    devices = {each.device.serial: each.device for each in scans if each.device}
    items = []
    for serial, outcome in outcomes.items():
        device = devices.get(serial)
        about = (device.name, device.campus, device.location, device.asset_tag) if device else None
        item = PreviewItem(serial, *about or (None, "", None, None), None, None, False, {}, None)
        items.append(change.describe(item, outcome))
    repeats = list(dict.fromkeys(each.text for each in scans if each.is_repeat))
    return Preview(items, repeats, False, (), (), getattr(dry_run, "confirmation", None))
