import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bulkjobs.domain.inventory.serials import are_row_numbers, defect, normalise
from bulkjobs.domain.inventory.suggestions import slips, usual_mistakes


@pytest.mark.parametrize(
    "typed",
    [
        pytest.param(" c02x1\t\r\n", id="spaces and case"),
        pytest.param("\u00a0C02X1\u3000", id="other spaces"),
        pytest.param("\uff43\uff10\uff12\uff38\uff11", id="full width"),
        pytest.param("\ufeffC02\u200bX1\u200e ", id="zero width"),
        pytest.param("C02\u00adX1", id="soft hyphen"),
        pytest.param("C02X1\ufe0f", id="variation selector"),
        pytest.param("\u3164C02\u034fX1", id="fillers"),
    ],
)
def test_a_serial_has_one_spelling(typed):
    assert normalise(typed) == "C02X1"


def test_zeros_hyphens_and_inner_spaces_are_part_of_a_serial():
    assert normalise("00vmware-42 1a") == "00VMWARE-42 1A"


@settings(derandomize=True, database=None, deadline=None)
@given(st.text())
@example("\u0390")
def test_a_stored_serial_can_be_typed_back(typed):
    assert normalise(normalise(typed)) == normalise(typed)


@pytest.mark.parametrize(
    ("serial", "word"),
    [
        ("", "blank"),
        ("DEFAULT STRING", "placeholder"),
        ("---", "placeholder"),
        ("1.23E+11", "spreadsheet"),
        ("1,23E+11", "spreadsheet"),
        ("A\x1bB", "control"),
        ("A" * 101, "longer"),
    ],
)
def test_what_only_looks_like_a_serial_is_named(serial, word):
    assert word in defect(serial)


@pytest.mark.parametrize("serial", ["0012345", "123E11", "VMWARE-42 1A", "A1" * 50])
def test_an_unusual_serial_is_still_one(serial):
    assert defect(serial) is None


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("123", "000123"), ("SC02X", "C02X"), ("CO2XO", "C02X0"), ("SCO2X", "C02X"), ("C 2-X", "C2X")],
)
def test_the_usual_mistakes_are_undone(typed, meant):
    assert meant in usual_mistakes(typed)


def test_a_slip_is_one_character_swapped_lost_added_or_misread():
    near = set(slips("AB12"))
    assert {"BA12", "AB1", "AB123", "A812"} <= near
    assert not {"AB21", "AB", "AX12", "AB13"} & near


@pytest.mark.parametrize(
    "typed",
    [
        *("need to find", "no S/N", "see label on box", "n.a.", "T.B.D", "unknown?", "-1", "不明"),
        *("NaN", "broken", "Stolen!", "Loading..."),
        *("00000000", "0000-0000", "xxx", "1111111", "0123456789", "123456789", "SYS-1234567890"),
        *("SystemSerialNumb", "Type1 - SerialNumber", "To be filled by O.E.M.", "Not Specified"),
    ],
)
def test_a_filler_is_no_serial(typed):
    assert defect(normalise(typed)) == "placeholder serial"


@pytest.mark.parametrize(
    "serial", ["FVFXKQLMNP", "NA12345", "111", "123456", "1234567A", "CN 0X12 3", "AB-CD", "1-2"]
)
def test_a_serial_may_resemble_a_filler(serial):
    assert defect(serial) is None


@pytest.mark.parametrize(
    ("column", "counts"),
    [
        *(
            (each, True)
            for each in (
                "1",
                "1 2 3",
                "3 1 7 2",
                "1. 2.",
                "1.0 2.0",
                "01 02",
                "51 52 54",
                "1 2 Sum",
            )
        ),
        *(
            (each, False)
            for each in ("", "123", "1001 1002 1003", "0001 0002", "1 Q2", "17 430 988")
        ),
    ],
)
def test_a_column_of_row_numbers(column, counts):
    assert are_row_numbers([*column.split(), ""]) is counts


def test_a_very_long_text_is_not_normalised_and_matches_on_no_part():
    assert normalise("\ufdfa" * 1000) == "\ufdfa" * 1000
    assert "longer" in defect(normalise("Q1" + " " * 1000 + "x"))
    assert normalise("q1" + " " * 1000) == "Q1"
