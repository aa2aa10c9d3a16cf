"""A job's running count of its targets, so that settling it never reads them all."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from bulkjobs.domain.jobs.targets import PENDING, SUCCEEDED, Moves, TargetState, TargetStatus


class IllegalMove(Exception):
    """A fault in the program: it stops the transaction before a wrong state is stored."""


class Tally(NamedTuple):
    pending: int = 0
    running: int = 0
    succeeded: int = 0
    failed: int = 0
    cancelled: int = 0
    uncertain: int = 0
    # These overlap the statuses above.
    untried: int = 0
    unstarted: int = 0  # pending with no attempt spent, which is what a deadline cancels
    asking: int = 0
    scheduled: int = 0  # with a due time
    parked: int = 0
    # Outside all of the above, since these targets were deleted with their devices.
    succeeded_and_deleted: int = 0

    @classmethod
    def of_new(cls, size: int) -> "Tally":
        return cls(pending=size, untried=size, unstarted=size)

    @property
    def total(self) -> int:
        return sum(getattr(self, status) for status in TargetStatus)

    @property
    def unfinished(self) -> int:
        return self.pending + self.running

    @property
    def ours_to_do(self) -> int:
        """The targets that wait for the worker rather than for a device."""
        return self.pending - self.asking - self.parked

    def after(
        self, changes: Iterable[tuple[TargetState, TargetState | None]], moves: Moves
    ) -> "Tally":
        """The tally once targets have gone from one state to another, or (None) been removed.

        Changes that have been counted already can come as a `Counter`.
        """
        counts = list(self)
        for (before, after), many in Counter(changes).items():
            if after and after.status not in moves[before.status]:
                raise IllegalMove(f"{before.status} to {after.status}")
            _count(counts, before, -many)
            if after:
                _count(counts, after, many)
            elif before.status is SUCCEEDED:
                counts[_COLUMN["succeeded_and_deleted"]] += many
        return Tally(*counts)


_COLUMN = {name: column for column, name in enumerate(Tally._fields)}


def _count(counts: list[int], state: TargetState, many: int) -> None:
    counts[_COLUMN[state.status]] += many
    if state.due_at:
        counts[_COLUMN["scheduled"]] += many
    if state.status is PENDING:
        counts[_COLUMN["untried"]] += many * (state.due_at is None)
        counts[_COLUMN["unstarted"]] += many * (state.attempts == 0)
        counts[_COLUMN["asking"]] += many * state.asking
        counts[_COLUMN["parked"]] += many * state.is_parked
