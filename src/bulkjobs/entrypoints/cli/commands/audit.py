"""The audit trail: who changed what, and when."""

from datetime import datetime
from functools import partial
from itertools import islice
from typing import Annotated

from bulkjobs.application.inventory.audit_trail import AuditOptions
from bulkjobs.application.inventory.views import HistoryItem
from bulkjobs.application.paging import every
from bulkjobs.domain.audit import ActionCount
from bulkjobs.entrypoints.cli.exporting import ExportFile
from bulkjobs.entrypoints.cli.framework import From, Group
from bulkjobs.entrypoints.cli.output import Columns
from bulkjobs.entrypoints.cli.parameters import Option
from bulkjobs.entrypoints.cli.screen import DIM
from bulkjobs.entrypoints.cli.shared import Limit, Me, Out
from bulkjobs.entrypoints.cli.show.devices import HISTORY
from bulkjobs.entrypoints.cli.values import time_option
from bulkjobs.entrypoints.files.reports import export_audit

commands = Group()
audit = commands.add_group("audit")

_TRAIL: Columns[HistoryItem] = {
    **{title: HISTORY[title] for title in ("When", "Who", "Action", "Job", "Import", "Source")},
    "Serial": lambda item: item.serial,
    "What": HISTORY["What"],
}
_SUMMARY: Columns[ActionCount] = {
    "Who": lambda each: each.actor,
    "Action": lambda each: each.action,
    "Entries": lambda each: each.entries,
    "Last": lambda each: each.last_at,
}


def _filters(
    since: Annotated[datetime | None, time_option("Only from then on; -7d is a week ago.")] = None,
    until: Annotated[datetime | None, time_option("Only before then.")] = None,
    actor: Annotated[
        str | None, Option(metavar="USER", help="Or @operator, or @connector/NAME.")
    ] = None,
    action: Annotated[str | None, Option(metavar="NAME", help="From `audit summary`.")] = None,
    campus: Annotated[str | None, Option(metavar="NAME", help="The device's, at the time.")] = None,
    job: Annotated[str | None, Option(metavar="ID", help="Anybody's job.")] = None,
    import_rows: Annotated[
        bool | None,
        Option("--import-rows/--no-import-rows", help="An import's entries about single devices."),
    ] = None,
) -> AuditOptions:
    options = AuditOptions(
        since=since, until=until, actor=actor, action=action, campus=campus, job_id=job
    )
    return options if import_rows is None else options | {"import_rows": import_rows}


Filters = Annotated[AuditOptions, From(_filters)]


@audit.add("list")
def list_entries(filters: Filters, me: Me, out: Out, limit: Limit = None) -> None:
    """List the audit trail, newest first.

    The table leaves out an import's entries about single devices, unless --import-rows or
    --action asks for them.

    $ bulkjobs audit list --since -7d --limit 100
    $ bulkjobs audit list --actor tech1 --campus North
    """
    is_brief = not (
        out.as_json or "import_rows" in filters or filters["action"] or filters["job_id"]
    )
    filters.setdefault("import_rows", not is_brief)
    out.items(islice(every(partial(me.audit, **filters)), limit), _TRAIL, "There are no entries.")
    if is_brief:
        out.aside.say("Imports' entries about single devices are left out. Add --import-rows.", DIM)


@audit.add("summary")
def summary(filters: Filters, me: Me, out: Out) -> None:
    """Count the entries, by person and action.

    $ bulkjobs audit summary --since 2030-01-01 --until 2030-02-01
    """
    out.items(me.audit_summary(**filters), _SUMMARY, "There are no entries.")


@audit.add("export")
def export(filters: Filters, to: ExportFile, me: Me, out: Out) -> None:
    """Write the audit trail as CSV or XLSX.

    $ bulkjobs audit export --since 2030-01-01 --output audit.csv
    """
    to.write(export_audit(me, **filters), out)
