"""Excel's workbooks since 2007, which Google Sheets and Numbers export too."""

import io
from collections.abc import Iterator
from functools import cache
from typing import Any

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from bulkjobs.entrypoints.files.workbooks.cells import Contents, Merge, Rows, shown

_SMALL_AREA = 100_000
_NO_RESULT = "#NOT CALCULATED!"  # which reads as a spreadsheet's error, and so is reported


def read(data: bytes) -> Iterator[Contents]:
    # Only the full mode knows of hidden rows and merged cells.
    for sheet in _load(data, read_only=False, results=False).worksheets:
        rows, columns = sheet.row_dimensions, sheet.column_dimensions.values()
        unseen = [group for group in columns if group.hidden or group.width == 0]
        yield Contents(
            sheet.title,
            sheet.sheet_state == "visible",
            _rows(sheet, data),
            hidden_lines=(line for line, row in rows.items() if row.hidden or row.height == 0),
            hidden_columns=(at for group in unseen for at in range(group.min - 1, group.max)),
            merges=[
                Merge(range(each.min_row, each.max_row + 1), range(each.min_col - 1, each.max_col))
                for each in sheet.merged_cells.ranges
            ],
        )


@cache
def _load(data: bytes, *, read_only: bool, results: bool) -> Any:
    """The library gives a workbook's formulas or their results, but not both."""
    return load_workbook(io.BytesIO(data), read_only, data_only=results, keep_links=False)


def _streamed(data: bytes, title: str, *, results: bool) -> Any:
    sheet = _load(data, read_only=True, results=results)[title]
    sheet.reset_dimensions()
    return sheet


def _rows(sheet: Any, data: bytes) -> Iterator[tuple[int, list[str]]]:
    if sheet.max_row * sheet.max_column > _SMALL_AREA + len(data):
        # Mostly empty. The full mode would make every cell up to the last stray or coloured one.
        sheet = _streamed(data, sheet.title, results=False)
    rows = {line: list(map(_text, cells)) for line, cells in enumerate(sheet.rows, 1) if cells}
    if with_formulas := {line: cells for line, cells in rows.items() if _NO_RESULT in cells}:
        _fill_in_results(with_formulas, _streamed(data, sheet.title, results=True))
    yield from rows.items()


def _fill_in_results(rows: Rows, saved: Any) -> None:
    """A script that saves a workbook drops every result. Those cells must not pass for blanks."""
    results = [
        (rows[line], at, cells[at])
        for line, cells in enumerate(saved.rows, 1)
        for at, text in enumerate(rows.get(line, ()))
        if text is _NO_RESULT
    ]
    if any(cell.value is not None or cell.data_type == "str" for *_, cell in results):
        for row, at, cell in results:
            row[at] = _text(cell)


def _text(cell: Any) -> str:
    if cell.data_type == "f":
        return _NO_RESULT
    if type(value := cell.value) is str:
        return unescape(value) if "_x" in value else value  # which is slow even with nothing to do
    return "" if value is None else shown(value, cell.number_format)
