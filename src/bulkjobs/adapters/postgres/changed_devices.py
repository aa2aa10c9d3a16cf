"""The devices that have changed since their indexes last caught up with them.

A write only names its devices here, once for all of them. Later a worker takes them off the lists
of the values that they had, and sets `is_disputed`, which has an index that a job must not touch.
"""

from collections.abc import Collection, Iterable

from bulkjobs.adapters.postgres.device_filters import MAY_BE_DISPUTED
from bulkjobs.adapters.postgres.records import batches
from bulkjobs.adapters.postgres.transaction import Transaction, array
from bulkjobs.adapters.postgres.value_index import (
    BY_SERIAL,
    NAMES_ANY,
    ValueIndex,
    candidates,
    sought,
)
from bulkjobs.domain.inventory.fields import FieldName

_AT_ONCE = 2_000  # devices, for which the tenant's local jobs wait
_OURS = "FROM bulkjobs.changed_devices WHERE tenant_id = %(tenant)s"
_ADD = """INSERT INTO bulkjobs.changed_devices (tenant_id, fields, serials)
    VALUES (%(tenant)s, %(fields)s::text[], %(serials)s::text[])"""
_TAKE_OLDEST = f"""
    DELETE {_OURS} AND at <= (
        SELECT max(at) FROM (
            SELECT at, sum(size) OVER (ORDER BY at ROWS UNBOUNDED PRECEDING) - size AS earlier
            FROM (SELECT at, cardinality(serials) AS size {_OURS} ORDER BY at LIMIT 100) AS oldest
        ) AS counted WHERE earlier < %(most)s
    ) RETURNING fields, serials"""
# In two statements, since Citus allows no such condition in an UPDATE.
_MISMARKED = f"SELECT serial {BY_SERIAL} AND is_disputed <> ({MAY_BE_DISPUTED})"
_MARK_ANEW = """
    UPDATE bulkjobs.devices SET is_disputed = NOT is_disputed
    FROM unnest(%(serials)s::text[]) AS changed (device)
    WHERE tenant_id = %(tenant)s AND serial = device"""
_REMOVE = f"""
    UPDATE bulkjobs.changed_devices
    SET serials = ARRAY(SELECT each FROM unnest(serials) AS each WHERE NOT %(sought)s::jsonb ? each)
    WHERE tenant_id = %(tenant)s AND {NAMES_ANY}"""


class ChangedDevices:
    def __init__(self, transaction: Transaction) -> None:
        self._sql = transaction

    def add(self, serials: Iterable[str], replaced: Collection[FieldName] = ()) -> None:
        """`replaced` names the fields in which some of them had another value."""
        for batch in batches(sorted(serials)):
            self._sql.write(_ADD, fields=array(replaced), serials=array(batch))

    def serials(self) -> set[str] | None:
        """None if there are too many."""
        return candidates(self._sql, f"SELECT unnest(serials) {_OURS}")

    def catch_up(self) -> bool:
        taken = self._sql.rows(_TAKE_OLDEST, most=_AT_ONCE)
        names = {FieldName(name) for fields, _ in taken for name in fields}
        if serials := sorted({serial for _, serials in taken for serial in serials}):
            ValueIndex(self._sql).renew(names, serials)
            mismarked = self._sql.rows(_MISMARKED, serials=array(serials))
            self._sql.write(_MARK_ANEW, serials=array(serial for (serial,) in mismarked))
        return bool(taken)

    def remove(self, serials: Collection[str]) -> None:
        self._sql.write(_REMOVE, sought=sought(serials))
