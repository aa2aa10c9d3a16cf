"""The options of the commands that read a list, or write an export."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from shutil import copyfileobj, copymode
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Annotated, Any, BinaryIO, Literal

from bulkjobs.application.match_serials import ListOptions
from bulkjobs.domain.inventory.serials import Entry
from bulkjobs.domain.refusals import invalid
from bulkjobs.domain.text import printable
from bulkjobs.entrypoints.cli.exits import Misuse
from bulkjobs.entrypoints.cli.framework import From
from bulkjobs.entrypoints.cli.output import Output
from bulkjobs.entrypoints.cli.parameters import Argument, Option
from bulkjobs.entrypoints.cli.values import pairs
from bulkjobs.entrypoints.files.lists import DeviceList, read_list
from bulkjobs.entrypoints.files.reports import Export, Format
from bulkjobs.entrypoints.files.source import read_source
from bulkjobs.entrypoints.scratch import scratch_folder


def _reading(
    column: Annotated[
        list[str] | None,
        Option(metavar="FIELD=HEADER", help="Read a field from this column, or #N. Repeatable."),
    ] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="If it is neither Unicode nor Windows-1252.")
    ] = None,
) -> dict[str, Any]:
    return {"columns": pairs(column, "--column FIELD=HEADER"), "sheet": sheet, "encoding": encoding}


Reading = Annotated[dict[str, Any], From(_reading)]


@dataclass(frozen=True)
class _ListReader:
    """For every command that takes a list of devices."""

    reading: Reading
    by: Annotated[
        Literal["serial", "asset-tag", "either"] | None,
        Option(help="What the list names its devices by."),
    ] = None
    drop_unresolved: Annotated[
        bool, Option("--drop-unresolved", help="Go on without those not found, and name them.")
    ] = False
    include_hidden: Annotated[
        bool, Option("--include-hidden", help="Also take the rows that a workbook hides.")
    ] = False

    @property
    def options(self) -> ListOptions:
        return {"by": self.by or "serial", "drop_unresolved": self.drop_unresolved}

    def read(
        self, serials: Iterable[str] | None, file: str | None, value: str | None = None
    ) -> DeviceList:
        """The serials that were typed, and then the file's, each with its cell of `value`."""
        found = DeviceList([])
        if file is not None:
            data, by, hidden = read_source(file), self.options["by"], self.include_hidden
            found = read_list(data, value, by=by, include_hidden=hidden, **self.reading)
        return replace(found, entries=[*map(Entry, serials or ()), *found.entries])


Serials = Annotated[list[str] | None, Argument("SERIAL", help="The devices.")]
File = Annotated[
    str | None,
    Option(metavar="FILE", help="Read serials from a list, export or workbook; - is stdin."),
]
ListReader = Annotated[_ListReader, From(_ListReader)]


@dataclass(frozen=True)
class _Destination:
    file_format: Annotated[
        Format | None, Option("--format", help="Default: by the file's name, or else csv.")
    ] = None
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="Default: standard output.")
    ] = None
    bom: Annotated[
        bool, Option("--bom", help="Mark a CSV file as UTF-8, so that Excel shows accents.")
    ] = False

    @property
    def is_asked_for(self) -> bool:
        """For a command that otherwise shows a table."""
        return bool(self.output or self.file_format)

    @property
    def path(self) -> Path | None:
        return None if self.output in (None, "-") else Path(self.output)

    def write(self, export: Export, out: Output) -> None:
        if self.path:
            written = {"output": str(self.path), "format": self.save(export)}
            out.done(written, f"Wrote {self.path}.")
        elif out.as_json:
            out.items((dict(zip(export.header, row, strict=True)) for row in export.rows), {})
        else:
            self.save(export)
        for note in export.notes:
            out.aside.say(note)

    def save(self, export: Export) -> Format:
        path = self.path
        is_workbook = path is not None and path.suffix.lower() == ".xlsx"
        file_format = self.file_format or (Format.XLSX if is_workbook else Format.CSV)
        if not path and file_format is Format.XLSX and sys.stdout.isatty():
            raise Misuse("A workbook cannot be shown on a terminal. Name a file with --output.")
        try:
            with _whole_or_not_at_all(path) as file:
                export.write(file, file_format, for_excel=self.bom)
        except BrokenPipeError:
            raise
        except OSError as error:
            place = f"'{printable(str(path))}'" if path else "the export"
            is_drafted = not path or file_format is Format.XLSX
            there = f" there and in {scratch_folder()}" if is_drafted else ""
            raise invalid(
                f"Cannot write {place}: {error.strerror}. "
                f"Make room{there}, or choose another --output."
            ) from None
        return file_format


@contextmanager
def _whole_or_not_at_all(path: Path | None) -> Iterator[BinaryIO]:
    """A failure half-way leaves the earlier file whole, and prints no half list."""
    if path and (path.is_file() or not path.exists()):
        target = Path(os.path.realpath(path))
        if target.exists():
            target.open("ab").close()  # a file that may not be written is not replaced either
        # Beside the target, since only a rename within one disk is all or nothing.
        with TemporaryDirectory(prefix=".bulkjobs-", dir=target.parent) as folder:
            with (draft := Path(folder, "draft")).open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                copymode(target, draft)
            draft.replace(target)
    else:  # standard output, a pipe or a device
        with (
            TemporaryFile() as file,
            path.open("wb") if path else nullcontext(sys.stdout.buffer) as to,
        ):
            yield file
            file.seek(0)
            copyfileobj(file, to)
            to.flush()


Destination = Annotated[_Destination, From(_Destination)]
