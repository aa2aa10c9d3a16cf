"""Pairs such as a campus map's, one to a line, as CSV with = for the comma."""

import csv
import io
from collections.abc import Iterable, Mapping

from bulkjobs.domain.refusals import invalid
from bulkjobs.domain.text import quoted


def campus_map_in(lines: Iterable[str] | None) -> dict[str, str]:
    return _pairs(lines or (), "/Students/North=North", needs_value=True)


def columns_in(lines: Iterable[str]) -> dict[str, str]:
    """A field with no header after it is not read."""
    return _pairs(lines, "serial=Service Tag", needs_value=False)


def _pairs(lines: Iterable[str], example: str, *, needs_value: bool) -> dict[str, str]:
    pairs = {}
    for line in filter(str.strip, lines):
        try:
            [cells] = csv.reader([line], delimiter="=", skipinitialspace=True)
            name, value = map(str.strip, cells)
        except (csv.Error, ValueError):
            name = value = ""
        if not name or (needs_value and not value):
            raise invalid(
                f"{quoted(line)} is not a pair. Write each like {example}, "
                'and a name that has = in it like "OU=North".'
            )
        pairs[name] = value
    return pairs


def as_assignments(pairs: Mapping[str, str]) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter="=", lineterminator="\n").writerows(pairs.items())
    return text.getvalue()
