"""The options of the commands that write an export."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from shutil import copyfileobj, copymode
from tempfile import TemporaryDirectory, TemporaryFile
from typing import TYPE_CHECKING, Annotated, BinaryIO, Literal

from bulkjobs.domain.refusals import invalid
from bulkjobs.domain.text import printable
from bulkjobs.entrypoints.cli.exits import Misuse
from bulkjobs.entrypoints.cli.framework import From
from bulkjobs.entrypoints.cli.output import Output
from bulkjobs.entrypoints.cli.parameters import Option
from bulkjobs.entrypoints.temporary_files import scratch_folder

if TYPE_CHECKING:
    from bulkjobs.entrypoints.files.reports import Export


@dataclass(frozen=True)
class _ExportFile:
    file_format: Annotated[
        Literal["csv", "xlsx"] | None,
        Option("--format", help="Default: by the file's name, or else csv."),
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

    def write(self, export: "Export", out: Output) -> None:
        if self.path:
            written = {"output": str(self.path), "format": self.save(export)}
            out.done(written, f"Wrote {self.path}.")
        elif out.as_json:
            out.items((dict(zip(export.header, row, strict=True)) for row in export.rows), {})
        else:
            self.save(export)
        for note in export.notes:
            out.aside.say(note)

    def save(self, export: "Export") -> str:
        """Returns the format."""
        from bulkjobs.entrypoints.files.reports import Format

        path = self.path
        is_workbook = path is not None and path.suffix.lower() == ".xlsx"
        file_format = Format(self.file_format or ("xlsx" if is_workbook else "csv"))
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


ExportFile = Annotated[_ExportFile, From(_ExportFile)]
