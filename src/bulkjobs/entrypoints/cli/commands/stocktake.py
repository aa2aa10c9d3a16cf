"""Comparing a room's scans with the records."""

import shlex
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated

from bulkjobs.application.inventory.stocktake import Counted, Stocktake
from bulkjobs.domain.text import listing
from bulkjobs.entrypoints.cli.exporting import ExportFile
from bulkjobs.entrypoints.cli.framework import Group
from bulkjobs.entrypoints.cli.output import Columns, Output
from bulkjobs.entrypoints.cli.parameters import Argument, Option
from bulkjobs.entrypoints.cli.reading import File, ListReader, Serials
from bulkjobs.entrypoints.cli.screen import BOLD, DIM, GREEN, RED, YELLOW, Styled
from bulkjobs.entrypoints.cli.shared import DryRun, Me, Out
from bulkjobs.entrypoints.cli.show.previews import NOTHING_CHANGED
from bulkjobs.entrypoints.cli.show.refusals import show_problems
from bulkjobs.entrypoints.files.reports import export_stocktake

commands = Group()

_COUNTED: Columns[Counted] = {
    "Serial": lambda each: each.serial,
    "Name": lambda each: each.name,
    "Asset tag": lambda each: each.asset_tag,
    "Campus": lambda each: each.campus,
    "Recorded in": lambda each: each.location or "(none)",
    "Note": lambda each: "retired" if each.retired else None,
}


@commands.add("stocktake")
def stocktake(
    location: Annotated[str, Argument("LOCATION", help="Where they were scanned.")],
    reader: ListReader,
    to: ExportFile,
    me: Me,
    out: Out,
    serials: Serials = None,
    file: File = None,
    campus: Annotated[
        str | None, Option(metavar="NAME", help="If several have a location of this name.")
    ] = None,
    dry_run: DryRun = False,
) -> None:
    """Compare a location's scans, of serials or of tags, with the records.

    It changes nothing but when each found device was last verified. With --output it also writes
    the result as a sheet.

    $ bulkjobs stocktake "Room 12" --file scans.txt
    $ bulkjobs stocktake Library --campus North --file scans.txt --output library.xlsx
    """
    by = reader.by or "either"
    listed = replace(reader, by=by).read(serials, file)
    count = me.stocktake(location, listed.entries, campus=campus, by=by, dry_run=dry_run)
    count = replace(count, warnings=[*listed.remarks(out.word), *count.warnings])
    if to.is_asked_for and not to.path:
        out.warn(count.warnings)
        to.write(export_stocktake(count), out)
        return
    if to.path:
        to.save(export_stocktake(count))
    out.show(count, _show)


def _show(out: Output, count: Stocktake) -> None:
    screen = out.screen
    screen.line(
        Styled(f"{count.location}:", BOLD),
        f"{len(count.found):,} found, {len(count.missing):,} missing,",
        f"{len(count.elsewhere):,} recorded elsewhere, {len(count.unknown):,} unknown",
    )
    for warning in count.warnings:
        screen.say(warning, YELLOW)

    def heading(title: str, style: str) -> None:
        screen.line()
        screen.line(Styled(title, style))

    if count.found:
        heading("Found", GREEN)
        screen.line(" ", listing([each.serial for each in count.found]))
    if count.missing:
        heading("Missing", RED)
        out.table(count.missing, _COUNTED, "  ")
    if count.elsewhere:
        heading("Recorded elsewhere", YELLOW)
        out.table(count.elsewhere, _COUNTED, "  ")
    if count.unknown:
        heading("Unknown", YELLOW)
        show_problems(screen, (each._asdict() for each in count.unknown))
    if count.dry_run:
        screen.say(NOTHING_CHANGED, DIM)
    out.suggest(dict(_corrections(count)))


def _corrections(count: Stocktake) -> Iterator[tuple[str, str]]:
    if count.strays:
        yield "Record them as here", f"set location {_arguments(count.location, *count.strays)}"
    if count.campus and (others := [d.serial for d in count.elsewhere if d.campus != count.campus]):
        move = f"devices move --campus {shlex.quote(count.campus)} {_arguments(*others)}"
        yield "Move those of other campuses", move


def _arguments(*words: str) -> str:
    return shlex.join(["--"] * any(word.startswith("-") for word in words) + list(words))
