"""What was typed into a form, or carried in one of its hidden fields, as a value."""

import csv
import io
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import TypeVar
from zoneinfo import ZoneInfo

from pydantic import TypeAdapter, ValidationError

from bulkjobs.domain.refusals import invalid
from bulkjobs.domain.text import quoted

Carried = TypeVar("Carried")


def carried(shape: TypeAdapter[Carried], text: str) -> Carried:
    try:
        return shape.validate_json(text)
    except ValidationError:
        raise invalid("The form was damaged. Preview the list again.") from None


def assignments(text: str, example: str) -> dict[str, str]:
    """A pair to a line, as CSV with = for the comma."""
    pairs = {}
    for line in filter(str.strip, text.splitlines()):
        try:
            [cells] = csv.reader([line], delimiter="=", skipinitialspace=True)
            name, value = map(str.strip, cells)
        except (csv.Error, ValueError):
            name = value = ""
        if not (name and value):
            raise invalid(
                f"{quoted(line)} is not a pair. Write each line like {example}, "
                'and a name that has = in it like "OU=North".'
            )
        pairs[name] = value
    return pairs


def as_assignments(pairs: Mapping[str, str]) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter="=", lineterminator="\n").writerows(pairs.items())
    return text.getvalue()


def whole_number(text: str, what: str) -> int:
    if not re.fullmatch("[0-9]{1,15}", digits := text.strip().replace(",", "")):
        raise invalid(f"Type the {what} as a whole number, such as 5.")
    return int(digits)


def local_time(text: str, zone: str) -> datetime | None:
    """A time as the browser's clock shows it. With no script to name the zone, it is UTC."""
    if not text:
        return None
    try:
        return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone) if zone else UTC)
    except (ValueError, KeyError, OSError):
        message = f"{quoted(text)} in {quoted(zone or 'UTC')} is not a time. Pick it again."
        raise invalid(message) from None
