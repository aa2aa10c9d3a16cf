"""One list, saved in the many ways that people and their programs save it."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bulkjobs.domain.inventory.screening import screen
from bulkjobs.domain.refusals import Refusal
from tests.support.reading import read_inventory
from tests.unit.entrypoints.files.workbooks import workbook

LIST = "Serial,Room\nQX1,Café\n0042,Übungsraum 2\n"
ROOMS = [("QX1", "Café"), ("0042", "Übungsraum 2")]


def rooms(data, **options):
    return [(row.serial, row.location) for row in read_inventory(data, **options).rows]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_encodings(encoding):
    assert rooms(LIST.encode(encoding)) == ROOMS


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.text("Sam Café’“”–…€üßñÅœ", min_size=1).map(str.strip).filter(bool))  # noqa: RUF001
def test_windows_1252_and_utf_8_are_never_misread(room):
    for encoding in ("cp1252", "utf-8"):
        assert rooms(f"Serial,Room\r\nQ1,a{room}\r\n".encode(encoding)) == [("Q1", f"a{room}")]


def test_a_file_that_is_not_unicode_shows_how_it_was_read():
    data = LIST.encode("mac-roman")
    assert "read as Windows-1252, which gives 'CafŽ'" in read_inventory(data).notes[0].text
    named = read_inventory(data, encoding="mac-roman")
    assert "read as mac-roman, which gives 'Café'" in named.notes[0].text
    assert read_inventory(LIST.encode("utf-16")).notes == []


def test_a_late_first_accent_is_still_utf_8():
    assert rooms(("Serial,Room\n" + "QX1,Hall\n" * 30_000 + "QX2,Café").encode())[-1][1] == "Café"


def test_a_named_encoding_is_used_or_refused():
    assert rooms("Serial,Room\nQ1,図書室".encode("cp932"), encoding="cp932") == [("Q1", "図書室")]
    for encoding in ("ascii", "no-such", "hex"):
        with pytest.raises(Refusal, match=encoding):
            rooms(LIST.encode(), encoding=encoding)


@pytest.mark.parametrize(
    "text",
    [
        LIST.replace("\n", "\r"),
        LIST.replace(",", "\t"),
        LIST.replace(",", " | "),
        LIST.replace("\n", ",\n"),
        "sep=;\n" + LIST.replace(",", ";"),
        "Serial numbers\n" + LIST,
        "Carts A, B and C\n\n" + LIST.replace(",", ";"),
        LIST.replace("\n", "\n\n,\n"),
        LIST + "Serial,Room\n",
        LIST + "Total: 2\n",
        LIST.replace("0042", '="0042"'),
        LIST.replace("0042", "'0042"),
    ],
)
def test_layouts(text):
    assert rooms(text.encode()) == ROOMS


def test_lines_count_from_the_top_of_the_file():
    data = b'sep=,\nTitle\n\nSerial,Notes\nQ1,"two\nlines"\n\nQ2\n'
    assert [row.line for row in read_inventory(data).rows] == [5, 8]


def test_a_row_with_too_many_cells_is_skipped():
    inventory = read_inventory(b"Room,Serial\nHall, upper,Q1\nGym,Q2\n")
    assert [row.serial for row in inventory.rows] == ["Q2"]
    assert [row.line for row in inventory.skipped] == [2]


@pytest.mark.parametrize("rest", ["Q2,Gym\n", 'Q2,"Gym"\nQ3,Lab\n'])
def test_a_quote_that_would_swallow_rows_is_refused(rest):
    with pytest.raises(Refusal, match="Line 2 opens a quote"):
        rooms(f'Serial,Room\nQ1,"Hall\n{rest}'.encode())


@pytest.mark.parametrize("header", ["Name,Serial", "ITEM,S/N,ROOM", "Serial Number,Asset Tag"])
def test_a_second_list_with_other_columns_is_refused(header):
    with pytest.raises(Refusal, match="Line 5 heads a second list"):
        rooms(f"{LIST}\n{header}\nPat,QX9\n".encode())


def test_values_that_read_like_headers_head_no_second_list():
    data = b"Serial,Room,Kind\nQ1,Lab\nS/N,Classroom\nFVFXKQLMNP,Classroom,Student\n"
    assert [serial for serial, _ in rooms(data)] == ["Q1", "S/N", "FVFXKQLMNP"]


def test_a_line_break_or_tab_in_a_cell_is_one_space():
    data = b'"Serial\nNumber",Room\nQ1,"Cart 4 \r\n\tSlot 2"\nQ2,"a\tb  c"\n'
    assert rooms(data) == [("Q1", "Cart 4 Slot 2"), ("Q2", "a b  c")]


def test_two_serials_in_one_cell_do_not_become_one():
    kept, skipped, _ = screen(read_inventory(b'Serial\n"Q1\nQ2"\n"Q3\n"\n').rows)
    assert list(kept) == ["Q3"]
    assert "line break" in skipped[0].cause


@pytest.mark.parametrize("top", ["", "Our kit\n", "No.,Kit,Where\n", "Column1,Column2,Column3\n"])
def test_columns_by_number_with_or_without_a_header(top):
    data = f"{top}2,QX1,Classroom\n5002,QX2,Lab\n".encode()
    found = rooms(data, columns={"serial": "#2", "location": "#3"})
    assert found == [("QX1", "Classroom"), ("QX2", "Lab")]


def test_a_first_row_without_a_serial_is_not_taken_for_the_header():
    inventory = read_inventory(b"5001;n/a;Pad\n5002;QX2;Pad\n", columns={"serial": "#2"})
    assert [row.serial for row in inventory.rows] == ["n/a", "QX2"]
    assert (inventory.columns, inventory.unread_columns) == ({"serial": "#2"}, ["#1", "#3"])
    with pytest.raises(Refusal, match="no column '#4'"):
        read_inventory(b"5001,QX1\n", columns={"serial": "#4"})


def test_a_serial_with_spaces_in_a_bare_list():
    virtual = "VMware-56 4d 0a 1b 2c 3d 4e 5f-60 71 82 93 a4 b5 c6 d7"
    assert rooms(f'QX1\n{virtual}\n"CN 12"\n'.encode()) == [
        (serial, None) for serial in ("QX1", virtual, "CN 12")
    ]
    with pytest.raises(Refusal, match="put double quotes around"):
        rooms(b"QX1\nCN 12\n")


def test_a_control_character_is_passed_on_for_the_import_to_skip():
    assert rooms(b"Serial,Room\nQ1,\x1b[2J\n") == [("Q1", "\x1b[2J")]


@pytest.mark.parametrize("data", [b"QX001\r\n\r\nQX002", b"QX001, QX002\n"])
def test_a_bare_list_of_serials(data):
    assert rooms(data) == [("QX001", None), ("QX002", None)]


@pytest.mark.parametrize(
    "data", [b"QX001,101\nQX002,102\n", b"QX001,101", b"Kit\nQX001\n", b"Dear all, hello"]
)
def test_anything_else_needs_a_header(data):
    with pytest.raises(Refusal, match="serial column"):
        rooms(data)


def test_a_workbook_with_a_cover_a_title_and_numbers():
    seen = datetime(2025, 5, 6, 7, 8, tzinfo=UTC)
    devices = [
        ["Our devices"],
        [],
        [None, "Serial", "Room", "Last seen"],
        [None, 123456789012, 101, seen.replace(tzinfo=None)],
        [None, 123456789012345678, 1.5],
    ]
    sheets = {"Cover": [["Read me"]], "Blank": [], "Devices": devices, "Old": [["Serial"], ["Q"]]}
    rows = read_inventory(workbook(sheets, hidden="Old")).rows
    assert [(row.serial, row.location, row.last_seen, row.line) for row in rows] == [
        ("123456789012", "101", seen, 4),
        ("1.23456789012346E+17", "1.5", None, 5),
    ]


def test_two_lists_in_a_workbook_need_a_choice():
    data = workbook({"East": [["Serial"], ["Q1"]], "West": [["Serial"], ["Q2"]]})
    assert rooms(data, sheet="west") == [("Q2", None)]
    for sheet in (None, "North"):
        with pytest.raises(Refusal, match="East, West"):
            rooms(data, sheet=sheet)
