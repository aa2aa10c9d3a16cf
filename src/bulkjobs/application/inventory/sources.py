"""Sources, and the options that are saved with each."""

import codecs
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from bulkjobs.application import paging
from bulkjobs.application.context import Caller, Scope, record
from bulkjobs.application.inventory.views import HeldMove
from bulkjobs.domain.access.grants import Permission
from bulkjobs.domain.inventory.campuses import checked_map
from bulkjobs.domain.inventory.fields import field_named
from bulkjobs.domain.inventory.sources import Source, checked_source
from bulkjobs.domain.refusals import invalid
from bulkjobs.domain.text import checked_text, quoted
from bulkjobs.ports.storage import Gate


def sources(scope: Scope) -> list[Source]:
    """Those that have been imported from, or have saved options."""
    with scope.transaction() as uow:
        return uow.sources.all()


def sources_to_import(me: Caller) -> list[Source]:
    with me.reading({Permission.INVENTORY}) as (uow, _):
        return uow.sources.all()


def set_source(
    scope: Scope,
    name: str,
    *,
    fields: Iterable[str] | None = None,
    columns: Mapping[str, str] | None = None,
    campus_map: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> Source:
    """Each option that is given replaces the saved one, and an empty one resets it.

    `fields` are all that the source may supply. By default that is all but those that name people.
    """
    name = checked_source(name)
    with scope.transaction(Gate.EXCLUSIVE) as uow:
        source = uow.sources.get(name) or Source(name)
        if fields is not None:
            source = replace(source, fields=frozenset(map(field_named, fields)) or None)
        if columns is not None:
            headers = {_column(k): checked_text(v, "column's header") for k, v in columns.items()}
            source = replace(source, columns=headers)
        if campus_map is not None:
            source = replace(source, campus_map=checked_map(campus_map))
        if encoding is not None:
            source = replace(source, encoding=_checked_encoding(encoding) if encoding else None)
        uow.sources.save(source)
        saved: dict[str, Any] = {"columns": source.columns, "campus_map": source.campus_map}
        supplies = sorted(source.supplies)
        record(
            uow,
            "source.set",
            scope.actor,
            name=name,
            fields=supplies,
            encoding=source.encoding,
            **saved,
        )
        uow.commit()
    return source


def held_moves(
    me: Caller, *, cursor: str | None = None, limit: int | None = None
) -> paging.Page[HeldMove]:
    """The moves that sources have asked for and nobody has allowed, in the user's campuses."""
    source, _, serial = paging.text_in(cursor or "").partition(" ")
    with me.reading({Permission.INVENTORY}) as (uow, grant):
        held = uow.source_records.held(grant.campuses, (serial, source), paging.rows_to_read(limit))
        campuses = uow.devices.campuses_of([each.serial for each in held])
    page = paging.cut(held, limit, lambda each: f"{each.source} {each.serial}")
    moves = [
        HeldMove(each.serial, each.source, campus, each.held_campus)
        for each in page
        if each.held_campus and (campus := campuses.get(each.serial))
    ]
    return paging.Page(moves, page.next_cursor)


def _column(name: str) -> str:
    name = name.strip().lower().replace("-", "_")
    return name if name in ("serial", "udid", "record_id", "last_seen") else field_named(name).value


def _checked_encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise invalid(f"There is no encoding {quoted(name)}. Use one such as cp1252.") from None
