"""The list that a person gives, turned into a job's targets or refused whole."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from bulkjobs.domain.operations.base import Operation
from bulkjobs.domain.refusals import Code, Refusal, invalid
from bulkjobs.domain.serials import Entry, defect, normalise
from bulkjobs.domain.text import checked_text, counted, listing, printable, quoted

Serials = Iterable[str | Entry] | Mapping[str, str]


class Listed(NamedTuple):
    entries: dict[str, Entry]  # by normalised serial, in the order given
    duplicates: list[str]


class Problem(NamedTuple):
    """Why one serial cannot be a target."""

    serial: str
    line: int | None
    reason: str
    suggestions: Sequence[str] = ()


def entries_of(serials: Serials) -> list[Entry]:
    if isinstance(serials, str | bytes):
        raise invalid("Give the serials as a list, not as one text.")
    if isinstance(serials, Mapping):
        entries = [Entry(serial, value) for serial, value in serials.items()]
    else:
        entries = [each if isinstance(each, Entry) else Entry(each) for each in serials]
    if not all(isinstance(entry.serial, str) for entry in entries):
        raise invalid("Give each serial as text, so that it keeps its zeros.")
    return entries


def collapse(entries: Iterable[Entry], operation: Operation) -> Listed:
    """Normalise the serials, pass over blanks and repeats, and check each one's own value."""
    kept: dict[str, Entry] = {}
    duplicates: dict[str, None] = {}
    what = operation.per_device
    for entry in entries:
        serial = normalise(entry.serial)
        if what or entry.value is not None:
            entry = _with_checked_value(entry, serial, what)
        if not serial:
            continue
        if (first := kept.get(serial)) is None:
            kept[serial] = entry
        else:
            if first.value != entry.value:
                raise invalid(
                    f"{quoted(serial)} is given two values for its {what}: "
                    f"{quoted(first.value or '')}{_on_line(first)} and "
                    f"{quoted(entry.value or '')}{_on_line(entry)}. Keep one."
                )
            duplicates[serial] = None
    if not kept:
        raise invalid("No serials were given. Give at least one.")
    return Listed(kept, list(duplicates))


def _with_checked_value(entry: Entry, serial: str, what: str | None) -> Entry:
    if what is None:
        raise invalid(f"{quoted(serial)} brings a value, but this input takes none per serial.")
    if not serial and entry.value:
        raise invalid(f"The {what} {quoted(entry.value)}{_on_line(entry)} has no serial. Add one.")
    if not serial:
        return entry
    about = f"{what} of {quoted(serial)}{_on_line(entry)}"
    return entry._replace(value=checked_text("" if entry.value is None else entry.value, about))


def _on_line(entry: Entry | Problem) -> str:
    return f" (line {entry.line})" if entry.line else ""


def check_size(size: int, most: int) -> None:
    if size > most:
        raise Refusal(
            Code.TOO_MANY_SERIALS,
            f"{size:,} serials were given, and a job holds {most:,}. "
            "Split the list, or ask your operator to raise the limit.",
            limit=most,
        )


def check_count(size: int, expected: int | None, *, required: bool) -> None:
    if expected is None and required:
        advice = (
            f"If you mean to erase {counted(size, 'device')}, state that number (--expect {size})."
        )
        raise Refusal(Code.COUNT_MISMATCH, f"An erase needs its number of devices. {advice}")
    if expected is not None and expected != size:
        raise Refusal(
            Code.COUNT_MISMATCH,
            f"You expected {counted(expected, 'device')}, but the list has {size:,}. "
            "Check the list.",
        )


def missing(serial: str, line: int | None = None, suggestions: Sequence[str] = ()) -> Problem:
    """A serial that does not exist and one on another campus look exactly alike."""
    return Problem(serial, line, defect(serial) or "not found in your campuses", suggestions)


def unresolved(problems: Sequence[Problem]) -> Refusal:
    serials = [printable(problem.serial[:200]) for problem in problems]
    return Refusal(
        Code.UNRESOLVED_SERIALS,
        f"{counted(len(problems), 'serial')} cannot be used: {listing(serials)}. "
        "Nothing was changed. Correct or remove them, and try again.",
        serials=serials,
        suggestions={
            serial: list(problem.suggestions)
            for serial, problem in zip(serials, problems, strict=True)
            if problem.suggestions
        },
        problems=[
            {**problem._asdict(), "serial": serial, "suggestions": list(problem.suggestions)}
            for serial, problem in zip(serials, problems, strict=True)
        ],
    )
