import pytest

from tests.support.fake_fleet import FakeFleet
from tests.support.fake_nanomdm import FakeNanoMdm


@pytest.fixture(params=[FakeNanoMdm, FakeFleet], ids=lambda fake: fake.kind)
def kind(request):
    return request.param
