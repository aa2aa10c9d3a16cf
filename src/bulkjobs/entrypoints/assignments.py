"""Pairs such as a campus map's, one to a line, as CSV with = for the comma."""

import csv
import io
from collections.abc import Iterable, Mapping

from bulkjobs.domain.refusals import invalid
from bulkjobs.domain.text import quoted


def assignments(lines: Iterable[str], example: str) -> dict[str, str]:
    pairs = {}
    for line in filter(str.strip, lines):
        try:
            [cells] = csv.reader([line], delimiter="=", skipinitialspace=True)
            name, value = map(str.strip, cells)
        except (csv.Error, ValueError):
            name = value = ""
        if not (name and value):
            raise invalid(
                f"{quoted(line)} is not a pair. Write each like {example}, "
                'and a name that has = in it like "OU=North".'
            )
        pairs[name] = value
    return pairs


def campus_map_in(lines: Iterable[str] | None) -> dict[str, str]:
    return assignments(lines or (), "/Students/North=North")


def as_assignments(pairs: Mapping[str, str]) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter="=", lineterminator="\n").writerows(pairs.items())
    return text.getvalue()
