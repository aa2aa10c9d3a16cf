"""A campus is an access boundary, so moves that look like an accident wait for a person."""

from collections.abc import Sequence

from bulkjobs.domain.inventory.campuses import CampusBook
from bulkjobs.domain.inventory.imports import Update

_FEW_MOVES, _SMALL_SHARE = 50, 0.05


def moves_to_hold(moves: Sequence[Update], listed: int, campuses: CampusBook) -> list[Update]:
    """One that was held stays so, whatever else the list now says."""
    if sum(not each.was_held for each in moves) > max(_FEW_MOVES, _SMALL_SHARE * listed):
        return list(moves)
    return [each for each in moves if each.was_held or campuses.is_new(each.after.campus)]
