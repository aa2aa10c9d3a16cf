"""What a local operation starts from, which its preview and its slices must agree on."""

from collections.abc import Mapping, Sequence

from bulkjobs.domain.inventory.devices import Device, Fields
from bulkjobs.domain.inventory.sources import leaders_word
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.targets import Target
from bulkjobs.domain.operations.base import Edits, FieldOperation
from bulkjobs.ports.storage import UnitOfWork


def edits_of(
    uow: UnitOfWork,
    operation: FieldOperation,
    job: Job,
    targets: Sequence[Target],
    devices: Mapping[str, Device],
) -> dict[str, Edits]:
    """By serial, what the job would do now."""
    names = operation.field_names
    fields = {serial: tuple(map(each.field, names)) for serial, each in devices.items()}
    fields = with_leaders_words(uow, operation, fields)
    return {
        target.serial: operation.edits(fields[target.serial], target.argument, job.intent)
        for target in targets
        if target.serial in fields
    }


def with_leaders_words(
    uow: UnitOfWork, operation: FieldOperation, fields: dict[str, Fields]
) -> dict[str, Fields]:
    if not operation.releases:
        return fields
    records = {(each.serial, each.source): each for each in uow.source_records.of_devices(fields)}
    return {
        serial: tuple(
            field._replace(
                synced=leaders_word(name, field, records.get((serial, field.leader or "")))
            )
            for name, field in zip(operation.field_names, held, strict=True)
        )
        for serial, held in fields.items()
    }
