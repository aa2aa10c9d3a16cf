"""The options of the commands that read a file, or a list of devices."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from bulkjobs.application.match_serials import ListOptions
from bulkjobs.domain.inventory.serials import Entry
from bulkjobs.entrypoints.cli.framework import From
from bulkjobs.entrypoints.cli.parameters import Argument, Option
from bulkjobs.entrypoints.cli.values import pairs
from bulkjobs.entrypoints.files.lists import DeviceList, read_list
from bulkjobs.entrypoints.files.source import read_source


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
