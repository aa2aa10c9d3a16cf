import pytest

from bulkjobs.domain.causes import Cause
from bulkjobs.domain.inventory.rows import Platform
from bulkjobs.domain.operations.commands import InstallProfile, Lock, Query
from bulkjobs.domain.refusals import Refusal
from bulkjobs.domain.remote.messages import (
    CheckedOut,
    Enrolled,
    Heartbeat,
    SendOutcome,
    SendResult,
    TokenUpdated,
)
from tests.integration.connectors.calls import probe, send
from tests.support.apple_devices import PUSH_TOPIC, Behaviour, make_devices
from tests.support.fake_mdm import Fault
from tests.support.fake_nanomdm import FakeNanoMdm, Storage
from tests.support.loopback import Loopback, Response
from tests.support.orders import order_for

QUEUED, UNKNOWN = SendResult(SendOutcome.QUEUED), SendResult(SendOutcome.UNKNOWN)
REFUSED = SendResult(SendOutcome.REFUSED, Cause.SERVER_REFUSED)
KEY_REFUSED = SendResult(SendOutcome.REFUSED, Cause.KEY_REFUSED)
UNWOKEN = SendResult(SendOutcome.QUEUED, push_failure=Cause.PUSH_FAILED)
OURS = {"command_uuid": "C1", "request_type": "RestartDevice"}


@pytest.fixture
def server(stack, device):
    return stack.enter_context(FakeNanoMdm([device]))


@pytest.mark.parametrize(
    ("status", "body", "sent"),
    [
        (200, OURS | {"no_push": True, "status": {"U1": {"push_result": "P1"}}}, QUEUED),
        (200, OURS, UNWOKEN),
        (200, {}, UNKNOWN),
        (200, OURS | {"status": {"U1": {"command_error": "disk full"}}}, UNKNOWN),
        (200, OURS | {"status": {"u1": {"command_error": "disk full"}}}, UNKNOWN),
        (
            207,
            OURS | {"status": {"U1": {"push_error": "Unregistered"}}},
            SendResult(SendOutcome.QUEUED, push_failure=Cause.PUSH_REJECTED),
        ),
        (400, b"Bad Request", REFUSED),
        (401, b"Unauthorized", KEY_REFUSED),
        (403, b"Forbidden", KEY_REFUSED),
        (404, b"404 page not found", REFUSED),
        (413, b"Too Large", REFUSED),
        (500, {"command_error": "decoding command: EOF"}, REFUSED),
        (500, OURS | {"push_error": "no push certificate"}, UNWOKEN),
        (500, OURS | {"command_error": "commit: broken pipe"}, UNKNOWN),
        (500, OURS | {"command_error": {"odd": "shape"}}, UNKNOWN),
        (500, OURS | {"push_error": "nil", "command_error": "nil API result"}, UNKNOWN),
        (500, OURS, UNKNOWN),
        (500, b"null", UNKNOWN),
        (503, b"Service Unavailable", UNKNOWN),
        (504, b"Gateway Timeout", UNKNOWN),
    ],
)
def test_status_table(answering, device, status, body, sent):
    order = order_for(device, command_id="C1", record_id="U1")
    assert send(answering(Response(status, body)), order) == sent


@pytest.mark.parametrize(
    ("storage", "runs", "knows_its_devices"),
    [
        (Storage.MYSQL, 1, True),
        (Storage.POSTGRESQL, 1, True),
        (Storage.SQL_DELETING, 2, True),
        (Storage.KEY_VALUE, 1, False),
        (Storage.FILE, 2, False),
    ],
)
def test_what_each_storage_does_with_a_repeated_id_and_a_stranger(
    server, gateway, device, storage, runs, knows_its_devices
):
    server.storage = storage
    order = order_for(device)
    assert [send(gateway, order), send(gateway, order)] == [QUEUED, QUEUED]
    assert device.ran.total() == runs
    to_stranger = send(gateway, order_for(device, record_id="STRANGER"))
    assert (to_stranger.cause is Cause.NOT_ENROLLED) is knows_its_devices


@pytest.fixture
def deferring(server, gateway, device):
    """A device that has put off a profile, on the default storage."""
    server.storage, device.defers = Storage.KEY_VALUE, {"InstallProfile"}
    send(gateway, order_for(device, InstallProfile("wifi")))
    return device


def test_the_default_storage_repeats_the_last_command_and_drops_the_deferred(gateway, deferring):
    send(gateway, order_for(deferring))
    deferring.defers = ()
    gateway.wake(deferring.udid)
    assert deferring.ran == {"RestartDevice": 2}


