"""Finding devices by a field's value, or by its start, without reading them all.

A name or a tag is nearly always one device's, and has a key in its row, with an index. Other values
are shared, and an index on them would cost a job a write to every index, for every device. So each
write lists its devices once under their value, in `value_index`. They leave their old lists only
later (see `changed_devices`), so a list gives candidates, and their rows decide.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from bulkjobs.adapters.postgres.records import OWN_TENANT, batches
from bulkjobs.adapters.postgres.transaction import Transaction, array, as_json
from bulkjobs.domain.inventory.fields import FIELDS, FieldName
from bulkjobs.domain.inventory.tags import tag_key
from bulkjobs.domain.text import folded

# With more than this, reading the devices in order soon fills a page.
MOST_CANDIDATES = 5_000
_LONGEST_KEY = 100
_LONGEST_LIST = 250  # serials, all of which are written again when one leaves
_MOST_GATHERED = 50_000  # values of one field
LAST_LETTER = "\U0010ffff"


def key_of_tag(tag: str) -> str:
    """The same for tags that a filter takes for one, and for those that a list does."""
    return tag.lower() if tag.isascii() else folded(tag_key(folded(tag)))


KEYS = {FieldName.NAME: folded, FieldName.ASSET_TAG: key_of_tag}
LISTED = [name for name in FIELDS if name not in (FieldName.CAMPUS, *KEYS)]
BY_SERIAL = """FROM unnest(%(serials)s::text[]) AS wanted (serial)
    JOIN bulkjobs.devices USING (serial) WHERE tenant_id = %(tenant)s"""
_Holders = dict[str | None, list[str]]  # serials, by value
_Values = list[tuple[str, str | None]]

_ADD = f"""
    INSERT INTO bulkjobs.value_index (tenant_id, field, key, value, first, last, serials)
    SELECT own, %(field)s, key, value, serials[1], serials[cardinality(serials)], serials
    FROM {OWN_TENANT}, (
        SELECT json_array_elements_text(%(keys)s) AS key,
               json_array_elements_text(%(values)s) AS value,
               json_array_elements_text(%(serials)s) AS list
    ) AS new, CAST(list AS text[]) AS serials"""
_OF_FIELD = "WHERE tenant_id = %(tenant)s AND field = %(field)s"
# Unlike &&, this does not compare every serial of one side with every serial of the other.
NAMES_ANY = "%(sought)s::jsonb ?| serials"
# The field comes from the batch too, or the planner would read all of that field's lists.
_TAKE = f"""
    DELETE FROM bulkjobs.value_index
    USING (SELECT %(field)s::text AS name, unnest(%(keys)s::text[]) AS word OFFSET 0) AS wanted
    WHERE tenant_id = %(tenant)s AND field = name AND key = word
    AND first <= %(highest)s AND last >= %(lowest)s AND {NAMES_ANY}
    RETURNING value, serials"""
_FORMER_VALUES = """
    SELECT DISTINCT history.* FROM unnest(%(serials)s::text[]) AS wanted (device), LATERAL (
        SELECT field, before FROM bulkjobs.audit WHERE serial = device AND tenant_id = %(tenant)s
        AND field = ANY (%(fields)s::text[]) OFFSET 0
    ) AS history"""


class ValueIndex:
    def __init__(self, transaction: Transaction) -> None:
        self._sql = transaction
        self._gathered: dict[FieldName, _Holders] = defaultdict(lambda: defaultdict(list))

    def add(self, name: FieldName, values: Iterable[tuple[str, str | None]]) -> None:
        """Each is a serial, and the value that it now has."""
        self.gather(name, values)
        self.flush()

    def gather(self, name: FieldName, values: Iterable[tuple[str, str | None]]) -> None:
        """Likewise, but it may wait for `flush`, so that a room in many batches gets one list."""
        holders = self._gathered[name]
        for serial, value in values if name in LISTED else ():
            holders[value].append(serial)
        if len(holders) > _MOST_GATHERED:
            self._write(name)

    def flush(self) -> None:
        for name in list(self._gathered):
            self._write(name)

    def _write(self, name: FieldName) -> None:
        holders = self._gathered.pop(name)
        lists = [
            (_key(name, value), value, array(serials))
            for value in sorted(filter(None, holders))
            for serials in batches(sorted(holders[value]), _LONGEST_LIST)
        ]
        for batch in batches(lists):
            keys, texts, serials = map(as_json, zip(*batch, strict=True))
            self._sql.write(_ADD, field=name, keys=keys, values=texts, serials=serials)

    def renew(self, names: Collection[FieldName], serials: Collection[str]) -> None:
        """List these devices once, and only under the values that they have now."""
        for name, values, others in self._take_lists([n for n in LISTED if n in names], serials):
            self.add(name, [*values, *others])

    def remove(self, serials: Collection[str]) -> None:
        """While their rows are still there."""
        gone = set(serials)
        for batch in batches(sorted(gone)):
            for name, _, others in self._take_lists(LISTED, batch):
                self.add(name, (each for each in others if each[0] not in gone))

    def _take_lists(
        self, names: Sequence[FieldName], serials: Collection[str]
    ) -> Iterator[tuple[FieldName, _Values, _Values]]:
        """Delete the lists that name these devices, which their history says where to find.

        For each field, it gives their own values, and the others that those lists held.
        """
        if not names:
            return
        given, ours = array(serials), set(serials)
        query = f"SELECT serial, {', '.join(names)} {BY_SERIAL}"
        devices = self._sql.rows(query, serials=given)
        history = self._sql.rows(_FORMER_VALUES, serials=given, fields=array(names))
        among = {"sought": sought(ours), "lowest": min(ours), "highest": max(ours)}
        for column, name in enumerate(names, 1):
            values = [(device[0], device[column]) for device in devices]
            ever = {was for field, was in history if field == name} | {now for _, now in values}
            keys = {_key(name, value) for value in ever if value}
            lists = self._sql.rows(_TAKE, field=name, keys=array(keys), **among) if keys else []
            others = [(s, value) for value, listed in lists for s in listed if s not in ours]
            yield name, values, others

    def having(self, values: Mapping[FieldName, str]) -> set[str] | None:
        """The serials of all that may have these values, or None if there are too many."""
        indexed = (name for name in (*KEYS, *LISTED) if name in values)
        found = (self._candidates(name, values[name], "") for name in indexed)
        return next((serials for serials in found if serials is not None), None)

    def starting_with(self, names: Iterable[FieldName], text: str) -> set[str] | None:
        """Likewise, of all for which one of these fields may start with the text."""
        found = set[str]()
        for name in names:
            if (serials := self._candidates(name, text, LAST_LETTER)) is None:
                return None
            found |= serials
        return found

    def lowest(self, values: Mapping[FieldName, str]) -> str:
        """No serial before this has them. One model's serials may well all come late."""
        query = f"SELECT first FROM bulkjobs.value_index {_OF_FIELD} AND key = %(key)s"
        found = (
            self._sql.rows(f"{query} ORDER BY first LIMIT 1", field=name, key=_key(name, text))
            for name, text in values.items()
            if name in LISTED
        )
        return max((str(first) for rows in found for (first,) in rows), default="")

    def _candidates(self, name: FieldName, text: str, ending: str) -> set[str] | None:
        if name in KEYS:
            query = (
                f"SELECT serial FROM bulkjobs.devices WHERE tenant_id = %(tenant)s AND {name}_key"
            )
        else:
            query = f"SELECT unnest(serials) FROM bulkjobs.value_index {_OF_FIELD} AND key"
        query, key = f"{query} BETWEEN %(low)s AND %(high)s", _key(name, text)
        return candidates(self._sql, query, field=name, low=key, high=key + ending)


def candidates(sql: Transaction, query: str, **parameters: Any) -> set[str] | None:
    """The serials that it gives, or None if there are too many."""
    rows = sql.rows(f"{query} LIMIT %(most)s", most=MOST_CANDIDATES + 1, **parameters)
    return None if len(rows) > MOST_CANDIDATES else {serial for (serial,) in rows}


def sought(serials: Iterable[str]) -> str:
    """For `NAMES_ANY`."""
    return as_json(dict.fromkeys(serials))


def _key(name: FieldName, value: str) -> str:
    return KEYS[name](value) if name in KEYS else folded(value)[:_LONGEST_KEY]
