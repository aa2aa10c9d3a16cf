"""What was typed into a form, or carried in one of its hidden fields, as a value."""

import re
from datetime import UTC, datetime
from typing import TypeVar
from zoneinfo import ZoneInfo

from pydantic import TypeAdapter, ValidationError

from bulkjobs.domain.refusals import invalid
from bulkjobs.domain.text import quoted

Carried = TypeVar("Carried")

_WHOLE = re.compile("[0-9]{1,15}|[0-9]{1,3}(,[0-9]{3}){1,4}")  # "2,5" is not 25


def carried(shape: TypeAdapter[Carried], text: str) -> Carried:
    try:
        return shape.validate_json(text)
    except ValidationError:
        raise invalid("The form was damaged. Preview the list again.") from None


def whole_number(text: str, what: str, *, signed: bool = False) -> int:
    text = text.strip()
    if not _WHOLE.fullmatch(text.removeprefix("-") if signed else text):
        raise invalid(f"Type the {what} as a whole number, such as 5.")
    return int(text.replace(",", ""))


def number(text: str, what: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise invalid(f"Type the {what} as a number, such as 2.5.") from None


def local_time(text: str, zone: str) -> datetime | None:
    """A time as the browser's clock shows it. With no script to name the zone, it is UTC."""
    if not text:
        return None
    try:
        return datetime.fromisoformat(text).replace(tzinfo=ZoneInfo(zone) if zone else UTC)
    except (ValueError, KeyError, OSError):
        message = f"{quoted(text)} in {quoted(zone or 'UTC')} is not a time. Pick it again."
        raise invalid(message) from None
