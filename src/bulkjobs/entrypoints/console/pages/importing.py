"""Importing a file after a dry run; past imports, their undo, and the moves that they held."""

from collections import defaultdict
from functools import partial

from starlette.responses import Response

from bulkjobs.application.paging import MAX_PAGE
from bulkjobs.domain.access.grants import Permission
from bulkjobs.domain.refusals import Refusal, invalid
from bulkjobs.domain.text import counted
from bulkjobs.entrypoints.assignments import campus_map_in, columns_in
from bulkjobs.entrypoints.console.asking import check_typed_count, refused_on
from bulkjobs.entrypoints.console.gate import Pages
from bulkjobs.entrypoints.console.hints import control_for
from bulkjobs.entrypoints.console.visit import Visit
from bulkjobs.entrypoints.files.importing import FileReport, import_file
from bulkjobs.entrypoints.files.reports import export_import
from bulkjobs.entrypoints.http.service import FILES

pages = Pages()


@pages.get("/devices/import")
def offer(
    visit: Visit, refusal: Refusal | None = None, report: FileReport | None = None
) -> Response:
    sources, campuses = visit.me.sources(), visit.me.campuses()
    return visit.show("import", refusal, report=report, sources=sources, campuses=campuses)


@pages.post("/devices/import")
def take(visit: Visit) -> Response:
    visit.me.rights().require({Permission.INVENTORY})  # before the work of reading the file
    try:
        report = _import(visit)
    except Refusal as refusal:
        return offer(visit, refusal)
    return offer(visit, report=report)


def _import(visit: Visit) -> FileReport:
    if (file := visit.upload("file")) is None:
        raise invalid("No file was chosen. Choose a CSV, TSV or Excel file.")
    text = {
        name: visit.text(name).strip() or None
        for name in ("source", "sheet", "encoding", "campus", "connector")
    }
    is_confirmed = visit.text("step") == "import"
    return import_file(
        visit.me,
        file.content,
        partial(control_for, "import"),
        file_name=file.name,
        source=text["source"],
        columns=columns_in(visit.text("columns").splitlines()),
        sheet=text["sheet"],
        encoding=text["encoding"],
        campus=text["campus"],
        campus_map=campus_map_in(visit.text("campus_map").splitlines()),
        connector=text["connector"],
        prefer=bool(visit.text("prefer")),
        allow_moves=bool(visit.text("allow_moves")),
        dry_run=not is_confirmed,
        confirm=visit.text("confirm") if is_confirmed else None,
    )


@pages.get("/imports")
def imports(visit: Visit) -> Response:
    return visit.show("imports", imports=visit.me.imports(**visit.paging))


@pages.get("/imports/held")
def held_moves(visit: Visit) -> Response:
    moves, alike = visit.me.held_moves(limit=MAX_PAGE), defaultdict(list)
    for move in moves:
        alike[move.source, move.campus, move.wanted].append(move.serial)
    return visit.show(
        "held_moves", moves=alike, is_cut=moves.next_cursor, campuses=visit.me.campuses()
    )


@pages.get("/imports/{import_id}")
def past_import(visit: Visit, import_id: str) -> Response:
    record = visit.me.past_import(import_id)
    changes = visit.me.import_changes(record.id, **visit.paging)
    return visit.show("past_import", record=record, changes=changes)


@pages.get("/imports/{import_id}/export", threads=FILES)
def export(visit: Visit, import_id: str) -> Response:
    return visit.download(export_import(visit.me, import_id))


@pages.get("/imports/{import_id}/undo", threads=FILES)
def preview_undo(visit: Visit, import_id: str, refusal: Refusal | None = None) -> Response:
    undo = visit.me.undo_import(import_id, dry_run=True)
    return visit.show("undo_import", refusal, record=visit.me.past_import(import_id), undo=undo)


@pages.post("/imports/{import_id}/undo", threads=FILES)
@refused_on(preview_undo)
def undo(visit: Visit, import_id: str) -> Response:
    if visit.text("shown"):
        check_typed_count(visit)
    done = visit.me.undo_import(import_id, confirm=visit.text("confirm"))
    devices = counted(len({change.serial for change in done.changes}), "device")
    return visit.report(f"The import was undone on {devices}.", f"/imports/{done.id}")
