"""An export as the answer to a request."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryFile
from typing import BinaryIO

from fastapi import Response
from fastapi.responses import StreamingResponse

from bulkjobs.entrypoints.files.reports import Export, Format
from bulkjobs.entrypoints.temporary_files import scratch_folder
from bulkjobs.ports.faults import writing_to

_CHUNK = 1 << 20
MEDIA_TYPES = {
    Format.CSV: "text/csv",
    Format.XLSX: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


def download(export: Export, file_format: Format, *, for_excel: bool) -> Response:
    """Written whole before it is sent, so that an outage gives an error and not half a file."""
    with writing_to(scratch_folder()), ExitStack() as on_error:
        file = on_error.enter_context(TemporaryFile())
        export.write(file, file_format, for_excel=for_excel)
        file.flush()
        on_error.pop_all()
    headers = {
        "Content-Length": str(file.tell()),
        "Content-Disposition": f'attachment; filename="{export.name}.{file_format}"',
    }
    return StreamingResponse(_chunks(file), headers=headers, media_type=MEDIA_TYPES[file_format])


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, _CHUNK), b"")
