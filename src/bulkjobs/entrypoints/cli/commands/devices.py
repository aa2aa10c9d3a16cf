"""Importing and reading the inventory."""

from dataclasses import dataclass
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Annotated, Any

from bulkjobs.application.inventory.views import HeldMove
from bulkjobs.application.paging import every
from bulkjobs.domain.access.grants import Permission
from bulkjobs.entrypoints.assignments import campus_map_in
from bulkjobs.entrypoints.cli.commands.device_actions import Serial, care
from bulkjobs.entrypoints.cli.exporting import ExportFile
from bulkjobs.entrypoints.cli.framework import From, Group
from bulkjobs.entrypoints.cli.output import Columns
from bulkjobs.entrypoints.cli.parameters import Argument, Option
from bulkjobs.entrypoints.cli.reading import Reading
from bulkjobs.entrypoints.cli.shared import (
    AllowMoves,
    CampusMap,
    Confirm,
    DryRun,
    Limit,
    Me,
    Out,
    Prefer,
)
from bulkjobs.entrypoints.cli.show.devices import DEVICES, DISAGREEMENTS, HISTORY, show_device
from bulkjobs.entrypoints.cli.show.imports import show_import, suggest_after_import
from bulkjobs.entrypoints.cli.show.words import change
from bulkjobs.entrypoints.files.importing import import_file
from bulkjobs.entrypoints.files.reports import disagreements, export_disagreements
from bulkjobs.entrypoints.files.source import read_source
from bulkjobs.entrypoints.files.tools.layouts import Tool
from bulkjobs.entrypoints.files.tools.sheets import export_devices

commands = Group()
devices = commands.add_group("devices")


@dataclass(frozen=True)
class _Filters:
    campus: Annotated[str | None, Option(metavar="NAME", help="Only on this campus.")] = None
    location: Annotated[str | None, Option(metavar="TEXT", help="Only in this location.")] = None
    asset_tag: Annotated[str | None, Option(metavar="TAG", help="Only with this tag.")] = None
    assigned_to: Annotated[str | None, Option(metavar="PERSON", help="Only this person's.")] = None
    status: Annotated[str | None, Option(metavar="TEXT", help="Only with this status.")] = None
    model: Annotated[str | None, Option(metavar="TEXT", help="Only of this model.")] = None
    search: Annotated[
        str | None, Option(metavar="TEXT", help="Part of a serial, name, location, tag or person.")
    ] = None
    disagree: Annotated[
        bool, Option("--disagree", help="Only where a source contradicts a value.")
    ] = False
    field: Annotated[
        str | None, Option(metavar="NAME", help="Only disagreements about this field.")
    ] = None
    source: Annotated[
        str | None, Option(metavar="NAME", help="Only this source's disagreements.")
    ] = None
    retired: Annotated[
        bool | None, Option("--retired/--no-retired", help="Only retired devices, or none of them.")
    ] = None

    @property
    def in_use(self) -> dict[str, Any]:
        """Without the retired devices, unless they were asked for."""
        return vars(self) | {"retired": bool(self.retired)}


Filters = Annotated[_Filters, From(_Filters)]

_NONE_FOUND = "No device was found."


