"""Whose an audit entry is. It keeps its campus's name of the time, which may be another's now."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from bulkjobs.domain.access.grants import Campuses
from bulkjobs.domain.audit import Gap


@dataclass(frozen=True, slots=True)
class Handover:
    """A campus gave up its name, by being renamed, merged or removed."""

    id: str
    name: str
    at: datetime
    heir: str | None  # the campus, as it is called now, that has the entries until then


def heir_of(name: str, time: datetime, handovers: Iterable[Handover]) -> str | None:
    """The campus that had this name then, as it is called now."""
    later = [each for each in handovers if each.name == name and each.at >= time]
    return min(later, key=attrgetter("at")).heir if later else name


class AuditedNames(NamedTuple):
    """Every name that some campuses have had, and when each was not theirs."""

    names: Campuses = None
    gaps: tuple[Gap, ...] = ()

    @classmethod
    def of(cls, campuses: frozenset[str], handovers: Iterable[Handover]) -> "AuditedNames":
        names, gaps, given_up = set(campuses), [], dict[str, datetime]()
        for each in sorted(handovers, key=attrgetter("at")):
            if each.heir in campuses:
                names.add(each.name)
            else:
                gaps.append(Gap(each.name, given_up.get(each.name), each.at))
            given_up[each.name] = each.at
        gaps += (Gap(name, at, None) for name, at in given_up.items() if name not in campuses)
        return cls(frozenset(names), tuple(gap for gap in gaps if gap.campus in names))

    def at(self, time: datetime) -> Campuses:
        return self.names and self.names - {gap.campus for gap in self.gaps if gap.covers(time)}

    def has(self, campus: str | None, time: datetime) -> bool:
        return (names := self.at(time)) is None or campus in names
