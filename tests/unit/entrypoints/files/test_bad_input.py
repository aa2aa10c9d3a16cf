"""Any bytes give a result or a refusal, and what is past a limit is refused cheaply."""

import io
import re
import subprocess
import sys
import zipfile
from datetime import UTC

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.worksheet.cell_range import CellRange

from bulkjobs.domain.inventory.rows import MAX_ROWS
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.domain.text import has_control
from bulkjobs.entrypoints.files import source
from bulkjobs.entrypoints.files.dates import read_dates
from bulkjobs.entrypoints.files.layout import MAX_COLUMNS
from bulkjobs.entrypoints.files.lists import read_list
from bulkjobs.entrypoints.files.source import MAX_BYTES, read_source
from bulkjobs.entrypoints.files.workbooks.sheets import MAX_UNPACKED_BYTES
from tests.support.reading import read_inventory
from tests.unit.entrypoints.files.workbooks import Drawing, workbook, xlsx

PIECES = [
    *',,,;\t|\n\n\n\r"" \'=\0\x1b\ufeff\u200bé',
    *("Serial", "Room", "Room", "Last seen", "UDID", "OS", "sep=", "Q1", "3/9/26", "Total"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
SPELLINGS = [
    "%Y-%m-%d %X",
    "%Y/%m/%d at %I:%M:%S %p",
    "%d.%m.%y %X",
    "%b %d, %Y, %X",
    "%d-%b-%y %X",
]
choices = st.sampled_from([{}, {}, {}, {"serial": "#2"}, {"location": "Q1"}, {"serial": ""}])


def serials_or_advice(read, data, *values, **options):
    """The serials that were read, or none if the refusal says what to do."""
    try:
        found = read(data, *values, **options)
    except Refusal as refusal:
        code, message = refusal.code, refusal.message
    else:
        return [
            (each.line, each.serial)
            for each in getattr(found, "rows", None) or getattr(found, "entries", [])
        ]
    assert code in (Code.INVALID_INPUT, Code.TOO_LARGE)
    assert not has_control(message)
    assert re.search(r"\. [A-Z].*\.$", message), "a cause, then a next step"
    return []


@settings(derandomize=True, deadline=None, max_examples=300)
@given(texts, st.sampled_from(["utf-8", "utf-16"]), choices)
def test_whatever_is_read_stands_on_its_line_of_the_file(text, encoding, columns):
    lines = io.StringIO(text, newline="").readlines()
    options = {"columns": columns, "encoding": encoding}
    for read, *values in [(read_inventory,), (read_list,), (read_list, "location")]:
        for line, serial in serials_or_advice(read, text.encode(encoding), *values, **options):
            assert 1 <= line <= len(lines)
            assert letters(serial) in letters("".join(lines[line - 1 :]))


def letters(text):
    return "".join(filter(str.isalnum, text))


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.binary(max_size=40))
def test_any_bytes_give_a_short_list_or_advice(data):
    assert len(serials_or_advice(read_list, data)) <= len(data)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.datetimes(), st.sampled_from(SPELLINGS), st.text("0129/-.: TZ+٣", max_size=24))
def test_a_date_is_read_rightly_whatever_stands_beside_it(time, spelling, junk):
    time = time.replace(year=2002 + time.year % 22, day=min(time.day, 28), microsecond=0)
    assert read_dates([time.strftime(spelling), junk])[0] == time.replace(tzinfo=UTC)


@settings(derandomize=True, deadline=None, max_examples=12)
@given(st.floats(0.01, 1), st.binary(max_size=8))
def test_a_damaged_workbook_is_read_rightly_or_not_at_all(where, junk):
    data = workbook({"Cart": [["Serial"], ["Q1"]]})
    at = int(where * len(data))
    assert serials_or_advice(read_inventory, data[:at] + junk + data[at + 8 :]) in ([], [(2, "Q1")])


def too_large(data, words):
    with pytest.raises(Refusal, match=words) as refused:
        read_inventory(data)
    assert refused.value.code is Code.TOO_LARGE


def test_a_huge_cell_or_row():
    too_large(b"Serial,Room\nQ1," + b"x" * 200_000, "Line 2")
    too_large(b"Serial,Room\nQ1" + b"," * 2_000_000, "Line 2")


