"""A sheet as each kind of workbook gives it, and a cell as its owner sees it."""

import re
from collections.abc import Iterable, Sequence
from datetime import date, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache
from typing import NamedTuple

Rows = dict[int, list[str]]  # by line


class Merge(NamedTuple):
    lines: range  # from 1, as the sheet numbers its rows
    columns: range  # from 0


class Contents(NamedTuple):
    name: str
    is_visible: bool
    rows: Iterable[tuple[int, list[str]]]
    hidden_lines: Iterable[int]
    hidden_columns: Iterable[int]
    merges: Sequence[Merge]


class Locked(Exception):
    """The workbook has a password."""


# Quoted text, an escaped character, a bracket, padding, or one character.
_TOKEN = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]|[_*].|(?i:general)|.')
_CONDITION = re.compile(r"\[[<>=]")
_PLACES = {"0": "0", "#": "", "?": ""}  # what each shows where the number has no digit
_NOT_DIGIT_BY_DIGIT = {"E", "e", "/", "@"}  # exponents, fractions, and the format for text
# What is left of a long number that went through a CSV file as 3.12345E+13.
_ROUNDED = re.compile("[1-9][0-9]{5}0{6,}")
_ROUNDING = Context(prec=400, rounding=ROUND_HALF_UP)


def shown(value: object, number_format: str = "General") -> str:
    """A date comes in full whatever its format, since 3/9/26 would not say which is the month."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case int() | float():
            return _number(value, number_format)
        case date() | time():
            return str(value)
        case timedelta():
            minutes, seconds = divmod(round(value.total_seconds()), 60)
            return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def _number(value: float, number_format: str) -> str:
    # A spreadsheet keeps 15 digits. Longer numbers come out as 1.2E+17, and are seen as damage.
    plain = f"{value:.15G}"
    if _ROUNDED.fullmatch(plain) and (number_format == "General" or "E+" in number_format):
        return f"{value:G}"
    if number_format == "General" or not abs(value) < 1e15:
        return plain
    sections = _sections(number_format)
    which = 1 if value < 0 else 2 if value == 0 else 0
    tokens = sections[which if which < len(sections) else 0]
    if _CONDITION.search(number_format) or not _NOT_DIGIT_BY_DIGIT.isdisjoint(tokens):
        return plain
    sign = "-" if value < 0 and len(sections) == 1 else ""
    return sign + _laid_out(abs(Decimal(plain)), tokens).strip()


@lru_cache(256)
def _sections(number_format: str) -> list[list[str]]:
    """The format's tokens for positive numbers, then perhaps for negative ones and for zero."""
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format[:255]):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _laid_out(number: Decimal, tokens: list[str]) -> str:
    point = tokens.index(".") if "." in tokens else len(tokens)
    before, after = tokens[:point], tokens[point + 1 :]
    decimals = sum(token in _PLACES for token in after)
    scaled = number.scaleb(2 * tokens.count("%"))
    rounded = scaled.quantize(Decimal(1).scaleb(-decimals), context=_ROUNDING)
    whole, _, fraction = f"{rounded:f}".partition(".")
    digits = whole.lstrip("0")
    if "," in before and digits:
        digits = f"{int(digits):,}"
    plain = f"{number:f}"
    text = "".join(reversed(_filled(before[::-1], digits[::-1], plain, spill=True)))
    if point == len(tokens):
        return text
    return text + "." + "".join(_filled(after, fraction.rstrip("0"), plain))


def _filled(tokens: list[str], digits: str, plain: str, *, spill: bool = False) -> list[str]:
    """Outward from the point. With `spill`, the last place takes all the digits that are left."""
    places = sum(token in _PLACES for token in tokens)
    pieces, used = [], 0
    for token in tokens:
        if token in _PLACES:
            used += 1
            taken = (
                digits[used - 1 :][::-1] if spill and used == places else digits[used - 1 : used]
            )
            pieces.append(taken or _PLACES[token])
        else:
            pieces.append(plain if token.lower() == "general" else _literal(token))
    return pieces


def _literal(token: str) -> str:
    match token[0]:
        case '"':
            return token.strip('"')
        case "\\":
            return token[1:]
        case "[":  # a colour shows nothing; [$€-407] shows its currency
            return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
        case "_" | "*" | ",":
            return ""
    return token
