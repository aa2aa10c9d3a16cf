"""From the list that a person gave to the devices that they may act on."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import islice
from typing import NamedTuple, TypedDict

from bulkjobs.domain.access.grants import Grant
from bulkjobs.domain.inventory.damaged_cells import damage
from bulkjobs.domain.inventory.devices import Device
from bulkjobs.domain.inventory.fields import FieldName
from bulkjobs.domain.inventory.serials import MAX_SERIAL, defect, is_storable, normalise
from bulkjobs.domain.inventory.suggestions import MOST_SUGGESTIONS, slips, usual_mistakes
from bulkjobs.domain.inventory.tags import tag_key
from bulkjobs.domain.jobs.device_list import (
    By,
    Listed,
    Matching,
    Problem,
    Serials,
    collapse,
    entries_of,
    missing,
    without_unresolved,
)
from bulkjobs.domain.refusals import Code, Refusal, invalid
from bulkjobs.domain.text import MAX_TEXT, has_control, listing, quoted
from bulkjobs.ports.storage import UnitOfWork

# Guessing costs look-ups, and a list with more mistakes than this is simply the wrong list.
_GUESS_MISTAKES_FOR = 1_000
_GUESS_SLIPS_FOR = 25
_LONGEST_SLIPPED = 40
_LONGER_THAN_A_ROOM_NUMBER = 5


class ListOptions(TypedDict, total=False):
    by: str  # `serial`, `asset_tag` or `either`
    drop_unresolved: bool  # go on without the entries that name no usable device


class Selection(NamedTuple):
    devices: dict[str, Device]  # in the order given
    dropped: list[Problem]


def select(uow: UnitOfWork, grant: Grant, serials: Serials, options: ListOptions) -> Selection:
    """For an action with no job. Even a filler that was once imported as a serial can be named."""
    matching = Matching.of(**options)
    listed, _ = match(uow, grant, collapse(entries_of(serials)), matching.by, is_storable)
    dropped = without_unresolved(listed, matching)
    found = uow.devices.get(listed.entries)
    return Selection({serial: found[serial] for serial in listed.entries}, dropped)


def match(
    uow: UnitOfWork,
    grant: Grant,
    given: Listed,
    by: By,
    could_be: Callable[[str], bool] = lambda serial: not defect(serial),
) -> tuple[Listed, dict[str, str]]:
    """The list again, by the serials of the devices in the user's sight; and their campuses."""
    serials = filter(could_be, given.entries) if by is not By.ASSET_TAG else ()
    campuses = _visible(uow, grant, serials)
    bearers = _bearers(uow, grant, given.entries) if by is not By.SERIAL else {}
    listed, lost = Listed({}, list(given.duplicates), list(given.problems)), []
    for text, entry in given.entries.items():
        named = {text: campuses[text]} if text in campuses else {}
        named |= {device.serial: device.campus for device in bearers.get(text, ())}
        if len(named) == 1:
            listed.add(next(iter(named)), entry)
        elif named:
            what = (
                "one device's serial and another's tag" if text in named else "on several devices"
            )
            reason = f"this {'' if text in named else 'tag '}is {what}: {listing(named)}"
            listed.problems.append(Problem(text, entry.line, reason))
        else:
            lost.append(text)
    campuses |= {each.serial: each.campus for many in bearers.values() for each in many}
    guesses = _suggest(uow, grant, lost, by, given.entries.keys() | listed.entries) if lost else {}
    for text in lost:
        problem = missing(text, given.entries[text].line, guesses.get(text, ()))
        if by is By.ASSET_TAG:
            reason = damage(text, "tag") or "no device in your campuses has this tag"
            problem = problem._replace(reason=reason)
        listed.problems.append(problem)
    return listed, {serial: campuses[serial] for serial in listed.entries}


def check_not_a_serial(uow: UnitOfWork, grant: Grant, label: str, value: str) -> None:
    """Catches a value that was left out of a command, and a scan into the wrong box."""
    serial = normalise(value)
    is_serial = not defect(serial) and len(value) >= _LONGER_THAN_A_ROOM_NUMBER
    if is_serial and _visible(uow, grant, [serial]):
        raise invalid(
            f"The {label} {quoted(value)} is a device's serial. Give the value itself, "
            f"or if you mean that device, write {quoted('With ' + value)}."
        )


def _visible(uow: UnitOfWork, grant: Grant, serials: Iterable[str]) -> dict[str, str]:
    found = uow.devices.campuses_of(list(serials))
    return {serial: campus for serial, campus in found.items() if grant.sees(campus)}


def _bearers(uow: UnitOfWork, grant: Grant, tags: Iterable[str]) -> Mapping[str, list[Device]]:
    plain = [tag for tag in tags if len(tag) <= MAX_TEXT and not has_control(tag)]
    bearers = defaultdict(list)
    for device in uow.devices.tagged(plain, grant.campuses):
        bearers[tag_key(device.value(FieldName.ASSET_TAG))].append(device)
    return bearers


def _suggest(
    uow: UnitOfWork, grant: Grant, lost: list[str], by: By, listed: Collection[str]
) -> dict[str, list[str]]:
    """Each suggestion can stand in the list in place of what was written."""

    def guess(texts: Iterable[str], of: Callable[[str], Iterable[str]]) -> dict[str, list[str]]:
        guesses = {text: dict.fromkeys(of(text)) for text in texts}
        every = {each for many in guesses.values() for each in many}
        real = set(_visible(uow, grant, sound(every)) if by is not By.ASSET_TAG else ())
        real.update(_bearers(uow, grant, every) if by is not By.SERIAL else ())
        return {text: [each for each in many if each in real] for text, many in guesses.items()}

    lost = [text for text in lost[:_GUESS_MISTAKES_FOR] if len(text) <= MAX_SERIAL]
    found = guess(lost, usual_mistakes)
    if by is By.SERIAL:
        for tag, devices in _bearers(uow, grant, lost).items():
            found[tag] += [each.serial for each in devices if each.serial not in found[tag]]
    elif by is By.ASSET_TAG:
        for serial, device in uow.devices.get(_visible(uow, grant, sound(lost))).items():
            found[serial] += filter(None, [device.value(FieldName.ASSET_TAG)])
    puzzles = (each for each in sound(lost) if not found[each] and len(each) <= _LONGEST_SLIPPED)
    for text, near in guess(islice(puzzles, _GUESS_SLIPS_FOR), slips).items():
        # A neighbour that is on the list already is hardly the one that was meant.
        found[text] = [each for each in near if each not in listed]
    return {text: guesses[:MOST_SUGGESTIONS] for text, guesses in found.items()}


def sound(serials: Iterable[str]) -> list[str]:
    """The normalised serials that are worth looking for."""
    return [serial for serial in serials if is_storable(serial)]


def no_such_device(serial: str) -> Refusal:
    return Refusal(
        Code.NOT_FOUND, f"There is no device {quoted(serial)} in your campuses. Check the serial."
    )
