"""Devices in PostgreSQL."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any

from bulkjobs.adapters.postgres import device_rows
from bulkjobs.adapters.postgres.changed_devices import ChangedDevices
from bulkjobs.adapters.postgres.device_filters import conditions, folded_text, needles
from bulkjobs.adapters.postgres.device_rows import COLUMNS, WRITTEN
from bulkjobs.adapters.postgres.job_campuses import JobCampuses
from bulkjobs.adapters.postgres.pipeline import Row
from bulkjobs.adapters.postgres.records import OWN_TENANT, batches
from bulkjobs.adapters.postgres.transaction import IN_CAMPUSES, Transaction, any_of, array, as_json
from bulkjobs.adapters.postgres.value_index import (
    BY_SERIAL,
    KEYS,
    LAST_LETTER,
    LISTED,
    ValueIndex,
    key_of_tag,
)
from bulkjobs.domain.access.grants import Campuses
from bulkjobs.domain.inventory.devices import SEARCHED, Device, DeviceFilter, Fields, Values
from bulkjobs.domain.inventory.fields import JOB_FIELDS, Edit, FieldName, Stamp
from bulkjobs.domain.inventory.tags import tag_key
from bulkjobs.domain.text import folded

_VISIBLE = f"FROM bulkjobs.devices WHERE tenant_id = %(tenant)s AND campus <> '' AND {IN_CAMPUSES}"
_DISPUTED = f"""FROM bulkjobs.devices WHERE tenant_id = %(tenant)s AND is_disputed
    AND serial > %(after)s AND {IN_CAMPUSES}"""
# In this form the candidates are looked up in order, and only until the page is full.
_AMONG = f"""FROM (
    SELECT unnest(%(serials)s::text[]) COLLATE "C" AS wanted ORDER BY 1
) AS candidates, LATERAL (
    SELECT * FROM bulkjobs.devices WHERE serial = wanted AND tenant_id = %(tenant)s OFFSET 0
) AS devices WHERE {IN_CAMPUSES} {{}} ORDER BY wanted"""
_TAGGED = f"""SELECT found.* FROM unnest(%(keys)s::text[]) AS wanted (key), LATERAL (
    SELECT {COLUMNS} FROM bulkjobs.devices
    WHERE asset_tag_key = key AND tenant_id = %(tenant)s AND {IN_CAMPUSES} OFFSET 0
) AS found ORDER BY serial"""
_CONTAINS = f"strpos({folded_text('value')}, %(text)s) > 0"
_LOCATIONS = f"""
    SELECT array_agg(value) FROM bulkjobs.value_index
    WHERE field = 'location' AND tenant_id = %(tenant)s AND {_CONTAINS} AND EXISTS (
        SELECT FROM unnest(serials) AS listed (device), bulkjobs.devices
        WHERE serial = device AND tenant_id = %(tenant)s AND location = value OFFSET 0
    ) GROUP BY key ORDER BY key LIMIT %(limit)s"""
# The lists know no campus, and most of them would be of other campuses' rooms.
_LOCATIONS_IN_CAMPUSES = f"""
    SELECT ARRAY[value] FROM (
        SELECT DISTINCT location AS value FROM unnest(%(campuses)s::text[]) AS wanted (campus)
        JOIN bulkjobs.devices USING (campus) WHERE tenant_id = %(tenant)s OFFSET 0
    ) AS used WHERE {_CONTAINS}"""
_SAVE_FIELD = {
    name: f"""
        UPDATE bulkjobs.devices SET {name} = new.value, {name}_manual = new.manual,
            {name}_synced = CASE WHEN {name}_manual THEN {name}_synced ELSE {name} END,
            {name}_stamp_at = %(at)s, {name}_stamp_job = %(job)s
            {f", {name}_key = new.key" if name in KEYS else ""}
        FROM (
            SELECT unnest(%(serials)s::text[]) AS serial, unnest(%(manual)s::bool[]) AS manual,
                   json_array_elements_text(%(values)s) AS value, unnest(%(keys)s::text[]) AS key
        ) AS new WHERE tenant_id = %(tenant)s AND devices.serial = new.serial"""
    for name in JOB_FIELDS
}
_RENAME = """
    UPDATE bulkjobs.devices SET name = new.name, name_key = new.key
    FROM unnest(%(serials)s::text[], %(names)s::text[], %(keys)s::text[]) AS new (serial, name, key)
    WHERE tenant_id = %(tenant)s AND devices.serial = new.serial"""
_MARK_SEEN = """
    UPDATE bulkjobs.devices SET last_seen = free.at FROM (
        SELECT serial, at FROM unnest(%(serials)s::text[], %(times)s::timestamptz[])
        AS seen (serial, at) JOIN bulkjobs.devices USING (serial)
        WHERE tenant_id = %(tenant)s AND coalesce(last_seen < at, true)
        FOR NO KEY UPDATE OF devices SKIP LOCKED
    ) AS free WHERE tenant_id = %(tenant)s AND devices.serial = free.serial"""


class PostgresDevices:
    def __init__(self, transaction: Transaction) -> None:
        self._sql, self._index = transaction, ValueIndex(transaction)
        self._changed = ChangedDevices(transaction)

    def add(self, devices: Sequence[Device]) -> None:
        # In the order of the indexes, which then grow at one end instead of all over.
        for batch in batches(sorted(devices, key=attrgetter("serial"))):
            arrays = device_rows.arrays(batch)
            self._sql.write(
                f"""INSERT INTO bulkjobs.devices (tenant_id, {", ".join(arrays)})
                    SELECT own, {_new_cells(arrays)} FROM {OWN_TENANT}, {_new_rows(arrays)}""",
                **arrays,
            )
        for name in set().union(*(device.fields for device in devices)):
            self._index.gather(name, ((device.serial, device.value(name)) for device in devices))
        self._changed.add(device.serial for device in devices)

    def flush(self) -> None:
        """Before the commit."""
        self._index.flush()

    def save(self, devices: Sequence[Device]) -> None:
        self._list_new_values({device.serial: device for device in devices})
        # unnest pads a shorter array with nulls, so a column of them need not be sent.
        for batch in batches(devices):
            self._sql.write(
                f"""UPDATE bulkjobs.devices SET ({", ".join(WRITTEN)}) = ({_new_cells(WRITTEN)})
                    FROM {_new_rows(WRITTEN)}
                    WHERE tenant_id = %(tenant)s AND devices.serial = new.serial""",
                **dict.fromkeys(WRITTEN, "{}") | device_rows.arrays(batch),
            )

    def _list_new_values(self, devices: Mapping[str, Device]) -> None:
        """Or each night's sync would lengthen the lists of all that it left as it was."""
        new = defaultdict(list)
        for serial, *stored in self._rows(f"serial, {', '.join(LISTED)}", devices):
            for name, was in zip(LISTED, stored, strict=True):
                if (value := devices[serial].value(name)) != was:
                    new[name].append((serial, value))
        for name, values in new.items():
            self._index.gather(name, values)
        self._changed.add(devices, new)

    def get(self, serials: Collection[str]) -> dict[str, Device]:
        return {each.serial: each for each in device_rows.devices_in(self._rows(COLUMNS, serials))}

    def settled(
        self, serials: Collection[str], names: Sequence[FieldName], *, led: bool
    ) -> dict[str, Values]:
        names = list(dict.fromkeys((FieldName.CAMPUS, *names)))
        cells = ", ".join(device_rows.settled(name, led=led) for name in names)
        rows = self._rows(f"{cells}, serial", serials)
        return {row[-1]: dict(zip(names, row, strict=False)) for row in rows}

    def campuses_of(self, serials: Collection[str]) -> dict[str, str]:
        return dict(map(tuple, self._rows("serial, campus", serials)))

    def tagged(self, tags: Collection[str], campuses: Campuses) -> list[Device]:
        if not (wanted := set(tags) - {""}):
            return []
        keys = array(set(map(key_of_tag, wanted)))
        found = self._devices(_TAGGED, keys=keys, campuses=any_of(campuses))
        return [each for each in found if tag_key(each.value(FieldName.ASSET_TAG)) in wanted]

    def lock_fields(
        self, names: Sequence[FieldName], serials: Collection[str], *, skip_locked: bool
    ) -> dict[str, Fields]:
        if foreseen := self._sql.recall("fields", names := tuple(names), *serials):
            return dict(foreseen)
        # FOR UPDATE would deadlock with the foreign key checks of a submission.
        query = f"""SELECT serial, {device_rows.columns_of(names)} {BY_SERIAL}
                    FOR NO KEY UPDATE OF devices {"SKIP LOCKED" if skip_locked else ""}"""
        rows = self._sql.rows(query, serials=array(sorted(serials)))
        return {row[0]: device_rows.fields_in(names, row[1:]) for row in rows}

    def save_field(self, name: FieldName, stamp: Stamp, edits: Mapping[str, Edit]) -> None:
        if edits:
            values, manual = zip(*edits.values(), strict=True)
            self._sql.write(
                _SAVE_FIELD[name],
                serials=array(edits),
                values=as_json(values),
                keys=array([each and KEYS[name](each) for each in values])
                if name in KEYS
                else "{}",
                manual=array(manual),
                at=stamp.at,
                job=stamp.job_id,
            )
            self._index.add(name, zip(edits, values, strict=True))
            self._changed.add(edits, [name])

    def mark_seen(self, times: Mapping[str, datetime]) -> None:
        for batch in batches(list(times)):
            self._sql.write(_MARK_SEEN, serials=array(batch), times=array(map(times.get, batch)))

    def rename(self, names: Mapping[str, str]) -> None:
        if serials := sorted(names):
            new = [names[serial] for serial in serials]
            keys = array(map(KEYS[FieldName.NAME], new))
            self._sql.write(_RENAME, serials=array(serials), names=array(new), keys=keys)
            self._changed.add(serials)

    def mark_verified(self, serials: Collection[str], at: datetime) -> None:
        self._sql.write(
            f"""UPDATE bulkjobs.devices SET verified_at = %(at)s
                FROM (SELECT serial {BY_SERIAL} FOR NO KEY UPDATE OF devices) AS locked
                WHERE tenant_id = %(tenant)s AND devices.serial = locked.serial""",
            serials=array(sorted(serials)),
            at=at,
        )

    def page(self, wanted: DeviceFilter, after: str, limit: int, skip: int = 0) -> list[Device]:
        found, parameters = self._found(wanted, after, limit + skip)
        query = f"SELECT {COLUMNS} {found} LIMIT %(limit)s OFFSET {skip:d}"
        return self._devices(query, limit=limit, **parameters)

    def count(self, wanted: DeviceFilter, most: int, after: str = "") -> int:
        found, parameters = self._found(wanted, after, most)
        query = f"SELECT count(*) FROM (SELECT {found} LIMIT %(most)s) AS found"
        [(count,)] = self._sql.rows(query, most=most, **parameters)
        return int(count)

    def _found(self, wanted: DeviceFilter, after: str, most: int) -> tuple[str, dict[str, Any]]:
        """Where a query finds at least the first `most` that match, and its parameters."""
        where, parameters = conditions(wanted)
        parameters |= {"campuses": any_of(wanted.campuses), "after": after}
        in_order = f"{_VISIBLE} AND serial > %(after)s AND serial >= %(lowest)s {where}"
        candidates = self._index.having(wanted.values)
        if candidates is None and wanted.text and wanted.at_start:
            candidates = self._index.starting_with(SEARCHED, wanted.text)
            if candidates is not None:
                query = f"SELECT serial {in_order} AND serial < %(end)s ORDER BY 1 LIMIT %(most)s"
                bounds = {"lowest": (start := wanted.text.upper()), "end": start + LAST_LETTER}
                rows = self._sql.rows(query, most=most, **bounds, **parameters)
                candidates.update(serial for (serial,) in rows)
        if candidates is None and wanted.dispute:
            candidates = self._changed.serials()
            if candidates is not None:
                query = f"SELECT serial {_DISPUTED} {where} ORDER BY 1 LIMIT %(most)s"
                rows = self._sql.rows(query, most=most, **parameters)
                candidates.update(serial for (serial,) in rows)
        if candidates is None:
            lowest = self._index.lowest(wanted.values)
            return f"{in_order} ORDER BY serial", parameters | {"lowest": lowest}
        later = [serial for serial in candidates if serial > after]
        return _AMONG.format(where), parameters | {"serials": array(later)}

    def locations(self, campuses: Campuses, containing: str, limit: int) -> list[str]:
        query = _LOCATIONS if campuses is None else _LOCATIONS_IN_CAMPUSES
        needle = needles({"text": containing})
        rows = self._sql.rows(query, campuses=any_of(campuses), limit=limit, **needle)
        return sorted(sorted({each for (found,) in rows for each in found}), key=folded)[:limit]

    def catch_up(self) -> bool:
        return self._changed.catch_up()

    def remove(self, serials: Collection[str]) -> None:
        self._index.remove(serials)
        self._changed.remove(serials)
        JobCampuses(self._sql).count_out(serials)
        for table in ("targets", "source_records", "devices"):
            self._sql.write(
                f"""DELETE FROM bulkjobs.{table} USING unnest(%(serials)s::text[]) AS gone (serial)
                    WHERE tenant_id = %(tenant)s AND {table}.serial = gone.serial""",
                serials=array(serials),
            )

    def _rows(self, columns: str, serials: Collection[str]) -> Iterator[Row]:
        for batch in batches(list(serials)):
            yield from self._sql.rows(f"SELECT {columns} {BY_SERIAL}", serials=array(batch))

    def _devices(self, query: str, **parameters: Any) -> list[Device]:
        return list(device_rows.devices_in(self._sql.rows(query, **parameters)))


def _new_rows(columns: Iterable[str]) -> str:
    arrays = (f"unnest(%({name})s::{WRITTEN[name]}[]) AS {name}" for name in columns)
    return f"(SELECT {', '.join(arrays)}) AS new"


def _new_cells(columns: Iterable[str]) -> str:
    return ", ".join(f"new.{name}{' IS TRUE' * (WRITTEN[name] == 'bool')}" for name in columns)
