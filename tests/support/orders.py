"""Orders and profiles for the tests of connectors."""

import plistlib
from dataclasses import replace
from typing import Any
from uuid import uuid4

from bulkjobs.domain.inventory.rows import Platform
from bulkjobs.domain.operations import commands
from bulkjobs.domain.operations.base import RemoteOperation
from bulkjobs.domain.remote.messages import CommandRequest
from bulkjobs.domain.remote.profiles_and_apps import ManagedApp
from tests.support.apple_devices import Device

# Each operation, and the request type that it becomes.
REQUEST_TYPES: dict[RemoteOperation, str] = {
    commands.Query(): "DeviceInformation",
    commands.Query("apps"): "InstalledApplicationList",
    commands.Query("profiles"): "ProfileList",
    commands.Query("certificates"): "CertificateList",
    commands.SetName(): "Settings",
    commands.ApplySettings("wifi"): "InstallProfile",
    commands.InstallProfile("wifi"): "InstallProfile",
    commands.RemoveProfile("wifi"): "RemoveProfile",
    commands.InstallApp("notes"): "InstallApplication",
    commands.RemoveApp("notes"): "RemoveApplication",
    commands.Lock(): "DeviceLock",
    commands.Erase(): "EraseDevice",
    commands.Restart(): "RestartDevice",
    commands.ShutDown(): "ShutDownDevice",
    commands.ClearPasscode(): "ClearPasscode",
    commands.EnableLostMode("Call the office"): "EnableLostMode",
    commands.DisableLostMode(): "DisableLostMode",
}


def profile(*payload_types: str, **keys: Any) -> bytes:
    """An unsigned profile with one payload of each type."""
    return plistlib.dumps(
        {
            "PayloadType": "Configuration",
            "PayloadIdentifier": "org.example.wifi",
            "PayloadContent": [{"PayloadType": each} for each in payload_types],
            **keys,
        }
    )


def order_for(
    device: Device, operation: RemoteOperation | None = None, **changes: Any
) -> CommandRequest:
    """An order, to restart unless told otherwise, with all that any operation could need."""
    order = CommandRequest(
        str(uuid4()),
        device.udid,
        operation or commands.Restart(),
        Platform(device.platform),
        argument="Cart 7 <A & B>",
        app=ManagedApp("notes", "org.example.notes", store_id=361285480),
        profile_identifier="org.example.wifi",
        profile_content=b"<a profile>",
        pin="013579",
        unlock_token=device.unlock_token,
    )
    return replace(order, **changes)
