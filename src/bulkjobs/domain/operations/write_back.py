from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

from bulkjobs.domain.access.grants import Permission
from bulkjobs.domain.inventory.fields import FieldName, job_fields_among
from bulkjobs.domain.operations.base import Effect, RemoteOperation


@dataclass(frozen=True)
class WriteBack(RemoteOperation):
    """Stores fields in a connector's record of each device, as they stand at the claim."""

    name: ClassVar[str] = "device.writeBack"
    permissions: ClassVar[frozenset[str]] = frozenset({Permission.MANAGE})
    effect: ClassVar[Effect] = Effect.OVERWRITE
    writes_fields: ClassVar[bool] = True


def subject_in(connector: str) -> str:
    return f"record in {connector}"


def as_argument(fields: Iterable[str]) -> str:
    """Each target brings the names of its own fields."""
    return ",".join(job_fields_among(set(fields)))


def fields_in(argument: str | None) -> list[FieldName]:
    return [FieldName(name) for name in argument.split(",")] if argument else []
