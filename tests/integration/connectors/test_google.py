"""Signing in to Google, and reading and writing its records."""

from dataclasses import replace
from datetime import timedelta

import pytest

from bulkjobs.adapters.connectors.google import KIND
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.inventory.fields import FieldName
from bulkjobs.domain.inventory.rows import Platform
from bulkjobs.domain.operations.commands import Restart
from bulkjobs.domain.operations.write_back import WriteBack
from bulkjobs.domain.refusals import Refusal
from bulkjobs.domain.remote.messages import CommandRequest, SendOutcome
from bulkjobs.ports.gateway import ReadFailed
from tests.integration.connectors.calls import send
from tests.support.gateways import connector_for
from tests.support.loopback import Loopback, Response
from tests.support.reading import read_inventory
from tests.support.vendors.google import FakeGoogle, error
from tests.support.vendors.google_accounts import FULL_SCOPE, READ_SCOPE, signing_key
from tests.support.vendors.traffic import Call, Fault


@pytest.fixture(params=FakeGoogle.both_ways(), ids=["usual", "turned"])
def server(request, stack):
    return stack.enter_context(FakeGoogle(**request.param))


def write(record, **values):
    values = {FieldName(name): value for name, value in values.items()}
    return CommandRequest("c", record.id, WriteBack(), values=values)


def restart(record):
    return CommandRequest("c", record.id, Restart())


def test_a_sync_says_what_an_exported_file_says(server, gateway):
    record = server.add("CB1", campus="/Students/North", location="007", asset_tag="T1", model="C7")
    record.fields |= {"assigned_to": "ada@school.example", "notes": "No charger"}
    [row] = gateway.devices()
    exported = read_inventory(
        b"serialNumber,orgUnitPath,annotatedLocation,annotatedAssetId,model,annotatedUser,notes,"
        b"status\nCB1,/Students/North,007,T1,C7,ada@school.example,No charger,ACTIVE\n",
        columns={"assigned_to": "annotatedUser", "notes": "notes"},
    )
    assert row.words == exported.rows[0].words | {"platform": Platform.CHROMEOS}
    assert (row.udid, row.enrolled) == (record.id, True)
    assert abs(row.last_seen - record.last_seen) < timedelta(milliseconds=1)
    assert "pupil" not in str([each.response for each in server.log])


def test_a_deprovisioned_record_is_not_enrolled_and_a_disabled_one_is(server, gateway):
    gone, disabled = server.populate(2)
    gone.enrolled, disabled.extra["status"] = False, "DISABLED"
    assert [row.enrolled for row in gateway.devices()] == [False, True]
    assert list(gateway.read([gone.id, disabled.id])) == [disabled.id]


@pytest.mark.parametrize("count", [0, 14, 15])
def test_short_pages_are_followed_to_the_end(server, gateway, count):
    server.page_size = 7
    serials = [record.serial for record in server.populate(count)]
    assert [row.serial for row in gateway.devices()] == serials


def test_a_list_outlasts_a_passing_fault_and_a_quota(server, gateway):
    server.populate(301)
    quota = Response(503, b"Quota exceeded for the current request", {"Retry-After": "0.1"})
    server.faults[Call.LIST].extend([Fault.ERROR_BEFORE, None, quota])
    assert len(list(gateway.devices())) == 301


def test_a_list_that_ends_early_is_refused(server, gateway):
    server.populate(12)
    server.ends_list_at = 11
    with pytest.raises(Refusal, match="got 11 of 12 devices"):
        list(gateway.devices())


def test_a_device_that_leaves_during_a_list_is_no_fault(server, gateway):
    server.populate(2)
    server.faults[Call.OTHER].append(Response(200, {"count": "3"}))
    assert len(list(gateway.devices())) == 2


@pytest.mark.parametrize(
    ("page", "words"),
    [
        ({}, "not the API"),
        ({"kind": "admin#directory#chromeosdevices", "chromeosdevices": [{}]}, "not the API"),
        ({"kind": "admin#directory#chromeosdevices", "nextPageToken": "a"}, "same page twice"),
    ],
)
def test_a_page_that_is_not_sound_is_refused(server, gateway, page, words):
    server.faults[Call.LIST].extend([Response(200, page)] * 2)
    with pytest.raises(Refusal, match=words):
        list(gateway.devices())


def test_a_write_clears_and_its_reply_shows_it_while_reads_trail(server, gateway):
    record, server.lag = server.add(location="Hall", asset_tag="T1"), timedelta(minutes=5)
    sent = send(gateway, write(record, location=None, notes="Écran\nfêlé"))
    assert (sent.record.location, sent.record.asset_tag) == (None, "T1")
    assert sent.record.notes == record.fields["notes"] == "Écran\nfêlé"
    assert gateway.read([record.id])[record.id].location == "Hall"


@pytest.mark.parametrize(("field", "most"), [("assigned_to", 100), ("notes", 500)])
def test_a_value_that_is_too_long_fails_with_the_reason(server, gateway, field, most):
    record = server.add()
    assert send(gateway, write(record, **{field: "é" * most})).record
    receipt = send(gateway, write(record, location="Lab", **{field: "é" * (most + 1)})).receipt
    assert (receipt.device_code, server.requests[Call.WRITE]) == ("too_long", 1)
    assert f"at most {most} characters" in receipt.meaning


