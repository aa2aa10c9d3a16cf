"""Campuses, and finding the one that a person or a source means."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from bulkjobs.domain.inventory.fields import checked_campus
from bulkjobs.domain.refusals import Code, Hint, Refusal
from bulkjobs.domain.text import folded, listing, quoted

DEFAULT_CAMPUS = "Main"


@dataclass(frozen=True, slots=True)
class Campus:
    name: str
    former_names: frozenset[str] = frozenset()  # which sources may still use


def campus_key(name: str) -> str:
    return folded(name).casefold()


def campus_named(name: str, known: Collection[str]) -> str:
    """The campus's own spelling of the name, given in any letter case."""
    wanted = campus_key(checked_campus(name))
    for campus in known:
        if campus_key(campus) == wanted:
            return campus
    advice = f"Use one of: {listing(sorted(known))}." if known else "Add it first."
    hint = None if known else Hint("add_campuses")
    raise Refusal(Code.NOT_FOUND, f"There is no campus {quoted(name)}. {advice}", hint)


def checked_map(campus_map: Mapping[str, str]) -> dict[str, str]:
    return {checked_campus(prefix): checked_campus(name) for prefix, name in campus_map.items()}


class CampusBook:
    """Finds a row's campus: through the map of prefixes, then by any name that it has had."""

    def __init__(self, campuses: Collection[Campus], prefixes: Mapping[str, str]) -> None:
        self._known = {campus_key(old): each.name for each in campuses for old in each.former_names}
        self._known |= {campus_key(each.name): each.name for each in campuses}
        self._existing = {each.name for each in campuses}
        self._prefixes = sorted(
            ((campus_key(prefix).rstrip("/"), name) for prefix, name in prefixes.items()),
            key=lambda pair: -len(pair[0]),
        )
        self._seen: dict[str, str] = {}

    def learn(self, written: Iterable[str | None]) -> None:
        """A new campus is spelt as it first comes in these."""
        for each in filter(None, dict.fromkeys(written)):
            self.find(each)

    def find(self, written: str) -> str:
        if (campus := self._seen.get(written)) is None:
            path = campus_key(written) + "/"
            mapped = (name for prefix, name in self._prefixes if path.startswith(prefix + "/"))
            name = next(mapped, written)
            campus = self._seen[written] = self._known.setdefault(campus_key(name), name)
        return campus

    def is_new(self, campus: str) -> bool:
        return campus not in self._existing
