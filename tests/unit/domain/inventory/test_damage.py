import pytest

from bulkjobs.domain.inventory.damaged_cells import damage

DAMAGED = {
    "an error": [
        *("#N/A", "#REF!", "#DIV/0!", "#NAME?", "#SPILL!", "#NV", "#BEZUG!", "#N/B", "#N/D"),
        *("#¡VALOR!", "#¿NOMBRE?", "#VALEUR!", "#SAKNAS!", "#Н/Д", "#ССЫЛКА!", "Err:502", "#####"),  # noqa: RUF001
    ],
    "scientific notation": ["3.12345E+13", "3,12345E+13", "1E+11", "3.12345e+13"],
    "a date": [
        *("12-Feb", "Feb-12", "12. Feb", "12-févr.", "12-Feb-26", "2/12/2026", "12.02.2026"),
        *("2026-02-12", "2026-02-12 00:00:00", "01:10:00"),
    ],
}


@pytest.mark.parametrize(
    ("kind", "text"), [(kind, text) for kind, texts in DAMAGED.items() for text in texts]
)
def test_damage_is_named(kind, text):
    assert kind in damage(text, "asset_tag")
    assert "asset tag" in damage(text, "asset_tag")


@pytest.mark.parametrize(
    "text",
    [
        "#12",
        "#A4",
        "#Lab",
        "2-12",
        "1.10",
        "1/2",
        "3E12",
        "DEC-01",
        "Mayfield-12",
        "2026-0042",
        "1:1",
    ],
)
def test_what_people_do_type_is_no_damage(text):
    assert damage(text, "location") is None
