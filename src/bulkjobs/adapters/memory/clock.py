from datetime import UTC, datetime, timedelta


class SettableClock:
    """Stands still until it is told to move, but for a microsecond per reading.

    That step keeps one job's intent later than the last one's, as real time would.
    """

    def __init__(self, start: datetime | None = None) -> None:
        self._now = start or datetime.now(UTC)

    def now(self) -> datetime:
        self._now += timedelta(microseconds=1)
        return self._now

    def advance(self, **duration: float) -> None:
        """By what `timedelta` takes, such as `advance(days=7)`."""
        self._now += timedelta(**duration)
