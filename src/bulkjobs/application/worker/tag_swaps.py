"""A slice that gives asset tags, none of which may end up on two devices."""

from collections.abc import Callable, Sequence

from bulkjobs.domain.inventory.devices import Fields
from bulkjobs.domain.inventory.fields import FieldName
from bulkjobs.domain.inventory.tags import clashes, tag_key
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.local_slice import Applied
from bulkjobs.domain.jobs.targets import PENDING, Target
from bulkjobs.domain.operations.base import FieldOperation
from bulkjobs.ports.storage import UnitOfWork

_TAG = FieldName.ASSET_TAG


def keep_tags_apart(
    uow: UnitOfWork,
    job: Job,
    operation: FieldOperation,
    targets: Sequence[Target],
    fields: dict[str, Fields],
    lock: Callable[[Sequence[Target]], dict[str, Fields]],
    decide: Callable[..., Applied],
) -> tuple[list[Target], Applied]:
    """It takes in the job's targets that now bear those tags, so a swap is never half done."""
    taken = {target.serial: target for target in targets}
    current: dict[str, str | None] = {}
    wanted: dict[str, str | None] = {}
    while targets:
        tags = {serial: edit.value for serial, edit in decide(targets, fields).edits[_TAG].items()}
        bearers = uow.devices.tagged(set(map(tag_key, tags.values())), None)
        wanted |= tags
        current |= {device.serial: device.value(_TAG) for device in bearers}
        others = [device.serial for device in bearers if device.serial not in taken]
        targets = [target for _, target in uow.targets.of_devices(others, {PENDING}, [job.id])]
        taken |= {target.serial: target for target in targets}
        fields |= lock(targets) if targets else {}
    at = operation.field_names.index(_TAG)
    current |= {serial: held[at].value for serial, held in fields.items()}
    everyone = list(taken.values())
    return everyone, decide(everyone, fields, tag_is_taken=clashes(current, wanted).keys())
