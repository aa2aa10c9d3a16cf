"""The options of the commands that read a list, or write an export."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from bulkjobs.domain.refusals import invalid
from bulkjobs.domain.text import printable
from bulkjobs.entrypoints.cli.exits import Misuse
from bulkjobs.entrypoints.cli.framework import From
from bulkjobs.entrypoints.cli.output import Output
from bulkjobs.entrypoints.cli.values import pairs
from bulkjobs.entrypoints.formats.reports import Export, Format


def _reading(
    column: Annotated[
        list[str] | None,
        Option(metavar="FIELD=HEADER", help="Read a field from this column. Repeatable."),
    ] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The text's encoding, if it is misjudged.")
    ] = None,
) -> dict[str, Any]:
    return {"columns": pairs(column, "--column FIELD=HEADER"), "sheet": sheet, "encoding": encoding}


Reading = Annotated[dict[str, Any], From(_reading)]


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

    def write(self, export: Export, out: Output) -> None:
        if self.output not in (None, "-"):
            self._save(export, Path(self.output), out)
        elif out.as_json:
            out.items((dict(zip(export.header, row, strict=True)) for row in export.rows), {})
        elif self.file_format is Format.XLSX and sys.stdout.isatty():
            raise Misuse("A workbook cannot be shown on a terminal. Name a file with --output.")
        else:
            export.write(sys.stdout.buffer, self.file_format or Format.CSV, for_excel=self.bom)
            sys.stdout.buffer.flush()

    def _save(self, export: Export, path: Path, out: Output) -> None:
        by_name = Format.XLSX if path.suffix.lower() == ".xlsx" else Format.CSV
        file_format = self.file_format or by_name
        try:
            with path.open("wb") as file:
                export.write(file, file_format, for_excel=self.bom)
        except OSError as error:
            raise invalid(
                f"Cannot write '{printable(str(path))}': {error.strerror}. Choose another --output."
            ) from None
        out.done({"output": str(path), "format": file_format}, f"Wrote {path}.")


Destination = Annotated[_Destination, From(_Destination)]
