import inspect
from collections import Counter
from dataclasses import is_dataclass
from typing import get_args, get_origin, get_type_hints

import pytest

from bulkjobs import Admin, Session
from bulkjobs.client.decoding import decoder
from bulkjobs.protocol.table import ROUTES, WITHOUT_ROUTE


def calls_of(owner, prefix=""):
    members = ((name, getattr(owner, name)) for name in vars(owner))
    return {prefix + name for name, each in members if inspect.isfunction(each) and name[0] != "_"}


def test_every_call_has_a_row_or_a_reason_for_having_none():
    calls = calls_of(Session) | calls_of(Admin, "admin.")
    routed = {route.call for route in ROUTES}
    assert calls - routed == WITHOUT_ROUTE.keys(), "Add a row to protocol/table.py."
    assert routed <= calls


def test_no_request_is_in_two_rows():
    assert max(Counter(route.request for route in ROUTES).values()) == 1


def types_within(kind):
    view = get_origin(kind) or kind
    hints = get_type_hints(view) if is_dataclass(view) or hasattr(view, "_fields") else {}
    for inner in (*get_args(kind), *hints.values()):
        yield from types_within(inner)
    yield from (hint for hint in hints.values() if not getattr(hint, "__parameters__", ()))


@pytest.mark.parametrize("route", ROUTES, ids=lambda route: route.request)
def test_a_row_fits_its_use_case_and_the_client_can_read_its_answer(route):
    named = {*route.in_path, *route.renamed, *filter(None, [route.lines])}
    assert named <= route.parameters.keys()
    assert route.fixed.keys() <= route.signature.parameters.keys()
    assert bool(route.lines) == bool(route.needs)
    assert all(map(decoder, types_within(route.answer)))