@pytest.mark.parametrize(
    ("reply", "outcome", "cause"),
    [
        (error(403, "userRateLimitExceeded"), SendOutcome.DEFERRED, Cause.SERVER_BUSY),
        (error(403, "quotaExceeded"), SendOutcome.DEFERRED, Cause.SERVER_BUSY),
        (error(403, "x", "Quota exceeded for metric"), SendOutcome.DEFERRED, Cause.SERVER_BUSY),
        (Response(429, b"Quota exceeded"), SendOutcome.DEFERRED, Cause.SERVER_BUSY),
        (Response(503, b"Quota exceeded for the current request"), SendOutcome.UNKNOWN, None),
        (error(403, "forbidden"), SendOutcome.REFUSED, Cause.KEY_REFUSED),
        (error(404, "notFound"), SendOutcome.REFUSED, Cause.NOT_ENROLLED),
        (error(412, "conditionNotMet"), SendOutcome.QUEUED, Cause.SERVER_REFUSED),
        (Response(404, b"<html>"), SendOutcome.REFUSED, Cause.SERVER_REFUSED),
        (Response(200, b"<html>"), SendOutcome.UNKNOWN, None),
        (Response(200, {}), SendOutcome.UNKNOWN, None),
    ],
)
def test_what_a_reply_proves(server, gateway, reply, outcome, cause):
    record = server.add()
    for call, request in ((Call.WRITE, write(record, notes="x")), (Call.COMMAND, restart(record))):
        server.faults[call].append(reply)
        sent = send(gateway, request)
        assert (sent.outcome, (sent.receipt or sent).cause) == (outcome, cause)
        assert server.requests[call] == 1


def test_a_throttled_read_asks_for_a_pause(server, gateway):
    server.faults[Call.READ].append(Fault.THROTTLED)
    with pytest.raises(ReadFailed) as failure:
        gateway.read([server.add().id])
    assert failure.value.cause is Cause.SERVER_BUSY
    assert failure.value.wait == timedelta(seconds=0.1 if server.sends_retry_after else 5)


def test_a_token_is_kept_until_it_expires(server, gateway):
    record = server.add()
    gateway.read([record.id, record.id])
    assert server.requests[Call.TOKEN] == 1
    later = server.now() + timedelta(hours=1)
    server.now = lambda: later
    assert gateway.read([record.id])
    assert server.requests[Call.TOKEN] == 2


def test_the_read_only_scope_is_enough_to_sync(server, gateway):
    record, server.account.scopes = server.add(), {READ_SCOPE}
    connector = connector_for(server)
    assert len(list(gateway.devices())) == 1
    assert send(gateway, restart(record)).cause is Cause.KEY_REFUSED
    assert gateway.probe(connector).missing == [FULL_SCOPE]
    status = gateway.probe(replace(connector, writes=frozenset()))
    assert not status.missing
    assert "only sync" in status.notes[0]
    server.account.scopes.add(FULL_SCOPE)
    assert send(gateway, restart(record)).outcome is SendOutcome.QUEUED


def test_a_probe_names_what_is_missing(server, gateway):
    connector = connector_for(server)
    server.account.scopes = set()
    with pytest.raises(Refusal, match=r"unauthorized_client.*domain-wide delegation"):
        gateway.probe(connector)
    server.account.scopes, server.api_is_on = {FULL_SCOPE}, False
    with pytest.raises(Refusal, match="Enable the Admin SDK API"):
        gateway.probe(connector)
    server.api_is_on, server.may_read = True, False
    assert gateway.probe(connector).missing == ["Manage ChromeOS devices (read only)"]
    server.may_read = True
    assert "Reads cannot show" in gateway.probe(connector).notes[0]
    assert {each.request.method for each in server.log if each.call is not Call.TOKEN} == {"GET"}


@pytest.mark.parametrize(
    "private_key", [None, 7, "hunter2", "-----BEGIN PRIVATE KEY-----\nhunter2\n", "public"]
)
def test_a_damaged_key_is_refused_before_any_request(server, connect, private_key):
    if private_key == "public":
        private_key = signing_key().as_pem(private=False).decode()
    gateway = connect({server.key_env: server.account.key_file(private_key=private_key)})
    with pytest.raises(Refusal, match="Set GOOGLE_KEY to the whole of a service account's JSON"):
        gateway.probe(connector_for(server))
    assert not server.log


def test_a_token_address_in_the_clear_must_be_loopback(server, connect, monkeypatch):
    monkeypatch.setattr("bulkjobs.domain.remote.connectors.is_loopback", lambda url: False)
    with pytest.raises(Refusal, match="token_uri must begin with https://"):
        connect().probe(connector_for(server))
    assert not server.log


@pytest.mark.parametrize("call", [Call.TOKEN, Call.LIST])
def test_no_redirect_takes_a_secret_elsewhere(server, stack, gateway, call):
    elsewhere = stack.enter_context(Loopback(lambda _: Response()))
    server.faults[call].append(Response(307, headers={"Location": elsewhere.url}))
    with pytest.raises(Refusal, match="Redirects are not followed"):
        gateway.probe(connector_for(server))
    assert elsewhere.connections_made == 0


def test_padding_does_not_hide_a_keys_address_from_the_allow_list(server):
    assert KIND.urls_in_key(f"\N{NO-BREAK SPACE}{server.key}\x1c") == [f"{server.url}/token"]
