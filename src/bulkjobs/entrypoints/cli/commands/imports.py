"""Past imports, and the sources that they come from."""

from dataclasses import asdict
from functools import partial
from itertools import islice
from typing import Annotated, Any

from bulkjobs.application.paging import every
from bulkjobs.domain.inventory.sources import Source, checked_source
from bulkjobs.entrypoints.assignments import as_assignments, campus_map_in
from bulkjobs.entrypoints.cli.exporting import ExportFile
from bulkjobs.entrypoints.cli.framework import Group
from bulkjobs.entrypoints.cli.output import Columns
from bulkjobs.entrypoints.cli.parameters import Argument, Option
from bulkjobs.entrypoints.cli.shared import (
    CampusMap,
    Confirm,
    DryRun,
    Limit,
    Me,
    NonAdmin,
    Operator,
    Out,
)
from bulkjobs.entrypoints.cli.show.imports import CHANGES, IMPORTS, show_undo
from bulkjobs.entrypoints.cli.show.previews import suggest_confirming
from bulkjobs.entrypoints.cli.values import pairs
from bulkjobs.entrypoints.files.reports import export_import

commands = Group()
imports = commands.add_group("imports")
sources = commands.add_group("sources")

ImportId = Annotated[str, Argument("ID", help="The import's id, or a unique start of it.")]

_SOURCES: Columns[Source] = {
    "Source": lambda source: source.name,
    "Columns": lambda source: list(map("=".join, source.columns.items())),
    "Campus map": lambda source: as_assignments(source.campus_map).splitlines(),
    "Encoding": lambda source: source.encoding,
    "Supplies": lambda source: sorted(source.supplies),
}


@imports.add("list")
def list_imports(me: Me, out: Out, limit: Limit = None) -> None:
    """List your imports, and the others that changed your campuses, newest first.

    $ bulkjobs imports list --limit 10
    """
    out.items(islice(every(me.imports), limit), IMPORTS, "Nothing has been imported yet.")


@imports.add("show")
def show(import_id: ImportId, to: ExportFile, me: Me, out: Out) -> None:
    """Show an import and each of its changes, or write the changes as a sheet.

    $ bulkjobs imports show 3f2a
    $ bulkjobs imports show 3f2a --output changes.xlsx
    """
    if to.is_asked_for:
        to.write(export_import(me, import_id), out)
        return
    record = me.past_import(import_id)
    changes = every(partial(me.import_changes, record.id))
    if out.as_json:
        out.done({**asdict(record), "changes": list(changes)}, "")
        return
    out.screen.facts({title: cell(record) for title, cell in IMPORTS.items()})
    out.screen.line()
    out.items(changes, CHANGES, "It changed no device in your campuses.")


@imports.add("undo")
def undo(
    import_id: ImportId, me: Me, out: Out, dry_run: DryRun = False, confirm: Confirm = None
) -> None:
    """Restore what an import changed and delete what it added, unless that has changed since.

    $ bulkjobs imports undo 3f2a --dry-run
    """
    undone = me.undo_import(import_id, dry_run=dry_run, confirm=confirm)
    out.show(undone, show_undo)
    suggest_confirming(out, ["imports", "undo", import_id], {}, undone.confirmation)


@sources.add("list")
def list_sources(admin: Operator, me: NonAdmin, out: Out) -> None:
    """List the sources, with their saved options.

    $ bulkjobs sources list
    """
    found = (me or admin).sources()
    out.items(found, _SOURCES, "There is no source yet. A vendor's export makes one.")


@sources.add("set")
def set_source(
    name: Annotated[str, Argument("NAME", help="A vendor, a connector, or your own.")],
    admin: Operator,
    out: Out,
    field: Annotated[
        list[str] | None, Option(metavar="NAME", help="It supplies only these. Repeatable.")
    ] = None,
    add_field: Annotated[
        list[str] | None, Option(metavar="NAME", help="It supplies this too. Repeatable.")
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(metavar="FIELD=HEADER", help="Read a field from this column. Repeatable."),
    ] = None,
    campus_map: CampusMap = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="Of its files.")] = None,
    reset: Annotated[bool, Option("--reset", help="Forget the options not given now.")] = False,
) -> None:
    """Save the options that a source's imports start from. Each replaces the saved one.

    By default a source supplies every field but assigned-to and notes, which can name people.

    $ bulkjobs sources set google --add-field assigned-to --campus-map /Students/North=North
    $ bulkjobs sources set snipe-it --field asset-tag --field status
    """
    if add_field and not field:
        saved = (
            each for each in admin.sources() if each.name == checked_source(name) and not reset
        )
        field = list(next(saved, Source(name)).supplies)
    options: dict[str, Any] = {
        "fields": [*(field or ()), *(add_field or ())],
        "columns": pairs(column, "--column FIELD=HEADER"),
        "campus_map": campus_map_in(campus_map),
        "encoding": encoding or "",
    }
    given = {option: value for option, value in options.items() if value or reset}
    out.record(admin.set_source(name, **given), _SOURCES)
