import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bulkjobs.domain.serials import defect, normalise
from bulkjobs.domain.suggestions import slips, usual_mistakes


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


@pytest.mark.parametrize("serial", ["0012345", "123E11", "VMWARE-42 1A", "A" * 100])
def test_an_unusual_serial_is_still_one(serial):
    assert defect(serial) is None


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("123", "000123"), ("SC02X", "C02X"), ("CO2XO", "C02X0"), ("SCO2X", "C02X"), ("C 2-X", "C2X")],
)
def test_the_usual_mistakes_are_undone(typed, meant):
    assert meant in usual_mistakes(typed)


def test_a_slip_is_one_character_swapped_lost_added_or_changed():
    near = set(slips("AB12"))
    assert {"BA12", "AB1", "AB123", "AX12"} <= near
    assert not {"BA21", "AB", "XY12"} & near
