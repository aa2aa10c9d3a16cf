"""Attempts, links, PINs and late runs in PostgreSQL."""

from collections.abc import Collection, Sequence
from datetime import datetime

from bulkjobs.adapters.postgres.records import Table
from bulkjobs.adapters.postgres.targets import AT_POSITIONS
from bulkjobs.adapters.postgres.transaction import Transaction, array
from bulkjobs.domain.remote.attempts import Attempt
from bulkjobs.domain.remote.links import NO_CONNECTOR, Link
from bulkjobs.domain.remote.ordering import LateRun
from bulkjobs.domain.remote.pins import Pin

# What is learnt of a command after its claim is what has a default.
_ATTEMPTS = Table("attempts", Attempt, "id", changing=list(Attempt._field_defaults))
_LINKS = Table("links", Link, "folded_id, connector")
_PINS = Table("pins", Pin, "serial, job_id", changing=["last_state", "sealed"])
_LATE_RUNS = Table("late_runs", LateRun, "serial, subject")

_OF_CONNECTOR = "WHERE tenant_id = %(tenant)s AND connector = %(connector)s"
# Compared in a way that no index serves, so that each link is found by its own key.
_IN = "AND coalesce(connector = %(connector)s, true)"
_IN_ORDER = "ORDER BY sequence"


class PostgresAttempts:
    def __init__(self, transaction: Transaction) -> None:
        self._sql = transaction

    def save(self, attempts: Sequence[Attempt]) -> None:
        _ATTEMPTS.save(self._sql, attempts)

    def get(self, ids: Collection[str]) -> list[Attempt]:
        possible = [each for each in ids if each.isascii() and each.isprintable()]
        return _ATTEMPTS.by(self._sql, "id", possible, order=_IN_ORDER)

    def of_targets(self, job_id: str, positions: Collection[int]) -> list[Attempt]:
        rest = f"""JOIN {AT_POSITIONS} USING (job_id, position)
                   WHERE tenant_id = %(tenant)s {_IN_ORDER}"""
        return _ATTEMPTS.read(self._sql, rest, job=job_id, positions=array(positions))

    def of_devices(self, serials: Collection[str], operation: str | None = None) -> list[Attempt]:
        also = "AND operation = %(operation)s" if operation else ""
        return self._of_devices(serials, also, operation=operation)

    def about(self, serials: Collection[str], subject: str) -> list[Attempt]:
        return self._of_devices(serials, "AND subject = %(subject)s", subject=subject)

    def unanswered(self, serials: Collection[str]) -> list[Attempt]:
        return self._of_devices(
            serials,
            """AND coalesce(answer, 'not_now') = 'not_now'
               AND coalesce(outcome IN ('queued', 'unknown'), true)""",
        )

    def first_lease_end(self, job_id: str) -> datetime | None:
        query = """SELECT lease_until FROM bulkjobs.attempts
                   WHERE tenant_id = %(tenant)s AND job_id = %(job)s AND outcome IS NULL"""
        return min((end for (end,) in self._sql.rows(query, job=job_id)), default=None)

    def erase_times(self, connector: str, since: datetime) -> list[datetime]:
        query = """SELECT claimed_at FROM bulkjobs.attempts
                   WHERE tenant_id = %(tenant)s AND connector = %(connector)s
                   AND operation = 'device.erase' AND NOT question AND claimed_at > %(since)s
                   AND coalesce(outcome IN ('queued', 'unknown'), true) ORDER BY claimed_at"""
        return [at for (at,) in self._sql.rows(query, connector=connector, since=since)]

    def remove(self, ids: Collection[str]) -> None:
        _ATTEMPTS.remove(self._sql, "id", ids)

    def _of_devices(self, serials: Collection[str], also: str, **more: object) -> list[Attempt]:
        return _ATTEMPTS.by(self._sql, "serial", serials, also, _IN_ORDER, **more)


class PostgresLinks:
    def __init__(self, transaction: Transaction) -> None:
        self._sql = transaction

    def save(self, links: Sequence[Link]) -> None:
        _LINKS.save(self._sql, links)

    def get(self, connector: str, record_ids: Collection[str]) -> dict[str, Link]:
        keys = {each: _folded(each) for each in record_ids}
        stored = _LINKS.by(self._sql, "folded_id", set(keys.values()), _IN, connector=connector)
        found = {_folded(link.record_id): link for link in stored}
        return {each: found[key] for each, key in keys.items() if key in found}

    def of_devices(self, serials: Collection[str]) -> list[Link]:
        return _LINKS.by(self._sql, "serial", serials, "AND active")

    def active(self, connector: str, serials: Collection[str]) -> dict[str, Link]:
        found = _LINKS.by(self._sql, "serial", serials, f"AND active {_IN}", connector=connector)
        return {link.serial: link for link in found if link.serial}

    def serials(self, connector: str) -> list[str]:
        query = f"SELECT serial FROM bulkjobs.links {_OF_CONNECTOR} AND active"
        return [serial for (serial,) in self._sql.rows(query, connector=connector) if serial]

    def with_tokens(self) -> list[Link]:
        return _LINKS.where(self._sql, "AND sealed_unlock_token IS NOT NULL")

    def adopt(self, connector: str) -> None:
        statement = f"UPDATE bulkjobs.links SET connector = %(new)s {_OF_CONNECTOR}"
        self._sql.write(statement, connector=NO_CONNECTOR, new=connector)

    def remove(self, connector: str) -> None:
        self._sql.write(f"DELETE FROM bulkjobs.links {_OF_CONNECTOR}", connector=connector)


def _folded(record_id: str) -> str:
    return record_id.encode().lower().decode()  # as the "C" collation folds


class PostgresPins:
    def __init__(self, transaction: Transaction) -> None:
        self._sql = transaction

    def save(self, pins: Sequence[Pin]) -> None:
        _PINS.save(self._sql, pins)

    def of_devices(self, serials: Collection[str]) -> list[Pin]:
        return _PINS.by(self._sql, "serial", serials, order="ORDER BY created_at DESC")

    def of_jobs(self, ids: Collection[str]) -> list[Pin]:
        rest = """JOIN unnest(%(ids)s::uuid[]) AS wanted (job_id) USING (job_id)
                  WHERE tenant_id = %(tenant)s"""
        return _PINS.read(self._sql, rest, ids=array(ids))

    def all(self) -> list[Pin]:
        return _PINS.where(self._sql)


class PostgresLateRuns:
    def __init__(self, transaction: Transaction) -> None:
        self._sql = transaction

    def save(self, runs: Sequence[LateRun]) -> None:
        _LATE_RUNS.save(self._sql, runs)

    def of_devices(self, serials: Collection[str]) -> list[LateRun]:
        return _LATE_RUNS.by(self._sql, "serial", serials)

    def of_job(self, job_id: str) -> list[LateRun]:
        return [
            run
            for role in ("older_job", "newer_job")
            for run in _LATE_RUNS.where(self._sql, f"AND {role} = %(job)s", job=job_id)
        ]

    def remove(self, serials: Collection[str], subject: str | None = None) -> None:
        also = "AND coalesce(subject = %(subject)s, true)"
        _LATE_RUNS.remove(self._sql, "serial", serials, also, subject=subject)
