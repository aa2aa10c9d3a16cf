"""Our own export is no source. Its check tells which cells a person has edited since."""

import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from bulkjobs.domain.inventory.campuses import CampusBook
from bulkjobs.domain.inventory.fields import FIELDS, Field, FieldName
from bulkjobs.domain.inventory.rows import Exported, InventoryRow
from bulkjobs.domain.inventory.serials import normalise

_VERSION, _DIGITS = "v1-", 6  # the letter keeps a spreadsheet from taking it for a number
_DIGEST = re.compile(f"[0-9a-f]{{{_DIGITS}}}")
_MOST_DIGITS = 24  # of a serial that lost its leading zeros
# A spreadsheet drops these zeros by itself, which is nobody's edit.
_NUMBER = re.compile(r"0*(\d+)(?:(\.\d*?[1-9])0*|\.0+)?")


def check_of(serial: str, values: Mapping[FieldName, str | None]) -> str:
    blank = _digest(serial, FieldName.NOTES, None)  # the same in every field
    digests = [_digest(serial, k, value) if (value := values.get(k)) else blank for k in FIELDS]
    return _VERSION + "".join(digests)


def is_check(text: str | None) -> bool:
    return bool(text and re.fullmatch(f"{_VERSION}({_DIGEST.pattern})+", text))


def news(serial: str, words: Mapping[FieldName, str], exported: Exported) -> dict[FieldName, str]:
    """What a row says of a known device: only the cells that a person has edited."""
    if not exported.check:  # from 0.1, where a manual value is at least nobody's word now
        return {name: word for name, word in words.items() if name not in exported.manual}
    was = _digests(exported.check)
    return {k: word for k, word in words.items() if was.get(k) != _digest(serial, k, word)}


def restored(
    words: Mapping[FieldName, str], exported: Exported, campuses: CampusBook
) -> dict[FieldName, Field]:
    """The fields of a device that we do not have, each with its owner."""
    fields = {name: Field(word, False, word) for name, word in words.items()}
    for name, spec in FIELDS.items():
        if spec.by_hand and name in exported.manual:
            synced = spec.tidy(exported.synced.get(name) or "")
            if spec.fault(synced) or spec.damage(synced):
                synced = ""
            elif synced and name is FieldName.CAMPUS:
                synced = campuses.find(synced)
            fields[name] = Field(words.get(name), True, synced or None)
    return fields


def emptied(serial: str, words: Mapping[FieldName, str], check: str) -> list[FieldName]:
    blanks = ((name, digest) for name, digest in _digests(check).items() if name not in words)
    found = [name for name, digest in blanks if digest != _digest(serial, name, None)]
    return found if found and _is_of(serial, words, check) else []


def as_written(row: InventoryRow, check: str) -> InventoryRow:
    """Without what a spreadsheet did to the row by itself, wherever the check can prove that."""
    serial, words = normalise(row.serial), row.words
    if serial.isdecimal() and not _is_of(serial, words, check):
        padded = map(serial.zfill, range(len(serial) + 1, _MOST_DIGITS + 1))
        serial = next((each for each in padded if _is_of(each, words, check)), serial)
        row = row._replace(serial=serial)
    digests = _digests(check)
    restored: dict[str, Any] = {
        name: text
        for name, word in words.items()
        for text in _earlier_spellings(word)
        if digests.get(name) == _digest(serial, name, text) != _digest(serial, name, word)
    }
    return row._replace(**restored) if restored else row


def _earlier_spellings(word: str) -> Iterator[str]:
    if word in ("TRUE", "FALSE"):
        yield from (word.lower(), word.title())
    elif not word.isascii():
        # Excel opens UTF-8 with no mark as Windows-1252.
        with suppress(UnicodeError):
            yield word.encode("cp1252").decode()


def _is_of(serial: str, words: Mapping[FieldName, str], check: str) -> bool:
    """False for a row that was copied to describe another device."""
    digests = _digests(check).items()
    return any(digest == _digest(serial, name, words.get(name)) for name, digest in digests)


def _digests(check: str) -> dict[FieldName, str]:
    return dict(zip(FIELDS, _DIGEST.findall(check, len(_VERSION)), strict=False))


def _digest(serial: str, name: FieldName, value: str | None) -> str:
    text = FIELDS[name].tidy(value) if value else ""
    if text[:1].isdigit() and (number := _NUMBER.fullmatch(text)):
        text = "".join(filter(None, number.groups()))
    return f"{zlib.crc32(f'{serial}/{text}'.encode(errors='replace')):08x}"[:_DIGITS]
