import plistlib

import pytest

from bulkjobs.adapters.connectors.apple.commands import Unwritable, write_command
from bulkjobs.adapters.connectors.apple.support import COMMANDS
from bulkjobs.domain.inventory.rows import Platform
from bulkjobs.domain.operations import commands
from bulkjobs.domain.operations.base import RemoteOperation
from bulkjobs.domain.remote.profiles_and_apps import ManagedApp
from tests.support.apple_devices import Device
from tests.support.orders import REQUEST_TYPES, order_for

IPAD = Device("S1", "U1", "ios")
VOLUME = {"Options": {"PurchaseMethod": 1}}


def keys(operation, **changes):
    command = plistlib.loads(write_command(order_for(IPAD, operation, **changes)))["Command"]
    del command["RequestType"]
    return command


def test_no_operation_is_left_out_of_these_tests():
    assert {operation.name for operation in REQUEST_TYPES} == set(COMMANDS)


@pytest.mark.parametrize(("operation", "request_type"), REQUEST_TYPES.items())
def test_each_operation_is_written_under_our_id(operation, request_type):
    written = write_command(order_for(IPAD, operation, command_id="C1"))
    plist = plistlib.loads(written)
    assert written.startswith(b"<?xml")  # NanoMDM's SQL schemas check this
    assert (plist["CommandUUID"], plist["Command"]["RequestType"]) == ("C1", request_type)


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        (
            commands.SetName(),
            {"Settings": [{"Item": "DeviceName", "DeviceName": "Cart 7 <A & B>"}]},
        ),
        (commands.InstallProfile("wifi"), {"Payload": b"<a profile>"}),
        (commands.RemoveProfile("wifi"), {"Identifier": "org.example.wifi"}),
        (commands.InstallApp("notes"), {"iTunesStoreID": 361285480, **VOLUME}),
        (commands.RemoveApp("notes"), {"Identifier": "org.example.notes"}),
        (commands.Lock("Call us"), {"Message": "Call us"}),
        (commands.Lock(), {"Message": "This device is locked."}),
        (commands.Erase(), {}),
        (commands.Restart(), {}),
        (commands.ClearPasscode(), {"UnlockToken": IPAD.unlock_token}),
        (commands.EnableLostMode("Call us"), {"Message": "Call us"}),
    ],
)
def test_a_command_holds_its_own_keys_and_no_others(operation, expected):
    assert keys(operation) == expected


@pytest.mark.parametrize("platform", [Platform.MACOS, None])
def test_what_may_be_a_mac_gets_a_macs_keys(platform):
    erase = {"PIN": "013579", "ObliterationBehavior": "DoNotObliterate"}
    assert keys(commands.Erase(), platform=platform) == erase
    assert keys(commands.Lock("Hi"), platform=platform) == {"PIN": "013579", "Message": "Hi"}
    assert keys(commands.InstallApp("notes"), platform=platform)["InstallAsManaged"] is True


def test_visionos_takes_no_lock_message():
    assert keys(commands.Lock("Call us"), platform=Platform.VISIONOS) == {}


def test_an_app_is_named_in_one_way_only():
    install, url = commands.InstallApp("a"), "https://example.org/a.plist"
    assert keys(install, app=ManagedApp("a", "org.a", manifest_url=url)) == {"ManifestURL": url}
    assert keys(install, app=ManagedApp("a", "org.a")) == {"Identifier": "org.a", **VOLUME}


def test_the_information_query_asks_for_the_serial():
    assert "SerialNumber" in keys(commands.Query())["Queries"]


@pytest.mark.parametrize(
    ("operation", "changes"),
    [
        (commands.SetName(), {"argument": None}),
        (commands.SetName(), {"argument": "a\x00b"}),
        (commands.SetName(), {"argument": "a\ud800"}),
        (commands.RemoveApp("a"), {"app": None}),
        (commands.InstallApp("a"), {"app": ManagedApp("a", "org.a", store_id=2**70)}),
        (commands.ClearPasscode(), {"unlock_token": None}),
        (RemoteOperation(), {}),
    ],
)
def test_an_order_that_cannot_be_written_says_so(operation, changes):
    with pytest.raises(Unwritable):
        keys(operation, **changes)
