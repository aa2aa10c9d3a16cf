"""When a device was last seen, in the vendors' spellings. A date in doubt is not known."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache

from bulkjobs.domain.text import counted, quoted

_EARLIEST = datetime(2001, 1, 2, tzinfo=UTC)  # "never" is 0001, 1970, Fleet's 2000 or Apple's 2001
_ZONE_SLACK = timedelta(days=1)  # a local time with no zone can lie ahead of UTC

_EPOCH = re.compile(r"([0-9]{10})(?:[0-9]{3}|\.[0-9]+)?")
_SPREADSHEET_DAYS = re.compile(r"[0-9]{5}([.,][0-9]+)?")  # a date cell that lost its format
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_SLASHED = re.compile(r"(\d\d?)[/-](\d\d?)[/-](?:\d{4}|\d\d)\b")
_DOTTED = re.compile(r"\d\d?\.")  # always the day first
_DAY_AND_CLOCK = re.compile(r"(.*?)(?:(?:T|,? (?:AT )?)(\d\d?:.*))?")
_WHOLE_DAY = re.compile(r"\w+\W+\w+\W+\w+")  # the library would fill in a missing part from today
# The library takes GMT+2 for west, as POSIX does, and cannot read Go's "+0200 CEST".
_NAME_BY_OFFSET = re.compile(r"(?:UTC|GMT)(?=[+-])|(?<=[+-]\d{4}) [A-Z]+")


def read_dates(cells: Sequence[str]) -> list[datetime | None]:
    """Each cell as a time in UTC, which is also the zone of a cell that names none."""
    try:
        times = _all_iso(cells)
    except ValueError:
        distinct = set(cells)
        day_first = _is_day_first(distinct)
        known = {cell: _parse(cell, day_first) for cell in distinct}
        times = [known[cell] for cell in cells]
    latest = datetime.now(UTC) + _ZONE_SLACK
    return [time.astimezone(UTC) if time and _EARLIEST < time < latest else None for time in times]


def doubt_about(cells: Sequence[str], times: Sequence[datetime | None]) -> str | None:
    """What to tell the user of the dates that `read_dates` could not read. "Never" is no doubt."""
    unknown = Counter(cell for cell, time in zip(cells, times, strict=True) if cell and not time)
    day_first = _is_day_first(set(cells)) if unknown else None
    unread = [c for c in unknown if any(map(str.isdigit, c)) and not _parse(c, day_first)]
    if not unread:
        return None
    count, example = sum(map(unknown.__getitem__, unread)), unread[0]
    is_ambiguous = day_first is None and _parse(example, day_first=True)
    problem = "does not say which number is the month" if is_ambiguous else "cannot be read"
    return (
        f"{counted(count, 'last-seen date')} {'was' if count == 1 else 'were'} left out: "
        f"{quoted(example)} {problem}. Write dates like 2026-03-09 14:05."
    )


def _all_iso(cells: Sequence[str]) -> list[datetime | None]:
    """The usual column, read several times faster than cell by cell."""
    if any(map(str.isdecimal, cells)):
        raise ValueError("a count of milliseconds can pass for a date without its hyphens")
    parse = datetime.fromisoformat
    zone = "" if parse(next(filter(None, cells), "")).tzinfo else "Z"
    times = [parse(cell + zone) if cell else None for cell in cells]
    if not all(time.tzinfo for time in times if time):
        raise ValueError("some cells name a zone and some do not")
    return times


def _is_day_first(cells: Iterable[str]) -> bool | None:
    """3/9/26 does not say which number is the month, but a 30/9/26 in the same column does."""
    pairs = [(int(date[1]), int(date[2])) for date in map(_SLASHED.match, cells) if date]
    orders = {first > 12 for first, second in pairs if (first > 12) != (second > 12)}
    return orders.pop() if len(orders) == 1 else None


def _parse(cell: str, day_first: bool | None) -> datetime | None:
    if epoch := _EPOCH.fullmatch(cell):
        return datetime.fromtimestamp(int(epoch[1]), UTC)
    if _SPREADSHEET_DAYS.fullmatch(cell):
        seconds = round(float(cell.replace(",", ".")) * 86_400)
        return _SPREADSHEET_EPOCH + timedelta(seconds=seconds)
    try:
        time = datetime.fromisoformat(cell)
    except ValueError:
        try:
            time = _spelled_out(cell, day_first)
        except (ValueError, OverflowError):
            return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _spelled_out(cell: str, day_first: bool | None) -> datetime:
    parts = _DAY_AND_CLOCK.fullmatch(" ".join(cell[:80].upper().split()))
    if not (parts and _WHOLE_DAY.search(day := parts[1])):
        raise ValueError("no whole date")
    if not (slashed := _SLASHED.match(day)):
        day_first = _DOTTED.match(day) is not None
    elif day_first is None and int(slashed[1]) != int(slashed[2]):
        raise ValueError("either number may be the month")
    clock = _read(_NAME_BY_OFFSET.sub("", parts[2] or "0:00"))
    return datetime.combine(_read(day, bool(day_first)), clock.timetz())


@lru_cache(4096)
def _read(text: str, day_first: bool = False) -> datetime:
    """The library is slow, so days and clock times, which recur, are read apart and remembered."""
    from dateutil.parser import parse

    return parse(text, dayfirst=day_first, default=datetime.min, tzinfos=_zone)  # noqa: DTZ901


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    if offset is None and name:
        raise ValueError("an abbreviation such as CST stands for several zones")
    return None if offset is None else timezone(timedelta(seconds=offset))
