"""Option values, from the way that people write them."""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from click import BadParameter

from bulkjobs.domain.operations.commands import COMMANDS
from bulkjobs.domain.refusals import Refusal
from bulkjobs.domain.text import quoted
from bulkjobs.entrypoints.cli.exits import Misuse
from bulkjobs.entrypoints.cli.parameters import Option
from bulkjobs.entrypoints.cli.show.words import command_name

Value = TypeVar("Value")
Moment = datetime | timedelta

REMOTE_COMMANDS = {command_name(kind.name): kind for kind in COMMANDS}

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_SPAN = re.compile(r"([+-]?[0-9]{1,6})([smhdw])")


def time_option(purpose: str, metavar: str = "TIME") -> Any:
    return Option(type=_time, metavar=metavar, help=purpose)


def moment_option(purpose: str) -> Any:
    """A time or a span as it was written, since the job's idempotency key depends on it."""
    return Option(type=_moment, metavar="TIME", help=purpose)


def interval_option(purpose: str) -> Any:
    return Option(type=_interval, metavar="SPAN|never", help=purpose)


def seconds_option(purpose: str, **settings: Any) -> Any:
    return Option(type=_seconds, metavar="SPAN", help=purpose, **settings)


def _seconds(given: str | float) -> float:
    """A span, or a bare number of seconds."""
    span, text = _span(str(given)), str(given)
    with suppress(ValueError):
        if 0 <= (seconds := float(text) if span is None else span.total_seconds()) < math.inf:
            return seconds
    raise BadParameter(f"{quoted(text)} is not a span. Write it as 20s, 10m or 2h.")


def _span(text: str) -> timedelta | None:
    span = _SPAN.fullmatch(text)
    return timedelta(**{_UNITS[span[2]]: int(span[1])}) if span else None


def _interval(text: str) -> timedelta | str:
    if (span := _span(text)) is None and text != "never":
        raise BadParameter(f"{quoted(text)} is not a span. Write it as 30m, 6h or 1d, or never.")
    return text if span is None else span


def _moment(text: str) -> Moment:
    if (span := _span(text)) is not None:
        return span
    try:
        return datetime.fromisoformat(text.strip())
    except ValueError:
        raise _not_a_time(text) from None


def _time(text: str) -> datetime:
    """One without a zone is local. A span, such as 2h or -7d, counts from now."""
    moment = _moment(text)
    try:
        return datetime.now(UTC) + moment if isinstance(moment, timedelta) else moment.astimezone()
    except (ValueError, OverflowError):
        raise _not_a_time(text) from None


def _not_a_time(text: str) -> BadParameter:
    return BadParameter(
        f"{quoted(text)} is not a time. Write it as '2030-01-31 17:00', with Z or +01:00 "
        "after it unless it is local, or from now, as 30m, 12h or 90d."
    )


def known_command(text: str) -> str:
    if text not in REMOTE_COMMANDS:
        raise BadParameter(f"{quoted(text)} is not one of: {', '.join(REMOTE_COMMANDS)}.")
    return text


def parser(parse: Callable[[str], Value]) -> Callable[[str], Value]:
    """For an option. What `parse` refuses is a usage error."""

    def parsed(text: str) -> Value:
        try:
            return parse(text)
        except Refusal as refusal:
            raise BadParameter(refusal.message) from None

    return parsed


def pairs(given: Iterable[str] | None, option: str) -> dict[str, str]:
    """`option` is its name and form, such as `--limit NAME=VALUE`."""
    found = {}
    for text in given or ():
        name, equals, value = text.partition("=")
        if not (equals and name.strip()):
            raise Misuse(f"{quoted(text)} is not in the form {option}.")
        found[name.strip()] = value.strip()
    return found
