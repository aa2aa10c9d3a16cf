"""Apple's commands in Jamf Pro's spelling. Each goes alone, since a reply names no device."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from bulkjobs.adapters.connectors.apple.commands import Unwritable, command_for
from bulkjobs.adapters.connectors.jamf.api import Api
from bulkjobs.adapters.connectors.jamf.records import Family, RecordId, as_uuid
from bulkjobs.adapters.connectors.jamf.refusals import judge_failure
from bulkjobs.adapters.connectors.kit.documents import Document, as_documents
from bulkjobs.adapters.connectors.kit.replies import NOT_ENROLLED, UNWRITABLE
from bulkjobs.domain.inventory.rows import Platform
from bulkjobs.domain.operations import commands
from bulkjobs.domain.remote.messages import CommandRequest, SendOutcome, SendResult

PATH = "/api/v2/mdm/commands"
VIEW = "View MDM command information in Jamf Pro API"  # sending needs it too

_ADVICE = "Jamf Pro would not queue it. Check that the device is managed, and can take it."
_PLATFORMS = {Family.COMPUTER: Platform.MACOS, Family.MOBILE: Platform.IOS}


class Command(NamedTuple):
    type: str
    for_computers: str | None  # this and the next are its name in a privilege
    for_mobile_devices: str
    keys: Mapping[str, str] = {}  # Jamf Pro's, by Apple's

    def privilege(self, family: Family) -> str | None:
        if family is Family.MOBILE:
            return f"Send Mobile Device {self.for_mobile_devices} Command"
        return self.for_computers and f"Send Computer {self.for_computers} Command"


COMMANDS = {
    commands.Lock.name: Command(
        "DEVICE_LOCK", "Remote Lock", "Remote Lock", {"Message": "message", "PIN": "pin"}
    ),
    # Not the inventory's own erase, which cannot stop a Mac from wiping itself after an error.
    commands.Erase.name: Command(
        "ERASE_DEVICE",
        "Remote Wipe",
        "Remote Wipe",
        {"PIN": "pin", "ObliterationBehavior": "obliterationBehavior"},
    ),
    commands.Restart.name: Command("RESTART_DEVICE", "Restart", "Restart Device"),
    commands.ShutDown.name: Command("SHUT_DOWN_DEVICE", "Shut Down", "Shut Down"),
    commands.EnableLostMode.name: Command(
        "ENABLE_LOST_MODE", None, "Lost Mode", {"Message": "lostModeMessage"}
    ),
    commands.DisableLostMode.name: Command("DISABLE_LOST_MODE", None, "Lost Mode"),
    commands.SetName.name: Command(
        "SETTINGS", None, "Set Device Name", {"DeviceName": "deviceName"}
    ),
}


def queue(api: Api, record: RecordId, request: CommandRequest, deadline: float) -> SendResult:
    if not record.management_id:
        return NOT_ENROLLED
    command = COMMANDS[request.operation.name]
    try:
        data = _data(
            command, replace(request, platform=request.platform or _PLATFORMS[record.family])
        )
    except Unwritable:
        return UNWRITABLE
    body = {"clientData": [{"managementId": record.management_id}], "commandData": data}
    reply = api.client.request("POST", PATH, json=body, deadline=deadline)
    match reply.status, [as_uuid(each.get("id")) for each in as_documents(reply.json)]:
        case 201, [str(uuid)]:
            return SendResult(SendOutcome.QUEUED, reference=uuid)
    needs = " and ".join(filter(None, (command.privilege(record.family), VIEW)))
    return judge_failure(reply, request, needs, _ADVICE)


def _data(command: Command, request: CommandRequest) -> Document:
    apples = command_for(request)
    [given] = apples.get("Settings", [apples])
    spelled = {theirs: given[key] for key, theirs in command.keys.items() if key in given}
    return {"commandType": command.type, **spelled}
