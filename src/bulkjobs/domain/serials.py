"""Serials: the one spelling that is stored, and the values that only look like one."""

import re
import unicodedata
from typing import NamedTuple

from bulkjobs.domain.text import has_control

MAX_SERIAL = 100

# Firmware defaults that many devices share, as normalised.
_PLACEHOLDERS = frozenset(
    {
        "-", "-1", "0", "N/A", "NA", "NONE", "NULL", "UNKNOWN", "INVALID", "DEFAULT",
        "DEFAULT STRING", "NOT APPLICABLE", "NOT AVAILABLE", "NOT SPECIFIED",
        "TO BE FILLED BY O.E.M.", "TO BE FILLED BY O.E.M", "TO BE FILLED BY OEM",
        "SYSTEM SERIAL NUMBER", "SYSTEMSERIALNUMBER", "CHASSIS SERIAL NUMBER", "#N/A",
        "BASE BOARD SERIAL NUMBER", "TYPE1 - SERIALNUMBER", "TBD", "#REF!", "#VALUE!", "#NAME?",
    }
)  # fmt: skip
# Variation selectors and fillers, which draw nothing and yet are not format characters.
_BLANK_MARKS = re.compile("[\u034f\u115f\u1160\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")
_SCIENTIFIC = re.compile(r"\d([.,]\d+)?E\+\d+")


class Entry(NamedTuple):
    """One serial as it was given, with its own value and its line in the source, if any."""

    serial: str
    value: str | None = None
    line: int | None = None


def normalise(serial: str) -> str:
    if not serial.isascii():
        visible = "".join(char for char in serial if not _is_invisible(char))
        # Twice, since upper case can undo the first, and a stored serial must normalise to itself.
        serial = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", visible).upper())
    return serial.strip().upper()


def _is_invisible(char: str) -> bool:
    return unicodedata.category(char) == "Cf" or _BLANK_MARKS.match(char) is not None


def defect(serial: str) -> str | None:
    """Why this normalised text cannot be any device's serial, if it cannot."""
    if not serial:
        return "blank serial"
    if serial in _PLACEHOLDERS:
        return "placeholder serial"
    if len(serial) > MAX_SERIAL:
        return f"the serial is longer than {MAX_SERIAL} characters"
    if serial.isalnum():
        return None
    if _SCIENTIFIC.fullmatch(serial):
        return "a spreadsheet turned the serial into scientific notation"
    if has_control(serial):
        return "the serial holds a control character"
    if not any(map(str.isalnum, serial)):
        return "placeholder serial"
    return None
