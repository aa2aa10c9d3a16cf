"""Turns at an outside system, by the database's clock, so that all processes agree."""

from bulkjobs.adapters.postgres.database import Database
from bulkjobs.adapters.postgres.pipeline import Opening
from bulkjobs.adapters.postgres.transaction import Transaction, set_local

_RESERVE = """
    INSERT INTO bulkjobs.quotas AS quota VALUES (%(tenant)s, %(key)s, %(free_until)s)
    ON CONFLICT (tenant_id, key)
    DO UPDATE SET taken_until = greatest(quota.taken_until, %(now)s) + %(seconds)s
    WHERE quota.taken_until <= %(latest)s RETURNING taken_until"""
_RELEASE = (
    "UPDATE bulkjobs.quotas SET taken_until = 0 WHERE tenant_id = %(tenant)s AND key = %(key)s"
)


class PostgresQuotas:
    def __init__(self, database: Database) -> None:
        self._database = database

    def reserve(self, tenant: str, key: str, seconds: float, *, within: float) -> float | None:
        with self._transaction(tenant) as sql:
            now: float = sql.opened[0][0][0].timestamp()
            times = {"now": now, "free_until": now + seconds, "latest": now + within}
            rows = sql.rows(_RESERVE, key=key, seconds=float(seconds), **times)
            sql.commit()
        return max(float(rows[0][0]) - seconds - now, 0.0) if rows else None

    def release(self, tenant: str, key: str) -> None:
        with self._transaction(tenant) as sql:
            sql.write(_RELEASE, key=key)
            sql.commit()

    def _transaction(self, tenant: str) -> Transaction:
        # A turn is worth nothing after a crash, so it need not wait for the disk.
        opening: Opening = (
            (set_local("bulkjobs.tenant", tenant), None),
            ("SET LOCAL synchronous_commit = off", {}),
            ("SELECT clock_timestamp()", {}),
        )
        return Transaction(self._database, opening, tenant)
