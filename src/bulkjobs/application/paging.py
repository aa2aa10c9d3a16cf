"""Lists that continue from a cursor."""

import base64
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from bulkjobs.domain.jobs.device_list import Problem
from bulkjobs.domain.refusals import Refusal, invalid
from bulkjobs.domain.text import has_control

Row = TypeVar("Row")

MAX_PAGE = 1_000
_WHOLE = 2**62


@dataclass(frozen=True)
class Page(Generic[Row]):
    items: Sequence[Row]
    next_cursor: str | None = None

    def __iter__(self) -> Iterator[Row]:
        return iter(self.items)


@dataclass(frozen=True)
class Selected(Page[Row]):
    """What an action did to each device of a list, or would do."""

    dropped: Sequence[Problem] = ()
    dry_run: bool = False


def rows_to_read(limit: int | None) -> int:
    """One more than the page holds, to learn whether another follows. No limit means all."""
    if limit is not None and not 1 <= limit <= MAX_PAGE:
        raise invalid(f"A page holds from 1 to {MAX_PAGE:,} items.")
    return _WHOLE if limit is None else limit + 1


def cut(rows: Sequence[Row], limit: int | None, key: Callable[[Row], object]) -> Page[Row]:
    if limit is None or len(rows) <= limit:
        return Page(rows)
    return Page(rows[:limit], cursor_at(key(rows[limit - 1])))


def cursor_at(place: object) -> str:
    return base64.urlsafe_b64encode(str(place).encode()).decode().rstrip("=")


def text_in(cursor: str) -> str:
    try:
        text = base64.urlsafe_b64decode(cursor + "==").decode()
    except ValueError:
        raise bad_cursor() from None
    if has_control(text):
        raise bad_cursor()
    return text


def number_in(cursor: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", text := text_in(cursor)):
        raise bad_cursor()
    return int(text)


def bad_cursor() -> Refusal:
    return invalid("That cursor is not from this list. Start again without one.")


def every(page_at: Callable[..., Page[Row]]) -> Iterator[Row]:
    """All the items of a list, a page at a time: `every(partial(me.targets, job.id))`."""
    # The first page is read now, so that a refusal comes before anything is written.
    return _from(page_at(limit=MAX_PAGE), page_at)


def _from(page: Page[Row], page_at: Callable[..., Page[Row]]) -> Iterator[Row]:
    yield from page
    while page.next_cursor:
        page = page_at(limit=MAX_PAGE, cursor=page.next_cursor)
        yield from page
