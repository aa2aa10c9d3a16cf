"""A workbook is what it shows, whichever program saved it."""

import io
from datetime import UTC, datetime, time
from typing import NamedTuple

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from bulkjobs.domain.inventory.damaged_cells import damage
from bulkjobs.domain.inventory.serials import Entry
from bulkjobs.domain.refusals import Refusal
from bulkjobs.entrypoints.files.lists import read_list
from bulkjobs.entrypoints.files.notes import Note
from bulkjobs.entrypoints.files.workbooks.cells import shown
from tests.support.reading import read_inventory
from tests.unit.entrypoints.files.workbooks import Drawing, Number, ods, workbook, xls, xlsx

each_writer = pytest.mark.parametrize("write", [xlsx, xls, ods])

numbers = st.one_of(
    st.integers(0, 10**13).map(lambda n: 10 * n + 1).map(lambda n: Number(n, "General", str(n))),
    st.integers(0, 10**7).map(lambda n: Number(n, "000000", f"{n:06}")),
    st.integers(0, 10**6).map(lambda n: Number(n / 100, "0.00", f"{n // 100}.{n % 100:02}")),
    st.integers(0, 10**7).map(lambda n: Number(n, "#,##0", f"{n:,}")),
    st.integers(0, 9999).map(lambda n: Number(n, '"IT-"0000', f"IT-{n:04}")),
)
values = numbers | st.just("#N/A") | st.text("Ab7é図 =',;<&\n\t", min_size=1).filter(str.strip)


class Group(NamedTuple):
    """Rows that share one room, in a merged cell if there are several."""

    room: str | Number
    hidden: list[bool]


groups = st.builds(Group, values, st.lists(st.booleans(), min_size=1, max_size=3))


def as_seen(cell):
    if isinstance(cell, Number):
        return cell.shown
    return " ".join(filter(None, map(str.strip, cell.replace("\t", "\n").split("\n"))))


@each_writer
@settings(derandomize=True, deadline=None, max_examples=6)
@given(st.lists(groups, min_size=7, max_size=13), st.integers(0, 3), st.permutations(range(3)))
def test_what_is_read_is_what_was_written(write, groups, row, order):
    serial, room, _ = order
    drawing = Drawing({(row, serial): "Serial", (row, room): "Room"}, hidden_rows=[], merges=[])
    everything, visible = [], []
    for group in [Group("Lab", [False]), *groups]:
        drawing.cells[row + 1, room] = group.room
        if len(group.hidden) > 1:
            drawing.merges.append((row + 1, room, row + len(group.hidden), room))
        for is_hidden in group.hidden:
            row += 1
            drawing.cells[row, serial] = f"QX{row}"
            everything.append(entry := Entry(f"QX{row}", as_seen(group.room), row + 1))
            drawing.hidden_rows.append(row) if is_hidden else visible.append(entry)
    data = write(drawing)
    assert read_list(data, "location").entries == visible
    assert [Entry(r.serial, r.location, r.line) for r in read_inventory(data).rows] == everything


@pytest.mark.parametrize("header", [[["Serial"]], []])
def test_a_job_takes_hidden_rows_only_when_asked_and_always_tells(header):
    rows = [*header, ["Q1"], ["Q2"], ["Q3"]]
    data = xlsx(Drawing.of(rows, hidden_rows=[len(header), len(header) + 2, 9]))
    found = read_list(data)
    assert [entry.serial for entry in found.entries] == ["Q2"]
    assert "2 hidden rows, which the list leaves out" in found.notes[0].text
    found = read_list(data, include_hidden=True)
    assert (len(found.entries), found.notes) == (
        3,
        [Note("The sheet has 2 hidden rows, which the list includes.")],
    )
    assert "2 hidden rows" in read_inventory(data).notes[0].text


def test_a_sheet_that_shows_no_device_is_refused():
    with pytest.raises(Refusal, match="1 hidden row, and shows no device"):
        read_list(xlsx(Drawing.of([["Serial"], ["Q1"]], hidden_rows=[1])))


@each_writer
def test_a_hidden_column_gives_way_and_a_date_is_whole(write):
    day = Number(datetime(2025, 3, 9), "d-mmm", "9-Mar")  # noqa: DTZ001
    rows = [
        ["Serial", "Room", "Location", "Asset Tag", "Last seen"],
        ["Q1", "Old", "New", day, day],
    ]
    inventory = read_inventory(write(Drawing.of(rows, hidden_columns=[1])))
    [row] = inventory.rows
    assert (row.location, inventory.unread_columns) == ("New", ["Room"])
    assert row.last_seen == datetime(2025, 3, 9, tzinfo=UTC)
    assert "into a date" in damage(row.asset_tag, "tag")


