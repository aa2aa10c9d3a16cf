"""Our own export of devices: what it holds beside their values, and reading that back."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from bulkjobs.application.inventory.views import DeviceView
from bulkjobs.domain.inventory import own_export
from bulkjobs.domain.inventory.damaged_cells import damage
from bulkjobs.domain.inventory.fields import FIELDS, FieldName
from bulkjobs.domain.inventory.rows import Exported, InventoryRow, cells_of
from bulkjobs.domain.inventory.serials import normalise
from bulkjobs.domain.text import counted, listing
from bulkjobs.entrypoints.files.dates import read_dates
from bulkjobs.entrypoints.files.headers import PROVENANCE
from bulkjobs.entrypoints.files.notes import Note

_CLEAR = "An import erases nothing. To empty a field, clear it in a job."
_SET = "A spreadsheet may have respelled a date or lost letters. If it is an edit, set it in a job."


def check_cell(device: DeviceView) -> str:
    return own_export.check_of(device.serial, dict(zip(FIELDS, cells_of(device), strict=True)))


def as_exported(
    rows: Sequence[InventoryRow], beside: Mapping[str, list[str]]
) -> list[InventoryRow]:
    """`beside` has the cells of the export's other columns, of which any may have been deleted."""
    blank = [""] * len(rows)
    owners = {name: beside.get(owner, blank) for name, (owner, _) in PROVENANCE.items()}
    synced = {name: beside.get(header, blank) for name, (_, header) in PROVENANCE.items()}
    retired, checks = read_dates(beside.get("retired_at", blank)), beside.get("check", blank)
    found = []
    for at, row in enumerate(rows):
        manual = frozenset(name for name, cells in owners.items() if cells[at] == "manual")
        words = {str(name): synced[name][at] for name in manual}
        check = checks[at] if own_export.is_check(checks[at]) else None
        row = own_export.as_written(row, check) if check else row
        found.append(row._replace(exported=Exported(manual, words, retired[at], check)))
    return found


def without_doubtful_edits(
    rows: list[InventoryRow], read: Collection[str], *, is_unicode: bool
) -> list[Note]:
    """Blank each changed cell that a spreadsheet may have spoilt, and say what is passed over."""
    emptied, spoilt = list[str](), list[str]()
    for at, row in enumerate(rows):
        if not (row.exported and (check := row.exported.check)):
            continue
        serial, words = normalise(row.serial), row.words
        blanks = (name for name in own_export.emptied(serial, words, check) if name in read)
        emptied += (f"the {FIELDS[name].label} of {serial}" for name in blanks)
        suspects = {k: v for k, v in words.items() if _may_be_spoilt(k, v, is_unicode=is_unicode)}
        if changed := suspects and own_export.news(serial, suspects, row.exported):
            spoilt += (f"the {FIELDS[name].label} of {serial}" for name in changed)
            unsaid: dict[str, Any] = dict.fromkeys(changed)
            rows[at] = row._replace(**unsaid)
    return [
        Note(f"It passed over {counted(len(cells), kind)}: {listing(cells, 5)}. {advice}")
        for cells, kind, advice in (
            (emptied, "emptied cell", _CLEAR),
            (spoilt, "doubtful cell", _SET),
        )
        if cells
    ]


def _may_be_spoilt(name: FieldName, word: str, *, is_unicode: bool) -> bool:
    """Damage in a field without lines is left out of any import, so it needs no check here."""
    has_lost_letters = "?" in word and not is_unicode
    return has_lost_letters or (FIELDS[name].has_lines and damage(word, name) is not None)
