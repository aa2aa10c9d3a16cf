"""The audit trail in PostgreSQL.

An index for each filter would cost every entry five more writes. So entries that are alike get
consecutive numbers, and one row of `acts`, which is what the filters' indexes hold.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import accumulate
from typing import Any

from bulkjobs.adapters.postgres.pipeline import Row
from bulkjobs.adapters.postgres.records import OWN_TENANT, Shape, batches
from bulkjobs.adapters.postgres.transaction import Transaction, any_of, array, as_json
from bulkjobs.domain.access.grants import Campuses
from bulkjobs.domain.audit import Act, ActionCount, AuditEntry, AuditFilter, Gap, in_runs
from bulkjobs.domain.inventory.imports import Import

_OWN = ("serial", "campus", "before", "after", "detail")
_NAMES = ", ".join((*Act._fields, *_OWN))
_APPEND = f"""
    INSERT INTO bulkjobs.audit (tenant_id, id, {_NAMES})
    SELECT own, id, {", ".join(f"%({name})s" for name in Act._fields)},
           serial, campus, before, after, detail::jsonb
    FROM {OWN_TENANT}, (
        SELECT generate_series(%(first)s::bigint, %(last)s::bigint) AS id,
               {", ".join(f"json_array_elements_text(%({name})s) AS {name}" for name in _OWN)}
    ) AS new"""
_OF_DEVICES = """unnest(%(serials)s::text[]) AS wanted (serial) JOIN bulkjobs.audit USING (serial)
    WHERE tenant_id = %(tenant)s"""
_IN_CAMPUSES = "(%(campuses)s::text[] IS NULL OR campus = ANY (%(campuses)s::text[]))"
_OUTSIDE_GAPS = """NOT EXISTS (
    SELECT FROM json_to_recordset(%(gaps)s)
    AS gap (campus text, after timestamptz, until timestamptz)
    WHERE gap.campus = acts.campus AND tstzrange(after, until, '(]') @> at OFFSET 0)"""
_ACT = Shape(Act)
_LAST = 2**63 - 1
_ACT_COLUMNS = "at, first, last, entries, actor, action, job_id, campus, of_import"
_APPEND_ACTS = f"""
    INSERT INTO bulkjobs.acts (tenant_id, {_ACT_COLUMNS})
    SELECT own, %(at)s, first, first + entries - 1, entries, %(actor)s, %(action)s, %(job_id)s,
           campus, %(import_id)s::uuid IS NOT NULL AND campus IS NOT NULL
    FROM {OWN_TENANT}, (
        SELECT unnest(%(firsts)s::bigint[]) AS first, unnest(%(entries)s::int[]) AS entries,
               unnest(%(campuses)s::text[]) AS campus
    ) AS new"""
# A transaction draws once from the sequence, and numbers its own entries from there.
NEXT_NUMBER = "nextval('bulkjobs.audit_id_seq')"
_PER_DRAW = 1 << 24


class PostgresAudit:
    def __init__(self, transaction: Transaction) -> None:
        self._sql = transaction
        self._next = self._end = 0

    def begin(self, drawn: int) -> None:
        self._next, self._end = drawn * _PER_DRAW, (drawn + 1) * _PER_DRAW

    def append(self, entries: Sequence[AuditEntry]) -> None:
        for act, alike in in_runs(entries):
            for batch in batches(alike):
                if self._next + len(batch) > self._end:
                    self.begin(*self._sql.rows(f"SELECT {NEXT_NUMBER}")[0])
                columns = dict(zip(AuditEntry._fields, zip(*batch, strict=True), strict=True))
                # Shorter arrays are padded with nulls, so a column of them need not be sent.
                arrays = {
                    name: as_json(columns[name]) if any(columns[name]) else "[]" for name in _OWN
                }
                numbers = {"first": self._next, "last": self._next + len(batch) - 1}
                self._sql.write(_APPEND, **act._asdict(), **arrays, **numbers)
                self._append_acts(act, Counter(columns["campus"]))

    def _append_acts(self, act: Act, entries: Mapping[str | None, int]) -> None:
        """`entries` counts those just written, by campus and in their order."""
        *firsts, self._next = accumulate(entries.values(), initial=self._next)
        runs = {"firsts": firsts, "entries": entries.values(), "campuses": entries}
        self._sql.write(_APPEND_ACTS, **act._asdict(), **{k: array(v) for k, v in runs.items()})

    def last_number(self) -> int:
        # Under row-level security, max() would read the tenant's whole trail.
        query = (
            "SELECT id FROM bulkjobs.audit WHERE tenant_id = %(tenant)s ORDER BY id DESC LIMIT 1"
        )
        return next((int(number) for (number,) in self._sql.rows(query)), 0)

    def of_import(
        self, record: Import, campuses: Campuses, after: int, limit: int
    ) -> list[tuple[int, AuditEntry]]:
        rows = self._sql.rows(
            f"""SELECT id, {_NAMES} FROM bulkjobs.audit
                WHERE tenant_id = %(tenant)s AND id > %(after)s::bigint AND id <= %(last)s::bigint
                AND import_id = %(id)s AND coalesce(serial, '') <> '' AND {_IN_CAMPUSES}
                ORDER BY id LIMIT %(limit)s""",
            id=record.id,
            after=max(after, record.after_entry),
            last=record.last_entry,
            campuses=any_of(campuses),
            limit=limit,
        )
        return _numbered(rows)

    def after(self, number: int, serials: Collection[str]) -> list[AuditEntry]:
        query = f"SELECT {_NAMES} FROM {_OF_DEVICES} AND id + 0 > %(number)s::bigint ORDER BY id"
        return list(map(_entry, self._sql.rows(query, serials=array(serials), number=number)))

    def latest(self, serials: Collection[str], action: str) -> dict[str, AuditEntry]:
        query = f"SELECT {_NAMES} FROM {_OF_DEVICES} AND action = %(action)s ORDER BY id"
        rows = self._sql.rows(query, serials=array(serials), action=action) if serials else []
        return {entry.serial: entry for entry in map(_entry, rows) if entry.serial}

    def of_device(
        self, serial: str, before: int | None, limit: int
    ) -> list[tuple[int, AuditEntry]]:
        rows = self._sql.rows(
            f"""SELECT id, {_NAMES} FROM bulkjobs.audit
                WHERE tenant_id = %(tenant)s AND serial = %(serial)s AND id < %(before)s::bigint
                ORDER BY id DESC LIMIT %(limit)s""",
            serial=serial,
            before=_LAST if before is None else before,
            limit=limit,
        )
        return _numbered(rows)

    def page(
        self, wanted: AuditFilter, *, before: int | None = None, limit: int, skip: int = 0
    ) -> list[tuple[int, AuditEntry]]:
        parameters = _parameters(wanted)
        if before is not None:
            query = "SELECT at FROM bulkjobs.audit WHERE tenant_id = %(tenant)s AND id = %(id)s"
            if not (found := self._sql.rows(query, id=before)):
                return []
            [(at,)] = found
            if not wanted.until or at < wanted.until:
                parameters |= {"until": at, "before": before}
        newest = "ORDER BY at DESC, first DESC LIMIT %(most)s"
        rows = self._sql.rows(
            f"""SELECT entry.* FROM (
                    SELECT * FROM {_acts(wanted, newest)} ORDER BY at DESC, first DESC OFFSET 0
                ) AS act, LATERAL (
                    SELECT id, {_NAMES} FROM bulkjobs.audit WHERE tenant_id = %(tenant)s
                    AND id BETWEEN first AND CASE WHEN act.at = %(until)s::timestamptz
                        THEN least(last, %(before)s::bigint - 1) ELSE last END
                    ORDER BY id DESC LIMIT %(most)s
                ) AS entry LIMIT %(limit)s OFFSET {skip:d}""",
            **parameters,
            most=limit + skip,
            limit=limit,
        )
        return _numbered(rows)

    def summary(self, wanted: AuditFilter) -> list[ActionCount]:
        query = f"""SELECT actor, action, sum(entries), max(at) FROM {_acts(wanted, "OFFSET 0")}
                    GROUP BY 1, 2 ORDER BY 1, 2"""
        return [ActionCount(*row) for row in self._sql.rows(query, **_parameters(wanted))]


def _acts(wanted: AuditFilter, rest: str) -> str:
    """Through the index of the filter that is likely to be the narrowest, and no other."""
    named = [name for name in ("job_id", "actor", "action") if getattr(wanted, name)]
    terms = [f"{name} = %({name})s" for name in named]
    is_by_campus = wanted.campuses is not None and not named
    if is_by_campus:
        terms.append("campus = wanted.name")
    elif wanted.campuses is not None:
        terms.append("campus = ANY (%(campuses)s::text[])")
    terms[1:] = [f"coalesce({term}, false)" for term in terms[1:]]
    terms += [] if wanted.import_rows else ["NOT of_import"]
    terms += [_OUTSIDE_GAPS] if wanted.gaps else []
    # One upper bound for both time and cursor: given two, a scan may start at the further one.
    select = f"""SELECT {_ACT_COLUMNS} FROM bulkjobs.acts WHERE tenant_id = %(tenant)s
        AND at >= %(since)s::timestamptz
        AND (at, first) < (%(until)s::timestamptz, %(before)s::bigint)
        AND {" AND ".join(terms) or "true"} {rest}"""
    each_campus = "unnest(%(campuses)s::text[]) AS wanted (name), LATERAL " if is_by_campus else ""
    return f"{each_campus}({select}) AS acts"


def _parameters(wanted: AuditFilter) -> dict[str, Any]:
    times = {"since": wanted.since or "-infinity", "until": wanted.until or "infinity"}
    lists = {"campuses": any_of(wanted.campuses), "gaps": as_json([*map(Gap._asdict, wanted.gaps)])}
    return wanted._asdict() | times | lists | {"before": 0}


def _numbered(rows: Sequence[Row]) -> list[tuple[int, AuditEntry]]:
    return [(row[0], _entry(row[1:])) for row in rows]


def _entry(row: Row) -> AuditEntry:
    cells = iter(row)
    return AuditEntry(_ACT.record(cells), *cells)
