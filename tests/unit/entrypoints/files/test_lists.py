import pytest

from bulkjobs.domain.inventory.serials import Entry
from bulkjobs.domain.refusals import Refusal
from bulkjobs.entrypoints.files.lists import EVERY_FIELD, read_list
from tests.unit.entrypoints.files.workbooks import workbook


def entries(data, *value, **options):
    return read_list(data, *value, **options).entries


def serials(data, **options):
    return [entry.serial for entry in entries(data, **options)]


def test_pasted_text_keeps_repeats_and_lines():
    assert entries("\ufeffQ1, q2;Q3\tQ4\u00a0Q1\r\n\r\n 'Q 5' \n".replace("'", '"')) == [
        *(Entry(serial, None, 1) for serial in ("Q1", "q2", "Q3", "Q4", "Q1")),
        Entry("Q 5", None, 3),
    ]


def test_a_damaged_serial_stays_whole():
    assert serials("Q1\nDefault string\n1,23E+11\n") == ["Q1", "Default string", "1,23E+11"]


def test_one_line_can_hold_a_whole_fleet():
    assert len(serials(" ".join(f"QX{number:010}" for number in range(100_000)))) == 100_000


def test_a_table_gives_its_serials_or_its_tags():
    data = b"Name,Asset Tag,Serial\nA,T1,Q1\n\nB,,Q2\nC,T3,\n"
    assert serials(data) == ["Q1", "Q2", ""]
    assert serials(data, by="asset_tag") == ["T1", "", "T3"]


def test_serials_above_a_heading_are_not_dropped_as_a_title():
    with pytest.raises(Refusal):
        serials("QX1\nQX2\nSerial\nQX3\n")


def test_a_table_without_the_column_is_not_taken_for_a_list():
    with pytest.raises(Refusal, match="no asset tag column"):
        serials("Serial,Room\nQ1,12\n", by="asset_tag")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Room,Serial\nHall, upper,Q1\nGym,Q2\n", "more cells than the header"),
        ("\nQ1,Hall, upper\nQ2,Gym\n", "more than two cells"),
        ("Computer Serial,Room\nQ1,CLEAR!\nQ2,Gym\n", "a job of its own"),
        ("Serial,Name,Room\n,Pad,\nQ2,,Gym\n", "blank serial"),
    ],
)
def test_a_doubtful_row_carries_its_fault_for_the_job_to_refuse(text, words):
    doubtful, sound = entries(text, "location")
    assert doubtful.line == 2
    assert words in doubtful.fault
    assert sound == Entry("Q2", "Gym", 3)


def test_a_list_tells_what_it_did_not_read_and_how_it_was_decoded():
    (unread,) = read_list("Serial,Pupil,Room\nQ1,Pat,Lab\n", "location").remarks(str)
    assert unread == "Columns not read: Pupil."
    assert "gives 'Café'" in read_list("Q1,Café\n".encode("cp1252"), "location").notes[0].text


def test_a_sheet_without_a_header():
    assert serials(workbook({"Notes": [["Read me"]], "Cart": [["Q1"], [42]]})) == ["Q1", "42"]


@pytest.mark.parametrize(
    "text",
    [
        'Room,Serial\n"Hall, upper",Q1\n,Q2\n',
        '\nQ1,"Hall, upper"\nQ2,\n',
        "\nQ1\tHall, upper\nQ2\n",
        "\nQ1;Hall, upper\nQ2;\n",
    ],
)
def test_a_value_per_row(text):
    assert entries(text, "location") == [Entry("Q1", "Hall, upper", 2), Entry("Q2", None, 3)]


def test_the_new_value_is_taken_and_not_the_old_one_beside_it():
    moves = "Serial #,Room,New Room\nQ1,Gym,Lab\nQ2,Gym,\n"
    assert [entry.value for entry in entries(moves, "location")] == ["Lab", None]
    assert entries(moves, "location", columns={"location": "Room"})[0].value == "Gym"
    assert entries("Serial,Asset Tag,New asset tag\nQ1,T1,T2\n", "asset_tag")[0].value == "T2"


def test_a_value_that_reads_like_a_header_is_a_value():
    assert entries("Q1,Classroom\n", "location") == [Entry("Q1", "Classroom", 1)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Serial,Name\nQ1,A\n", "no location column"),
        ("Q1\nQ2\n", "no location for any device"),
        ("Kit,Where\nQ1,Gym\n", "no serial column"),
    ],
)
def test_doubtful_rows_are_refused(text, words):
    with pytest.raises(Refusal, match=words):
        entries(text, "location")


def test_a_sheet_gives_every_field_that_it_has_a_column_for():
    sheet = 'Serial,Name,Room,New Room,Student,Notes\nQ1,Pad,Gym,Lab,Pat,"a\nb"\nQ2,Pad,Gym,,Lee,\n'
    found = read_list(sheet, EVERY_FIELD)
    assert found.entries == [
        Entry("Q1", {"location": "Lab", "assigned_to": "Pat", "notes": "a\nb"}, 2),
        Entry("Q2", {"assigned_to": "Lee"}, 4),
    ]
    assert found.unread_columns == ["Name", "Room"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Serial,Name\nQ1,Pad\n", "no column for any of: location, asset_tag"),
        ("Q1,Lab\n", "no serial column"),
        ("serial,status,attempts,error_code,location\nQ1,failed,1,x,Lab\n", "a job's export"),
    ],
)
def test_a_sheet_with_nothing_to_set_is_refused(text, words):
    with pytest.raises(Refusal, match=words):
        read_list(text, EVERY_FIELD)


@pytest.mark.parametrize("by", ["asset-tag", "either"])
def test_the_tags_that_name_the_devices_are_not_set(by):
    assert entries("Asset Tag,Room\nT1,Lab\n", EVERY_FIELD, by=by) == [
        Entry("T1", {"location": "Lab"}, 2)
    ]


@pytest.mark.parametrize(
    "text",
    ["Q1\nT2\n", "Barcode\nQ1\nT2\n", "Asset Tag\nQ1\nT2\n", "Serial,Asset Tag\nQ1,T1\n,T2\n"],
)
def test_by_either_takes_serials_and_tags(text):
    assert serials(text, by="either") == ["Q1", "T2"]


@pytest.mark.parametrize("value", [None, "location", EVERY_FIELD])
def test_a_sheet_with_tags_and_no_serials_is_told_how_to_go_by_tag(value):
    sheet = "Asset tag,Room\nT-1001,Lab\n"
    with pytest.raises(Refusal, match=r"no serial column.*Asset tag, Room") as refused:
        read_list(sheet, value)
    hint = refused.value.hint
    assert entries(sheet, value, **{hint.option: hint.value})[0].serial == "T-1001"
