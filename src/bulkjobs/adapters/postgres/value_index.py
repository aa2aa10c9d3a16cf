"""Finding devices by a field's value, or by its start, without reading them all.

A name or a tag is nearly always one device's, and has a key in its row, with an index. Other values
are shared, and an index on them would cost a job a write to every index, for every device. So each
write lists its devices once under their value, in `value_index`. Nothing is ever taken off a list:
it gives candidates, and their rows decide.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from bulkjobs.adapters.postgres.records import OWN_TENANT, batches
from bulkjobs.adapters.postgres.transaction import Transaction, array, as_json
from bulkjobs.domain.inventory.fields import FIELDS, FieldName
from bulkjobs.domain.inventory.tags import tag_key
from bulkjobs.domain.text import folded

# With more than this, reading the devices in order soon fills a page.
MOST_CANDIDATES = 5_000
_LONGEST_KEY = 100
LAST_LETTER = "\U0010ffff"


def key_of_tag(tag: str) -> str:
    """The same for tags that a filter takes for one, and for those that a list does."""
    return tag.lower() if tag.isascii() else folded(tag_key(folded(tag)))


KEYS = {FieldName.NAME: folded, FieldName.ASSET_TAG: key_of_tag}
LISTED = [name for name in FIELDS if name not in (FieldName.CAMPUS, *KEYS)]

_ADD = f"""
    INSERT INTO bulkjobs.value_index (tenant_id, field, key, first, serials)
    SELECT own, %(field)s, key, (serials::text[])[1], serials::text[] FROM {OWN_TENANT}, (
        SELECT json_array_elements_text(%(keys)s) AS key,
               json_array_elements_text(%(serials)s) AS serials
    ) AS new"""
_OF_FIELD = "WHERE tenant_id = %(tenant)s AND field = %(field)s"


class ValueIndex:
    def __init__(self, transaction: Transaction) -> None:
        self._sql = transaction

    def add(self, name: FieldName, values: Iterable[tuple[str, str | None]]) -> None:
        """Each is a serial, and the value that it now has."""
        holders = defaultdict(list)
        for serial, value in values if name in LISTED else ():
            holders[value].append(serial)
        lists = [
            (_key(name, value), array(serials))
            for value in sorted(filter(None, holders))
            for serials in batches(sorted(holders[value]))
        ]
        for batch in batches(lists):
            keys, serials = map(as_json, zip(*batch, strict=True))
            self._sql.write(_ADD, field=name, keys=keys, serials=serials)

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
        rows = self._sql.rows(
            f"{query} BETWEEN %(low)s AND %(high)s LIMIT %(most)s",
            field=name,
            low=(key := _key(name, text)),
            high=key + ending,
            most=MOST_CANDIDATES + 1,
        )
        return None if len(rows) > MOST_CANDIDATES else {serial for (serial,) in rows}


def _key(name: FieldName, value: str) -> str:
    return KEYS[name](value) if name in KEYS else folded(value)[:_LONGEST_KEY]
