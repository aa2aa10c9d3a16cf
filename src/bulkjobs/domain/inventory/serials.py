"""Serials: the one spelling that is stored, and the values that only look like one."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bulkjobs.domain.inventory.damaged_cells import damage
from bulkjobs.domain.text import has_control

MAX_SERIAL = 100
_LONGEST_TYPED = 4 * MAX_SERIAL  # with every invisible mark that a paste can bring

# What firmware and people write for want of a serial, without its spaces and punctuation.
_FILLER = re.compile(
    r"NA|NIL|NO|NONE|NULL|UNKNOWN|UNK|INVALID|DEFAULT(STRING)?|EMPTY|BLANK|TB[ACD]|MISSING|LOST"
    r"|PENDING|UNREADABLE|ILLEGIBLE|UNAVAILABLE|UNDEFINED|VARIOUS|NOSN|SN|OEM|EVAL|TRUE|FALSE"
    r"|NAN|BROKEN|DAMAGED|STOLEN|SPARE|RETIRED|UNASSIGNED|LOADING"
    r"|NOT(APPLICABLE|AVAILABLE|SPECIFIED|FOUND|SET)|TOBEFILLED.*|[A-Z]*SERIAL[A-Z]*|TYPE\d.*SERIAL.*"
    r"|KEINE?|UNBEKANNT|AUCUN|INCONNU|DESCONOCIDO|NINGUNO|SCONOSCIUTO|NESSUNO|ONBEKEND|GEEN"
    r"|0+|X{2,}|(?P<repeated>.)(?P=repeated){3,}"
    r"|(SYS|MB)?0?1234567(8|89|890|89ABCDEF)?|9876543210?|ABCDEFG(H|HI|HIJ)?"
)
_PLACEHOLDER = "placeholder serial"
_PUNCTUATION = re.compile(r"[\W_]+")
# A remark has no digit, and either a short word among others or a letter outside ASCII.
_REMARK = re.compile(r"(?!.*\d)(?:(?:.* )?\S{1,7} .*|.* \S{1,7}|.*[^\x00-\x7f].*)")
_ROW_NUMBER = re.compile(r"([0-9]{1,3}|[1-9][0-9]{3,5})(?:\.0?)?")
# Variation selectors and fillers, which draw nothing and yet are not format characters.
_BLANK_MARKS = re.compile("[\u034f\u115f\u1160\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")


class Entry(NamedTuple):
    """One serial as it was given, with its own value and its line in the source, if any."""

    serial: str
    value: str | Mapping[str, str | None] | None = None  # several go by field
    line: int | None = None
    fault: str | None = None  # why its row could not be read, which refuses the list

    @property
    def text(self) -> str | None:
        """Its value, if that is a single one."""
        return self.value if isinstance(self.value, str) else None


def normalise(serial: str) -> str:
    if len(serial) > _LONGEST_TYPED and len(serial.strip()) > _LONGEST_TYPED:
        return serial.strip()  # no serial, and costly to normalise
    if not serial.isascii():
        visible = "".join(char for char in serial if not _is_invisible(char))
        # Twice, since upper case can undo the first, and a stored serial must normalise to itself.
        serial = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", visible).upper())
    return serial.strip().upper()


def _is_invisible(char: str) -> bool:
    return unicodedata.category(char) == "Cf" or _BLANK_MARKS.match(char) is not None


def is_storable(serial: str) -> bool:
    """Whether a record could have it. A filler that was once imported can be found and deleted."""
    return 0 < len(serial) <= MAX_SERIAL and not has_control(serial)


def defect(serial: str) -> str | None:
    """Why this normalised text cannot be any device's serial, if it cannot."""
    if not serial:
        return "blank serial"
    if len(serial) > MAX_SERIAL:
        return f"the serial is longer than {MAX_SERIAL} characters"
    if serial.isalnum() and serial.isascii():
        return _PLACEHOLDER if _FILLER.fullmatch(serial) else None
    if has_control(serial):
        return "the serial holds a line break or another control character"
    if cause := damage(serial, "serial"):
        return cause
    bare = _PUNCTUATION.sub("", serial)
    is_filler = not bare or serial == "-1" or _FILLER.fullmatch(bare) or _REMARK.fullmatch(serial)
    return _PLACEHOLDER if is_filler else None


def are_row_numbers(cells: Sequence[str]) -> bool:
    """Whether a column counts its rows, as one headed S/N or Serial No often does."""
    short = (cell for cell in cells if len(cell) <= 7)
    counts = [int(found[1]) for found in map(_ROW_NUMBER.fullmatch, short) if found]
    if len(counts) <= (len(cells) - cells.count("")) / 2:
        return False
    numbers = set(counts)
    # Rows get sorted and deleted, and a second page carries on from the first.
    is_a_run = len(numbers) >= 3 and max(numbers) - min(numbers) < 2 * len(numbers)
    return max(numbers) <= 2 * len(numbers) or (is_a_run and min(numbers) < 1_000)