def test_the_row_limit_is_exact_and_counts_no_empty_rows(monkeypatch):
    monkeypatch.setattr(source, "MAX_ROWS", 3)
    assert len(read_inventory(b"Serial\n" + b"Q1\n\n" * 3).rows) == 3
    too_large(b"Serial\n" + b"Q1\n" * 4, "more than 3 rows")
    too_large(b"Q1\n" * 4, "more than 3 rows")


def test_a_workbook_that_unpacks_too_far():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", "")
        archive.filelist[0].file_size = MAX_UNPACKED_BYTES + 1
    too_large(out.getvalue(), "unpacks")


def test_a_zipped_export_is_told_from_a_damaged_workbook():
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        archive.writestr("Devices.csv", "Serial\nQ1")
    with pytest.raises(Refusal, match=r"holds: Devices\.csv\. Unzip it"):
        read_inventory(out.getvalue())


def test_a_strict_workbook_is_refused_with_the_next_step():
    usual = zipfile.ZipFile(io.BytesIO(workbook({"Cart": [["Serial"], ["Q1"]]})))
    names = rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006"
    with zipfile.ZipFile(out := io.BytesIO(), "w") as strict:
        for name in usual.namelist():
            strict.writestr(name, re.sub(names, rb"purl.oclc.org/ooxml/\1", usual.read(name)))
    with pytest.raises(Refusal, match=r"Strict Open XML\. Save it as an ordinary XLSX"):
        read_inventory(out.getvalue())


@pytest.mark.parametrize("start", ["\n<HTML>", "<table>", '<?xml version="1.0"?>', r"{\rtf1\ansi"])
def test_markup_is_no_list(start):
    with pytest.raises(Refusal, match="web page, XML or rich text"):
        read_list(f"{start}\nQ1\n".encode())


def test_too_many_columns():
    too_large(b"Serial" + b",x" * MAX_COLUMNS + b"\nQ1", "16,384 columns")
    too_large(b"Serial" + b",name" * 2_000 + b"\nQ1" * 300_000, "More than 40 columns")


@pytest.mark.parametrize("cell", [(1_048_575, 25), (1_048_575, 16_383)])
def test_a_workbook_with_a_cell_far_from_the_rest(cell):
    data = xlsx(Drawing({(0, 0): "Serial", (1, 0): "Q1", cell: "stray"}))
    assert [row.serial for row in read_inventory(data).rows] == ["Q1"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
def test_a_workbook_that_is_one_vast_merged_cell():
    book = openpyxl.Workbook()
    book.active["A1"] = "Serial"
    book.active.merged_cells.ranges.add(CellRange("A1:XFD1048576"))
    book.save(out := io.BytesIO())
    too_large(out.getvalue(), "too much memory")


UNDER_A_CAP = """
import resource
from bulkjobs.domain.refusals import Refusal
from tests.support.reading import read_inventory
from bulkjobs.entrypoints.files.source import read_source

resource.setrlimit(resource.RLIMIT_AS, (200_000_000, 200_000_000))
try:
    print(len(read_inventory(read_source("-")).rows))
except Refusal as refusal:
    print(refusal.code)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
@pytest.mark.parametrize(
    ("row", "count"), [(b"Q1,aa,bb,cc,dd\n", 2 * MAX_ROWS), (b"x" * 1000, MAX_BYTES // 1000)]
)
def test_past_the_limits_under_a_memory_cap(row, count):
    data = b"serial,name,campus,location,asset_tag\n" + row * count
    child = subprocess.run([sys.executable, "-c", UNDER_A_CAP], input=data, capture_output=True)
    assert child.stdout == b"too_large\n", child.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
def test_short_rows_under_a_wide_header_cost_no_more_than_their_size():
    data = b"Serial" + b",x" * 16_000 + b",Room" + b"\nQ1\n,y" * 100_003
    child = subprocess.run([sys.executable, "-c", UNDER_A_CAP], input=data, capture_output=True)
    assert child.stdout == b"100003\n", child.stderr


def test_a_path_that_cannot_be_read(tmp_path):
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(MAX_BYTES + 1)
    for name, words in [("gone", "no file"), ("", "folder"), ("huge", "100 MB"), ("\0", "Cannot")]:
        with pytest.raises(Refusal, match=words):
            read_source(str(tmp_path / name))


def test_a_path_and_standard_input(tmp_path, monkeypatch):
    (tmp_path / "list").write_bytes(b"Q1")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"Q2")))
    assert (read_source(str(tmp_path / "list")), read_source("-")) == (b"Q1", b"Q2")
