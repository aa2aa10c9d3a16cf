import pytest

from tests.support.school import School


@pytest.fixture(params=["database_url", "owner_url"], ids=["superuser", "owner"])
def empty(request, postgres, tmp_path):
    """No schema yet, under each kind of login."""
    with School(postgres, request.getfixturevalue(request.param), tmp_path) as school:
        yield school
