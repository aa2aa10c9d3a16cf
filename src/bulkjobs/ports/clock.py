from datetime import datetime
from typing import Protocol


class Clock(Protocol):
    """Replaces the storage's own time. With PostgreSQL, that is the database's."""

    def now(self) -> datetime:
        """With a time zone."""
