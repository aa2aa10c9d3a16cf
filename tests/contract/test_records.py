from dataclasses import replace

import pytest

from bulkjobs.domain.access.credentials import Credential
from bulkjobs.domain.access.grants import Grant
from bulkjobs.domain.access.tenants import User
from bulkjobs.domain.inventory.campuses import Campus
from bulkjobs.domain.remote.connectors import Connector
from bulkjobs.domain.remote.profiles_and_apps import ManagedApp, Profile
from tests.contract.records import NOW, ODD_TEXTS, THEIRS, at

RECORDS = {
    "campuses": Campus,
    "users": lambda key: User(key, key, False, frozenset({"audit.read"}), frozenset(ODD_TEXTS)),
    "credentials": lambda key: Credential(key, "token", key, "digest", NOW, at(1)),
    "connectors": lambda key: Connector(key, "fleet", key, "KEY", "HOOK", key, key, NOW, at(1)),
    "profiles": lambda key: Profile(key, key, True, bytes(range(256))),
    "apps": lambda key: ManagedApp(key, key, 2**62, key),
}
for_every_kind = pytest.mark.parametrize(("kind", "record"), RECORDS.items(), ids=RECORDS)


@for_every_kind
def test_records_come_back_by_key(store, kind, record):
    with store.write() as uow:
        getattr(uow, kind).save(*map(record, ODD_TEXTS))
        getattr(uow, kind).save()
    with store.read() as uow:
        assert getattr(uow, kind).all() == list(map(record, sorted(ODD_TEXTS)))
        assert getattr(uow, kind).get("NULL") == record("NULL")
        assert getattr(uow, kind).get("Null") is None


@for_every_kind
def test_removing_takes_only_the_keys_given_in_this_tenant(store, kind, record):
    with store.write(THEIRS) as uow:
        getattr(uow, kind).save(record("a"))
    with store.write() as uow:
        getattr(uow, kind).save(record("a"), record("b"), record("b"))
        getattr(uow, kind).remove("a", "unknown")
        getattr(uow, kind).remove()
    with store.read() as ours, store.read(THEIRS) as theirs:
        assert getattr(ours, kind).all() == [record("b")]
        assert getattr(theirs, kind).all() == [record("a")]


@pytest.mark.parametrize("campuses", [None, frozenset(), frozenset(ODD_TEXTS)])
def test_a_grant_is_that_of_the_user_as_last_saved(store, campuses):
    user = User("ada", permissions=frozenset({"device.manage"}), campuses=campuses)
    with store.write() as uow:
        uow.users.save(replace(user, active=False, campuses=frozenset({"North"})))
        uow.users.save(user)
    with store.read() as uow:
        assert uow.grant("ada") == Grant("ada", True, user.permissions, campuses)
        assert uow.grant("stranger") is None
