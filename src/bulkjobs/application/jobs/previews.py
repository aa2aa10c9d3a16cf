"""What a planned job would do to each device."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bulkjobs.application.context import Context
from bulkjobs.application.jobs import preview_warnings
from bulkjobs.application.jobs.local_edits import edits_of
from bulkjobs.application.jobs.planning import Plan
from bulkjobs.application.jobs.views import FieldChange, Preview, PreviewItem
from bulkjobs.domain.inventory.devices import Device
from bulkjobs.domain.inventory.fields import FieldName
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.operations.base import Edits, FieldOperation, Operation, RemoteOperation
from bulkjobs.domain.operations.write_back import WriteBack, fields_in
from bulkjobs.ports.storage import UnitOfWork


def preview_of(context: Context, uow: UnitOfWork, operation: Operation, planned: Plan) -> Preview:
    job, warnings = planned.job, [*planned.warnings, *planned.notes]
    devices = uow.devices.get([target.serial for target in planned.targets])
    targets = [target for target in planned.targets if target.serial in devices]
    later: Mapping[str, Job] = {}
    if isinstance(operation, FieldOperation):
        edits = edits_of(uow, operation, job, targets, devices)
        is_single = len(operation.field_names) == 1
        later = preview_warnings.overwriters(context, uow, job, edits, devices)
        items = [
            _local_item(devices[each.serial], edits[each.serial], is_single, later.get(each.serial))
            for each in targets
        ]
        warnings += preview_warnings.write_backs(uow, edits)
    elif job.operation == WriteBack.name:
        said = {each.serial: each.words for each in uow.source_records.of_devices(devices, job.via)}
        items = [
            _written_item(devices[t.serial], t.argument, said.get(t.serial, {})) for t in targets
        ]
    else:
        assert isinstance(operation, RemoteOperation)
        items = [_remote_item(devices[each.serial], operation, each.argument) for each in targets]
    warnings = [*warnings, *preview_warnings.notices(job, list(later.values()), uow.now)]
    return Preview(items, planned.duplicates, job.state.needs_approval, warnings, planned.dropped)


def _local_item(
    device: Device, edits: Edits, is_single: bool, overwriter: Job | None
) -> PreviewItem:
    changes = {
        name.value: FieldChange(device.value(name), edit.value if edit else device.value(name))
        for name, edit in edits.items()
    }
    later = (
        stamp for name, edit in edits.items() if not edit and (stamp := device.field(name).stamp)
    )
    return replace(
        _item(device, changes, is_single),
        superseded_by=next((stamp.job_id for stamp in later), None),
        overwritten_by=overwriter.id if overwriter else None,
    )


def _item(device: Device, changes: Mapping[str, FieldChange], is_single: bool) -> PreviewItem:
    only = next(iter(changes.values())) if is_single and changes else FieldChange(None, None)
    return PreviewItem(
        **_about(device),
        before=only.before,
        after=only.after,
        unchanged=all(change.before == change.after for change in changes.values()),
        changes=changes,
        superseded_by=None,
        overwritten_by=None,
    )


def _written_item(
    device: Device, argument: str | None, theirs: Mapping[FieldName, str]
) -> PreviewItem:
    changes = {n.value: FieldChange(theirs.get(n), device.value(n)) for n in fields_in(argument)}
    return _item(device, changes, len(changes) == 1)


def _remote_item(device: Device, operation: RemoteOperation, argument: str | None) -> PreviewItem:
    before = device.name if operation.renames else None
    return PreviewItem(
        **_about(device),
        before=before,
        after=argument,
        unchanged=False,
        changes={},
        superseded_by=None,
    )


def _about(device: Device) -> dict[str, Any]:
    shown = (FieldName.NAME, FieldName.CAMPUS, FieldName.LOCATION, FieldName.ASSET_TAG)
    return {"serial": device.serial} | {name.value: device.value(name) for name in shown}
