"""A list and its options, made ready to merge."""

import uuid
from collections.abc import Iterable, Mapping
from datetime import datetime
from itertools import islice
from typing import NamedTuple, TypedDict

from bulkjobs.application.context import check_options
from bulkjobs.application.write_backs import unconfirmed
from bulkjobs.domain.access.grants import Grant
from bulkjobs.domain.inventory.campuses import DEFAULT_CAMPUS, CampusBook, checked_map
from bulkjobs.domain.inventory.fields import FieldName, Stamp, checked_campus, field_named
from bulkjobs.domain.inventory.import_terms import Terms
from bulkjobs.domain.inventory.merge import Merge
from bulkjobs.domain.inventory.rows import MAX_ROWS, InventoryRow
from bulkjobs.domain.inventory.screening import Screened, screen
from bulkjobs.domain.inventory.sources import Source, checked_source
from bulkjobs.domain.refusals import Code, Hint, Refusal, invalid
from bulkjobs.ports.storage import Gate, UnitOfWork


class ImportOptions(TypedDict, total=False):
    source: str | None  # with none, the list sets what is not manual, and takes no lead
    campus: str | None  # for new devices whose row names none
    campus_map: Mapping[str, str] | None  # sends every campus that begins with a prefix to one
    fields: Iterable[str]  # that the source may supply this once, beyond its own
    connector: str | None  # serves the rows' UDIDs
    prefer: bool  # the source takes the lead of every field that it supplies
    allow_moves: bool
    file_name: str | None
    dry_run: bool
    confirm: str | None  # a dry run's `confirmation`: refuse unless it would do just the same


class Intake(NamedTuple):
    """Rows that have been screened, which is done before any lock is taken."""

    screened: Screened
    options: ImportOptions
    listed_at: datetime | None = None  # when the source's own server began to list them
    is_unattended: bool = False  # so it is recorded only if it has news

    @classmethod
    def of(cls, rows: Iterable[InventoryRow], options: ImportOptions) -> "Intake":
        check_options(options, ImportOptions)
        if options.get("prefer") and not options.get("source"):
            raise invalid("Only a named source can take the lead. Name it.", Hint(option="source"))
        if len(listed := list(islice(rows, MAX_ROWS + 1))) > MAX_ROWS:
            raise Refusal(Code.TOO_LARGE, f"An import takes {MAX_ROWS:,} rows. Split the list.")
        return cls(screen(listed), options)

    @property
    def gate(self) -> Gate:
        return Gate.READ if self.options.get("dry_run") else Gate.INVENTORY


def begin_merge(uow: UnitOfWork, grant: Grant, intake: Intake) -> Merge:
    options, campuses = intake.options, uow.campuses.all()
    name = options.get("source") and checked_source(options["source"] or "")
    if (rows := intake.screened.rows) and all(row.exported for row in rows.values()):
        name = None  # our own export is no source, whatever it is called
    source = (uow.sources.get(name) or Source(name)) if name else Source("", frozenset(FieldName))
    allowed = source.supplies.union(map(field_named, options.get("fields", ())))
    fields = tuple(name for name in intake.screened.fields if name in allowed)
    home = None if (given := options.get("campus")) is None else checked_campus(given)
    choices = [campus.name for campus in campuses if grant.sees(campus.name)]
    # A campus is an access boundary, so one is assumed only where there is no other choice.
    if not (home or FieldName.CAMPUS in fields) and len(choices) <= 1:
        home = choices[0] if choices else DEFAULT_CAMPUS
    terms = Terms(
        stamp=Stamp(uow.now, str(uuid.uuid4())),
        source=name or None,
        fields=fields,
        home=home,
        prefer=options.get("prefer", False),
        allow_moves=options.get("allow_moves", False),
        is_live=intake.listed_at is not None,
    )
    prefixes = {**source.campus_map, **checked_map(options.get("campus_map") or {})}
    echoes = unconfirmed(uow, name) if name and not terms.prefer else set()
    return Merge(terms, grant, CampusBook(campuses, prefixes), echoes)
