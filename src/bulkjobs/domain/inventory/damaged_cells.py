"""What a spreadsheet leaves in a cell once it has lost what a person typed there."""

import re

# Excel translates its errors. Most end in ! or ?, and the rest are its word for "not available".
_ERROR = (
    r"#[¡¿]?[^\W\d][\w/.' ]{1,23}[!?]|#{3,}|Err:\d{3}|#(?i:N/[ABD]|NV|N\.[AVD]\.|I/T|Н/Д|Δ/[ΥY]"  # noqa: RUF001
    r"|SAKNAS|PUUTTUU|YOK|HIÁNYZIK|NEDOSTUPNÝ|NENÍ_K_DISPOZICI|GETTING_DATA)"
)
_SCIENTIFIC = r"-?\d(?:[.,]\d+)?[Ee]\+\d+"
# As a spreadsheet abbreviates them. In capitals, DEC-01 is somebody's own label.
_MONTH = (
    "(?=.[a-zäéû])(?i:jan|janv|ene|gen|feb|fev|févr|mar|mars|mär|mrz|mrt|apr|avr|abr|may|mai|mei"
    "|mag|jun|juin|giu|jul|juil|lug|aug|août|ago|sep|sept|oct|okt|ott|out|nov|dec|déc|dez|dic)\\.?"
)
_CLOCK = r"\d\d?:\d\d:\d\d(?: [AP]M)?"
_YEAR = r"(?:19|20)\d\d"
_DAY = rf"{_YEAR}-[01]\d-[0-3]\d|[0-3]?\d[/.][0-3]?\d[/.]{_YEAR}|\d\d?/\d\d?/\d\d"
_DATE = (
    rf"\d\d?(?:-|\. ){_MONTH}(?:-\d\d|-{_YEAR})?|(?=.{{3,5}}-){_MONTH}-\d\d|{_CLOCK}"
    rf"|(?:{_DAY})(?:[ T]{_CLOCK})?"
)
looks_damaged = re.compile(
    f"(?P<error>{_ERROR})|(?P<number>{_SCIENTIFIC})|(?P<date>{_DATE})"
).fullmatch
_CAUSES = {
    "error": "a spreadsheet left an error in place of the {}",
    "number": "a spreadsheet turned the {} into scientific notation",
    "date": "a spreadsheet turned the {} into a date or a time",
}


def damage(text: str, what: str) -> str | None:
    """Why this trimmed text is not the `what` (a serial, a location) that somebody meant."""
    found = looks_damaged(text)
    return _CAUSES[found.lastgroup or ""].format(what.replace("_", " ")) if found else None