@devices.add("import")
def import_devices(
    file: Annotated[str, Argument("FILE", help="CSV, TSV or XLSX; - is stdin.")],
    reading: Reading,
    me: Me,
    out: Out,
    campus: Annotated[
        str | None, Option(metavar="NAME", help="For new devices whose row names none.")
    ] = None,
    campus_map: CampusMap = None,
    source: Annotated[
        str | None, Option(metavar="NAME", help="Default: the vendor, told from the headers.")
    ] = None,
    prefer: Prefer = False,
    allow_moves: AllowMoves = False,
    connector: Annotated[
        str | None, Option(metavar="NAME", help="The MDM server that serves the file's UDIDs.")
    ] = None,
    dry_run: DryRun = False,
    confirm: Confirm = None,
) -> None:
    """Add and update devices from an MDM or asset export.

    Give the file as it was downloaded. Nothing is deleted, a blank cell erases nothing, and
    manual values are kept. Each field follows the source that first supplied it. Many moves
    between campuses, or any into a new one, are held until you allow them.

    $ bulkjobs devices import jamf-export.csv --dry-run
    $ bulkjobs devices import chromebooks.csv --campus-map /Students/North=North
    $ bulkjobs devices import assets.xlsx --sheet Laptops --column location=Homeroom
    """
    prefixes = campus_map_in(campus_map)
    me.rights().require({Permission.INVENTORY})  # before the work of reading the file
    report = import_file(
        me,
        read_source(file),
        out.word,
        file_name=None if file == "-" else Path(file).name,
        source=source,
        prefer=prefer,
        allow_moves=allow_moves,
        campus=campus,
        campus_map=prefixes,
        connector=connector,
        dry_run=dry_run,
        confirm=confirm,
        **reading,
    )
    out.show(report, show_import)
    given = {
        "source": source,
        "prefer": prefer,
        "allow-moves": allow_moves,
        "campus": campus,
        "campus-map": campus_map,
        "connector": connector,
        "column": list(map("=".join, reading["columns"].items())),
        "sheet": reading["sheet"],
        "encoding": reading["encoding"],
    }
    suggest_after_import(out, report, ["devices", "import", file], given)


@devices.add("held-moves")
def held_moves(me: Me, out: Out) -> None:
    """List the moves that a source has asked for, and that wait for --allow-moves.

    $ bulkjobs devices held-moves
    """
    columns: Columns[HeldMove] = {
        "Serial": lambda move: move.serial,
        "Source": lambda move: move.source,
        "Held move": lambda move: change(move.campus, move.wanted),
    }
    if_none = "No source's move is held. A file with no source lists its own in its report."
    out.items(me.held_moves(), columns, if_none)


@devices.add("list")
def list_devices(filters: Filters, me: Me, out: Out, limit: Limit = None) -> None:
    """List the devices in your campuses. Retired ones are left out.

    $ bulkjobs devices list --campus North --location "Room 12"
    $ bulkjobs devices list --status "In repair"
    $ bulkjobs devices list --disagree --field location --source google
    """
    if (filters.disagree or filters.field or filters.source) and not out.as_json:
        rows = disagreements(me, **filters.in_use)
        by_device = islice(groupby(rows, lambda row: row.serial), limit)
        out.items((row for _, each in by_device for row in each), DISAGREEMENTS, _NONE_FOUND)
    else:
        out.items(islice(every(partial(me.devices, **filters.in_use)), limit), DEVICES, _NONE_FOUND)


@devices.add("disagreements")
def list_disagreements(filters: Filters, to: ExportFile, me: Me, out: Out) -> None:
    """List each value that a source contradicts, or write them as a sheet.

    $ bulkjobs devices disagreements --source snipe-it --output to-correct.xlsx
    """
    if to.is_asked_for:
        to.write(export_disagreements(me, **filters.in_use), out)
    else:
        out.items(disagreements(me, **filters.in_use), DISAGREEMENTS, "No source disagrees.")


@devices.add("export")
def export(
    filters: Filters,
    to: ExportFile,
    me: Me,
    out: Out,
    tool: Annotated[
        Tool | None, Option("--for", help="Write the sheet that this tool loads.")
    ] = None,
) -> None:
    """Write the devices as CSV or XLSX, with the retired ones.

    Importing the file changes only the cells that you have edited. A sheet --for another
    tool has that vendor's devices in use, and with --disagree only those that it would change.

    $ bulkjobs devices export --output devices.xlsx
    $ bulkjobs devices export --for gam --disagree --output gam.csv
    """
    to.write(export_devices(me, tool=tool, **vars(filters)), out)


@devices.add("show")
def show(serial: Serial, me: Me, out: Out) -> None:
    """Show one device, its sources, and what waits for it.

    $ bulkjobs devices show C02X1
    """
    out.show(me.device(serial), show_device)


@devices.add("history")
def history(serial: Serial, me: Me, out: Out) -> None:
    """List every change and command of a device, newest first.

    $ bulkjobs devices history C02X1
    """
    out.items(every(partial(me.history, serial)), HISTORY, "Nothing has happened to it yet.")


devices.commands.update(care.commands)
