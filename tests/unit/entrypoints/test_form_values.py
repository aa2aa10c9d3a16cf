import pytest

from bulkjobs import Refusal
from bulkjobs.entrypoints.console.form_values import whole_number


@pytest.mark.parametrize(("text", "value"), [(" 7 ", 7), ("1,203", 1203), ("1203004", 1_203_004)])
def test_a_whole_number_may_have_its_thousands_marked(text, value):
    assert whole_number(text, "count") == value
    assert whole_number(f"-{text.strip()}", "floor", signed=True) == -value


@pytest.mark.parametrize("text", ["", "2,5", "2.5", "12,34,5", ",7", "-1", "9" * 16])
def test_anything_else_is_refused_by_name(text):
    with pytest.raises(Refusal, match="Type the count as a whole number"):
        whole_number(text, "count")
