"""Files that are sent to us. They are slow to read, so they have threads of their own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Annotated

from fastapi import Query

from bulkjobs.application.app import Session
from bulkjobs.domain.access.grants import Permission
from bulkjobs.domain.inventory.serials import Entry
from bulkjobs.domain.jobs.device_list import By
from bulkjobs.domain.refusals import invalid
from bulkjobs.domain.text import quoted
from bulkjobs.entrypoints.assignments import campus_map_in
from bulkjobs.entrypoints.files.importing import FileReport, import_file
from bulkjobs.entrypoints.files.lists import read_list
from bulkjobs.entrypoints.http.hints import in_words
from bulkjobs.entrypoints.http.inputs import FILE_SCHEMA
from bulkjobs.entrypoints.http.routing import ApiRouter
from bulkjobs.entrypoints.http.service import FILES
from bulkjobs.entrypoints.http.upload import upload_needing

router = ApiRouter("files", threads=FILES)

_FORM = {"type": "object", "properties": {"file": FILE_SCHEMA}, "required": ["file"]}
_UPLOAD = {
    "required": True,
    "content": {
        "application/octet-stream": {"schema": FILE_SCHEMA},
        "multipart/form-data": {"schema": _FORM | {"additionalProperties": False}},
    },
}
_ACTING_ON_DEVICES = (Permission.MANAGE, Permission.COMMAND, Permission.INVENTORY)

Columns = Annotated[list[str], Query(default_factory=list, description="FIELD=HEADER or FIELD=#N")]


@router.post("/devices/import", openapi_extra={"requestBody": _UPLOAD})
def import_devices(
    me: Session,
    file: Annotated[IO[bytes], upload_needing(Permission.INVENTORY)],
    campus_map: Annotated[list[str], Query(default_factory=list, description="PREFIX=CAMPUS")],
    column: Columns,
    campus: Annotated[str | None, Query(description="For new devices that name none.")] = None,
    source: Annotated[str | None, Query(description="Default: the file's vendor.")] = None,
    prefer: Annotated[bool, Query(description="The source leads what it supplies.")] = False,
    allow_moves: Annotated[bool, Query(description="Apply the moves that are held.")] = False,
    file_name: Annotated[str | None, Query(description="For the import's record.")] = None,
    connector: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    dry_run: bool = False,
    confirm: Annotated[str | None, Query(description="A dry run's `confirmation`.")] = None,
) -> FileReport:
    """Add and update devices from an MDM or asset export: the body itself, or a form's `file`."""
    return import_file(
        me,
        file.read(),
        in_words,
        source=source,
        prefer=prefer,
        allow_moves=allow_moves,
        file_name=file_name,
        columns=_pairs(column),
        encoding=encoding,
        sheet=sheet,
        campus=campus,
        campus_map=campus_map_in(campus_map),
        connector=connector,
        dry_run=dry_run,
        confirm=confirm,
    )


@dataclass(frozen=True)
class ListView:
    serials: Sequence[Entry]  # as a job takes them
    columns: Mapping[str, str]
    unread_columns: Sequence[str]
    notes: Sequence[str]


@router.post("/lists/upload", openapi_extra={"requestBody": _UPLOAD})
def read_device_list(
    me: Session,
    file: Annotated[IO[bytes], upload_needing(*_ACTING_ON_DEVICES)],
    column: Columns,
    value: Annotated[str | None, Query(description="The field that each row brings.")] = None,
    by: By = By.SERIAL,
    include_hidden: Annotated[bool, Query(description="Take a workbook's hidden rows.")] = False,
    encoding: str | None = None,
    sheet: str | None = None,
) -> ListView:
    """Read a file as the `serials` of a job. Nothing is stored, and no device is looked up."""
    found = read_list(
        file.read(),
        value,
        by=by,
        include_hidden=include_hidden,
        columns=_pairs(column),
        encoding=encoding,
        sheet=sheet,
    )
    notes = [note.worded(in_words) for note in found.notes]
    return ListView(found.entries, found.columns, found.unread_columns, notes)


def _pairs(given: list[str]) -> dict[str, str]:
    for each in given:
        if "=" not in each:
            raise invalid(f"{quoted(each)} is not a pair. Write it as NAME=VALUE.")
    return dict(each.split("=", 1) for each in given)
