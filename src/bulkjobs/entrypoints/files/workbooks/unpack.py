"""The child process that opens a workbook: `python -m ... KIND MEMORY_CAP [SHEET] < workbook`.

The libraries hold a whole workbook in memory, and a file of 5 kB with one vast merged cell can
ask for gigabytes. So they ask here, under a cap.
"""

import gc
import marshal
import sys
from bisect import bisect_left
from contextlib import suppress
from importlib import import_module
from typing import Any

from bulkjobs.entrypoints.files.workbooks.cells import Contents, Locked, Merge, Rows

LOCKED = 4
TOO_LARGE = 5
MAX_CELL = 2_000  # far more than any field takes, so a cell that is cut is still too long

_BATCH = 1_000


def unpack(kind: str, data: bytes, wanted: str | None) -> tuple[list[str], list[dict[str, Any]]]:
    """Every sheet's name, and the wanted sheet or each visible one, as `Sheet` takes it."""
    sheets: list[Contents] = list(import_module(f"{__package__}.{kind}").read(data))
    if wanted is None:
        chosen = [sheet for sheet in sheets if sheet.is_visible]
    else:
        chosen = [sheet for sheet in sheets if sheet.name.strip().lower() == wanted]
    return [sheet.name for sheet in sheets], list(map(_packed, chosen))


def _packed(sheet: Contents) -> dict[str, Any]:
    rows = {line: cells for line, given in sheet.rows if (cells := _trimmed(given))}
    banners = {
        merge.lines.start: (merge.columns.start, merge.columns.stop)
        for merge in sheet.merges
        if len(merge.columns) > 1 and _is_alone_in_row(merge, rows)
    }
    lines = list(rows)
    for merge in sheet.merges:
        if merge.lines.start not in banners:
            _fill_down(merge, rows, lines)
    pairs = list(rows.items())
    return {
        "name": sheet.name,
        "batches": [marshal.dumps(pairs[at : at + _BATCH]) for at in range(0, len(pairs), _BATCH)],
        "height": len(rows),
        "width": max(map(len, rows.values()), default=0),
        "hidden_lines": rows.keys() & sheet.hidden_lines,
        "hidden_columns": set(sheet.hidden_columns),
        "banners": banners,
    }


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1].strip():
        cells.pop()
    return [cell if len(cell) <= MAX_CELL else _cut(cell) for cell in cells]


def _cut(cell: str) -> str:
    return " ".join(cell.split())[:MAX_CELL]


def _is_alone_in_row(merge: Merge, rows: Rows) -> bool:
    cells = rows.get(merge.lines.start, [])
    return len(cells) == merge.columns.start + 1 and not any(cells[:-1])


def _fill_down(merge: Merge, rows: Rows, lines: list[int]) -> None:
    """Each row beside a merged cell has its value. A row with nothing of its own stays empty."""
    top, column = rows.get(merge.lines.start, []), merge.columns.start
    if column >= len(top):
        return
    for line in lines[bisect_left(lines, merge.lines.start) : bisect_left(lines, merge.lines.stop)]:
        cells = rows[line]
        cells += [""] * (column + 1 - len(cells))
        cells[column] = top[column]


def _cap_memory(size: int) -> None:
    # A system may have no such limit, or a lower one already.
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (size, size))


def main(kind: str, memory_cap: str, wanted: str | None = None) -> int:
    """A damaged workbook can raise anything, and ends the process with the status 1."""
    gc.disable()  # all that this process makes is needed until it ends
    _cap_memory(int(memory_cap))
    try:
        marshal.dump(unpack(kind, sys.stdin.buffer.read(), wanted), sys.stdout.buffer)
    except Locked:
        return LOCKED
    except MemoryError:
        return TOO_LARGE
    gc.freeze()  # or the interpreter would take it all apart on its way out
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
