"""Snipe-IT stores a room or a status as an id, which we must find by its name."""

import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from functools import partial

from bulkjobs.adapters.connectors.kit.client import Client
from bulkjobs.adapters.connectors.kit.documents import Document, as_document
from bulkjobs.adapters.connectors.kit.pace import Connections
from bulkjobs.adapters.connectors.kit.replies import Reply, RequestFailed, no_turn
from bulkjobs.adapters.connectors.snipeit.api import (
    API,
    PAGE_SIZE,
    ListChanged,
    Pages,
    Rejected,
    is_error,
    page_in,
    unescaped,
)
from bulkjobs.domain.text import folded, tidy

LOCATIONS, STATUS_LABELS = f"{API}/locations", f"{API}/statuslabels"

_KEPT_FOR_EACH_PAGE = 60.0  # seconds, so that reading a list takes a hundredth of the quota

Ids = dict[int, str]  # with each one's name


class Names:
    """One list, read once for many writes. With `creating`, it adds the names that it lacks."""

    def __init__(
        self, client: Client, path: str, noun: str, creating: Connections | None = None
    ) -> None:
        self._client, self._path, self._noun, self._creating = client, path, noun, creating
        self._lock = threading.Lock()
        self._pages, self._read_at = Pages(path), 0.0
        self._ids: dict[str, Ids] = defaultdict(dict)  # by folded name

    def id_of(self, name: str, deadline: float) -> int:
        """Raises `Rejected` unless exactly one has this name."""
        if not self._lock.acquire(timeout=max(deadline - time.monotonic(), 0) / 2):
            raise RequestFailed(no_turn(), "is busy reading a list. Try again soon.")
        try:
            alike = self._find(name, deadline)
        except RequestFailed as fault:
            if isinstance(fault, ListChanged):
                self._forget()
            raise fault.before_the_send() from None
        finally:
            self._lock.release()
        if len(same := _named(name, alike)) == 1:
            return same[0]
        raise self._rejection(len(same), len(alike))

    def _find(self, name: str, deadline: float) -> Ids:
        """Those with this name, in any letter case."""
        get = partial(self._get, deadline=deadline)
        if time.monotonic() > self._read_at + self._pages.turned * _KEPT_FOR_EACH_PAGE:
            self._forget()
        if not self._pages.turned:
            self._read_at = time.monotonic()
        self._learn(self._pages.rest(get))
        key = folded(name)
        if len(_named(name, self._ids[key])) != 1:
            # Somebody may have mended it since. This request takes the place of the write.
            # It is made in turn with other workers, who would otherwise add the same name.
            latest = (time.monotonic() + deadline) / 2
            with self._creating.held(latest, deadline) if self._creating else nullcontext():
                rows, _ = page_in(get(self._path, {"name": name, "limit": PAGE_SIZE}))
                self._ids[key] = {}
                self._learn(rows or self._created(name, deadline))
        return dict(self._ids[key])

    def _created(self, name: str, deadline: float) -> list[Document]:
        if not self._creating:
            return []
        reply = self._client.request("POST", self._path, json={"name": name}, deadline=deadline)
        if is_error(reply):
            advice = f"Snipe-IT would not add this {self._noun}. A name needs two characters."
            raise Rejected("not_created", advice)
        if type((made := as_document(reply.body.get("payload"))).get("id")) is not int:
            raise reply.fault()
        return [made]

    def _rejection(self, same: int, alike: int) -> Rejected:
        noun = self._noun
        if same:
            advice = f"Snipe-IT has {same} {noun}s of this name. Rename all but one."
            return Rejected("several_matches", advice)
        if alike:
            advice = f"Snipe-IT has this {noun} in other capitals. Spell the two alike."
            return Rejected("other_spelling", advice)
        return Rejected("no_match", f"Snipe-IT has no {noun} of this name. Add it there.")

    def _get(self, path: str, query: Mapping[str, object], deadline: float) -> Reply:
        return self._client.request("GET", path, query=query, deadline=deadline)

    def _learn(self, rows: Iterable[Document]) -> None:
        for row in rows:
            name = tidy(unescaped(row.get("name")))
            self._ids[folded(name)][row["id"]] = name

    def _forget(self) -> None:
        self._pages = Pages(self._path)
        self._ids.clear()


def _named(name: str, ids: Ids) -> list[int]:
    return [number for number, its in ids.items() if its == name]
