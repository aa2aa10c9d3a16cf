"""The operations that a host application adds."""

from dataclasses import make_dataclass

import pytest

from bulkjobs.domain.operations.registry import Registry
from bulkjobs.domain.operations.set_location import SetLocation
from bulkjobs.domain.refusals import Refusal


def operation(name, hint):
    inputs = [("floor", hint, None)]
    return make_dataclass(
        "Own", inputs, bases=(SetLocation,), namespace={"name": name}, frozen=True
    )


def test_its_input_is_checked_against_its_types():
    registry = Registry([operation("host.floor", int | None)])
    assert registry.parse("host.floor", {"floor": 2}).as_input() == {"floor": 2}
    for wrong in ("2", True, 2.5):
        with pytest.raises(Refusal, match="wrong type"):
            registry.parse("host.floor", {"floor": wrong})


@pytest.mark.parametrize("number", ["nan", "inf", "-inf"])
def test_a_number_that_json_cannot_hold_is_refused(number):
    with pytest.raises(Refusal, match="finite"):
        Registry([operation("host.floor", float)]).parse("host.floor", {"floor": float(number)})


@pytest.mark.parametrize(
    ("name", "hint", "saying"),
    [
        ("device.erase", int, "exists already"),
        ("device.undo", int, "exists already"),
        ("host.floor", list[int], "cannot be stored"),
    ],
)
def test_a_taken_name_or_an_input_that_cannot_be_stored_is_refused_at_once(name, hint, saying):
    with pytest.raises(Refusal, match=saying):
        Registry([operation(name, hint)])
