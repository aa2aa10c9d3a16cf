"""Times that people give. One without a zone is local."""

from datetime import UTC, datetime

from bulkjobs.domain.refusals import invalid

_YEARS = range(2000, 2200)


def checked_time(time: datetime | None) -> datetime | None:
    """In UTC."""
    if time and time.year not in _YEARS:
        raise invalid(f"The year {time.year} cannot be meant. Write a time as 2030-01-31 17:00.")
    return time and time.astimezone(UTC)


def bound(time: datetime | None) -> datetime | None:
    """The end of a range, where "the year 1" is a fair way to say "from the start"."""
    if time and time.year not in _YEARS:
        return datetime(min(max(time.year, _YEARS.start), _YEARS.stop), 1, 1, tzinfo=UTC)
    return checked_time(time)
