"""Text that people type, made fit to store and to quote in a message."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from itertools import islice

from bulkjobs.domain.refusals import invalid

MAX_TEXT = 200

# Controls, line separators, direction overrides, and the surrogates that UTF-8 cannot hold.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# Marks that draw nothing and join nothing: soft hyphen, zero-width space, direction marks, BOM.
_UNSEEN = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
# Letters whose case does not convert back and forth, beside what a search takes them for.
ODD_LETTERS = {"İ": "i", "ς": "σ", "ẞ": "ß"}  # noqa: RUF001
_EVENED = str.maketrans(ODD_LETTERS)


def tidy(text: str, *, keep_lines: bool = False) -> str:
    """One spelling for all the texts that look the same."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _UNSEEN.sub("", text))
    if keep_lines:
        return "\n".join(" ".join(line.split()) for line in text.splitlines()).strip()
    return " ".join(text.split())


def folded(text: str) -> str:
    """For comparing in any letter case. Letter by letter, as a database can do it too."""
    if text.isascii():
        return text.lower()
    return text.translate(_EVENED).lower().translate(_EVENED)


def has_control(text: str) -> bool:
    return _CONTROL.search(text) is not None


def printable(text: str) -> str:
    """The text with each control character spelled out, so it cannot drive a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def quoted(text: str) -> str:
    return f"'{printable(text[:60])}{'…' if len(text) > 60 else ''}'"


def listing(names: Collection[str], most: int = 10) -> str:
    rest = len(names) - most
    shown = ", ".join(printable(name[:80]) for name in islice(names, most))
    return shown + (f" and {rest:,} more" if rest > 0 else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def checked_text(text: object, what: str, longest: int = MAX_TEXT) -> str:
    """The text, trimmed; refused if it is empty, too long or not one plain line."""
    if not isinstance(text, str):
        raise invalid(f"The {what} must be text.")
    text = unicodedata.normalize("NFC", text.strip())
    if not text.strip("\u200b\u200c\u200d\u2060\ufeff"):
        raise invalid(f"The {what} is empty. Give 1 to {longest} characters.")
    if len(text) > longest:
        raise invalid(f"The {what} has {len(text):,} characters. Shorten it to {longest}.")
    if has_control(text):
        raise invalid(f"The {what} {quoted(text)} holds a control character. Remove it.")
    return text


def one_of(choices: Iterable[str], given: str, what: str) -> str:
    if given not in list(choices):
        raise invalid(f"There is no {what} {quoted(given)}. Use one of: {', '.join(choices)}.")
    return given