def test_a_hidden_column_is_read_only_for_want_of_another_and_then_named():
    rows = [["Serial", "Room", "Location", "Asset Tag"], ["Q1", "Old", None, "T1"]]
    inventory = read_inventory(xlsx(Drawing.of(rows, hidden_columns=[1, 3])))
    assert [(row.location, row.asset_tag) for row in inventory.rows] == [(None, "T1")]
    assert inventory.notes == [Note("These columns were read though hidden: Asset Tag.")]


def test_with_no_header_a_hidden_column_names_no_device_and_no_value():
    rows = [["OLD1", "Q1", "Old room", "Lab"], ["OLD2"], ["OLD3", "Q3", None, "Gym"]]
    found = read_list(xlsx(Drawing.of(rows, hidden_columns=[0, 2, 7])), "location")
    assert found.entries == [Entry("Q1", "Lab", 1), Entry("Q3", "Gym", 3)]
    assert found.notes == [Note("Hidden columns were not read: #1, #3.")]


def test_a_column_that_was_dragged_shut_is_hidden():
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        (sheet := book.add_worksheet()).write_row(0, 0, ["OLD1", "Q1"])
        sheet.set_column(0, 0, 0)
    assert read_list(out.getvalue()).entries == [Entry("Q1", line=1)]


@pytest.mark.parametrize("far_cell", ["C3", "Z90000"])
def test_a_formula_gives_its_result_and_one_that_lost_it_is_no_blank(far_cell):
    with xlsxwriter.Workbook(out := io.BytesIO()) as book:
        (sheet := book.add_worksheet()).write_row("A1", ["Serial", "Room"])
        sheet.write_formula("A2", '="Q"&1', None, "Q1")
        sheet.write_formula("B2", "=3+4", book.add_format({"num_format": "000"}), 7)
        sheet.write_formula("A4", "=NA()", None, "#N/A")
        sheet.write_formula("A5", '=""', None, "")
        sheet.write_blank(far_cell, None, book.add_format({"bg_color": "yellow"}))
    found = read_list(out.getvalue(), "location").entries
    assert found == [Entry("Q1", "007", 2), Entry("#N/A", None, 4)]

    openpyxl.load_workbook(out).save(by_a_script := io.BytesIO())
    found = read_list(by_a_script.getvalue(), "location").entries
    assert [entry.line for entry in found] == [2, 4, 5]
    assert all("an error" in damage(cell, "cell") for cell in (found[0].serial, found[0].value))


def test_merged_headings_and_merged_space_under_a_room_are_no_devices():
    rows = [["Our carts"], ["Serial", "Room"], ["Cart A"], ["Q1", "Lab"], [], ["Q2"], ["Q3"]]
    merges = [(0, 0, 0, 1), (2, 0, 2, 1), (3, 1, 5, 1), (6, 0, 6, 1)]
    found = read_list(xlsx(Drawing.of(rows, merges=merges)), "location")
    assert found.entries == [Entry("Q1", "Lab", 4), Entry("Q2", "Lab", 6), Entry("Q3", None, 7)]
    assert found.notes == [Note("Headings across the columns were passed over: Cart A.")]


def test_a_sheet_of_drop_down_values_is_no_second_list():
    choices = [["Serial", "Room"], ["n/a", "Lab"], [None, "Gym"]]
    inventory = read_inventory(workbook({"Choices": choices, "Kit": [["Serial"], ["Q1"]]}))
    assert [row.serial for row in inventory.rows] == ["Q1"]
    assert inventory.notes == [Note("Only the sheet 'Kit' was read, not: Choices.")]


@pytest.mark.parametrize(
    ("value", "number_format", "text"),
    [
        (4512, "000000", "004512"),
        (1234567, "0000", "1234567"),
        (1.1, "0.00", "1.10"),
        (2.675, "0.00", "2.68"),
        (1.5, "0.0#", "1.5"),
        (0.5, "#.00", ".50"),
        (12345, "000\\-000", "012-345"),
        (7, '"Room "General', "Room 7"),
        (1204, "#,##0_);[Red]\\(#,##0\\)", "1,204"),
        (-4, "0;\\(0\\)", "(4)"),
        (-4, "00", "-04"),
        (0.25, "0%", "25%"),
        (42, "@", "42"),
        (123456789012, "0.00E+00", "123456789012"),
        (123456789012345678, "0", "1.23456789012346E+17"),
        (31234500000000, "General", "3.12345E+13"),
        (31234500000000, "0.00E+00", "3.12345E+13"),
        (31234500000000, "0", "31234500000000"),
        (123456, "[<=999]000;000\\-000", "123456"),
        (True, "General", "TRUE"),
        (time(1, 10), "h:mm", "01:10:00"),
    ],
)
def test_number_formats(value, number_format, text):
    assert shown(value, number_format) == text
