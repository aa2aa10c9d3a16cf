"""What a submission can ask for, so that a wrong list stops early."""

from datetime import datetime
from itertools import accumulate
from typing import NamedTuple

from bulkjobs.domain.refusals import invalid
from bulkjobs.domain.times import checked_time

MAX_WAVES = 20


class Guardrails(NamedTuple):
    not_before: datetime | None = None
    deadline: datetime | None = None
    waves: tuple[int, ...] = ()  # sizes; the rest follows as a last wave
    stop_at: float | None = None  # a percentage
    again: bool = False  # repeat a state transition that ran in the last 24 hours

    def checked(self) -> "Guardrails":
        """In UTC, where a time without a zone is local."""
        if len(self.waves) > MAX_WAVES or not all(
            type(size) is int and 0 < size <= 1_000_000 for size in self.waves
        ):
            raise invalid(f"Give up to {MAX_WAVES} wave sizes of 1 or more, such as 5,50.")
        if self.stop_at is not None and not 0 <= self.stop_at < 100:
            raise invalid("The failure share to stop at must be from 0% to under 100%.")
        start, deadline = checked_time(self.not_before), checked_time(self.deadline)
        if start and deadline and deadline <= start:
            raise invalid("The deadline is not after the start time. Move one of them.")
        share = None if self.stop_at is None else float(self.stop_at)
        return Guardrails(start, deadline, tuple(self.waves), share, bool(self.again))

    def wave_end(self, after: int, size: int) -> int:
        """The last position of the wave that follows the given position."""
        return min(size, next((end for end in accumulate(self.waves) if end > after), size))