@pytest.mark.parametrize("faults", [[], [Fault.REPLY_LOST]])
def test_a_query_takes_the_repeat_for_a_command_behind_others(server, gateway, deferring, faults):
    server.next_faults.extend(faults)
    send(gateway, order_for(deferring, Lock(), behind_others=True))
    assert deferring.ran == {"DeviceLock": 1, "DeviceInformation": 2}


def test_a_command_that_is_safe_to_repeat_goes_alone(gateway, device):
    send(gateway, order_for(device, Query("apps"), behind_others=True))
    assert device.queued == {"InstalledApplicationList": 1}


def test_no_query_follows_a_command_that_was_refused(server, gateway, device):
    server.next_faults.append(Fault.THROTTLED)
    send(gateway, order_for(device, behind_others=True))
    assert not device.queued


@pytest.mark.parametrize("storage", [Storage.POSTGRESQL, Storage.KEY_VALUE])
@pytest.mark.parametrize("own_case", [str.upper, str.lower])
def test_storage_that_minds_case_gets_the_devices_own(server, gateway, device, storage, own_case):
    device.udid = own_case("00008103-001A2B3C4D5E6F70")
    server.storage, server.devices = storage, {device.udid: device}
    assert send(gateway, order_for(device, record_id=device.udid.lower())) == QUEUED
    assert device.ran == {"RestartDevice": 1}


def test_without_a_push_certificate_no_device_is_woken(server, gateway, device):
    server.has_certificate = False
    assert send(gateway, order_for(device)) == UNWOKEN


def test_the_push_is_a_request_of_its_own(server, gateway, device):
    send(gateway, order_for(device))
    assert (server.requests, device.pushes) == ({"enqueue": 1, "push": 1}, 1)


def test_a_push_that_hangs_leaves_the_command_queued(stack, connect, device):
    def handle(request):
        if request.path.startswith("/v1/push/"):
            slow.stall()
        return Response(200, OURS)

    slow = stack.enter_context(Loopback(handle))
    assert send(connect(url=slow.url), order_for(device, command_id="C1"), 0.5) == UNWOKEN


def test_an_enrolment_from_start_to_end(server, gateway):
    [ipad] = make_devices(1, first=1, platform="ios")
    now = server.now()
    server.now = lambda: now
    server.enrol(ipad)
    server.check_in(ipad)
    server.check_out(ipad)
    assert [e for each in server.webhooks.take() for e in gateway.read_webhook(*each)] == [
        Enrolled(ipad.udid, ipad.serial, now, Platform.IOS, PUSH_TOPIC),
        TokenUpdated(ipad.udid, now, ipad.unlock_token, PUSH_TOPIC),
        Heartbeat(ipad.udid, now, asks_for_work=True),
        CheckedOut(ipad.udid, now),
    ]


def test_enrolling_again_drops_the_queue(server, gateway, device):
    device.behaviour = Behaviour.OFFLINE
    send(gateway, order_for(device))
    device.behaviour = Behaviour.ACKNOWLEDGE
    server.enrol(device)
    gateway.wake(device.udid)
    assert not device.ran


def test_a_command_queued_once_runs_again_if_its_result_is_not_stored(gateway, device):
    device.unstored_results = 1
    send(gateway, order_for(device))
    assert (device.queued.total(), device.ran.total()) == (1, 2)


def test_a_connector_without_a_secret_accepts_no_webhook(server, connect):
    gateway = connect(webhook_secret_env=None)
    server.webhooks.secret = ""
    server.check_in()
    with pytest.raises(Refusal, match="no webhook secret"):
        gateway.read_webhook(*server.webhooks.take()[0])


def test_webhooks_that_are_lost_repeated_and_reordered_are_still_signed(stack, server, gateway):
    heard = []

    def receive(request):
        heard.extend(
            event.record_id for event in gateway.read_webhook(request.body, request.headers)
        )
        return Response(200)

    webhooks = server.webhooks
    webhooks.url, webhooks.concurrency = stack.enter_context(Loopback(receive)).url, 1
    webhooks.lose = webhooks.repeat = webhooks.reorder = 0.2
    server.check_in(*make_devices(100))
    webhooks.drain()
    assert webhooks.statuses == {200: len(heard)}
    assert 60 < len(set(heard)) < min(100, len(heard))
    assert heard != sorted(heard)


@pytest.mark.parametrize(
    ("topic", "tells_expiry"), [(None, True), ("another", True), (PUSH_TOPIC, False)]
)
def test_a_probe_passes_without_a_date(server, gateway, topic, tells_expiry):
    server.tells_expiry = tells_expiry
    assert probe(gateway, topic).push_expires is None
