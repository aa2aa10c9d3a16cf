"""Excel's workbooks before 2007."""

import io
from collections.abc import Iterator
from typing import Any

import xlrd

from bulkjobs.entrypoints.files.workbooks.cells import Contents, Locked, Merge, shown

_ENCRYPTED_XLSX = "EncryptedPackage".encode("utf-16-le")  # which comes in the same wrapping


def read(data: bytes) -> Iterator[Contents]:
    try:
        book = xlrd.open_workbook(
            file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
        )
    except xlrd.XLRDError as error:
        if "encrypted" in str(error) or _ENCRYPTED_XLSX in data:
            raise Locked from None
        raise
    for sheet in book.sheets():
        rows, columns = sheet.rowinfo_map, sheet.colinfo_map
        yield Contents(
            sheet.name,
            not sheet.visibility,
            enumerate(([_text(cell, book) for cell in row] for row in sheet.get_rows()), 1),
            hidden_lines=[at + 1 for at, row in rows.items() if row.hidden or not row.height],
            hidden_columns=[at for at, each in columns.items() if each.hidden or not each.width],
            merges=[
                Merge(range(top + 1, bottom + 1), range(left, right))
                for top, bottom, left, right in sheet.merged_cells
            ],
        )


def _text(cell: Any, book: Any) -> str:
    match cell.ctype:
        case xlrd.XL_CELL_NUMBER:
            number_format = book.format_map[book.xf_list[cell.xf_index].format_key]
            return shown(cell.value, number_format.format_str or "General")
        case xlrd.XL_CELL_DATE:
            try:
                moment = xlrd.xldate_as_datetime(cell.value, book.datemode)
            except OverflowError:
                return "#####"  # as Excel shows it
            return shown(moment.time() if cell.value < 1 else moment)
        case xlrd.XL_CELL_BOOLEAN:
            return shown(bool(cell.value))
        case xlrd.XL_CELL_ERROR:
            return shown(xlrd.error_text_from_code[cell.value])
    return shown(cell.value)
