"""The vendors' fakes, each with a diary of what it was sent and what it showed."""

from collections import deque
from dataclasses import replace
from typing import ClassVar

from tests.faults.checker.evidence import Received, Shown, VendorRecord
from tests.support.vendors.base import FakeVendor
from tests.support.vendors.google import FakeGoogle, status_of
from tests.support.vendors.intune import FakeIntune
from tests.support.vendors.jamf import FakeJamf
from tests.support.vendors.records import Command, Record, State
from tests.support.vendors.snipeit import FakeSnipeIt
from tests.support.vendors.traffic import Call

_ANSWERS = {State.DONE: "Acknowledged", State.FAILED: "Error"}
_OPERATIONS = {"DISABLE": "device.enableLostMode", "REENABLE": "device.disableLostMode"}


class Vendor(FakeVendor):
    manages: ClassVar[tuple[str, ...]] = ()  # the platforms of the devices that it alone commands
    takes: ClassVar[tuple[str, ...]] = ()  # the commands that clients send them
    holds: ClassVar[tuple[str, ...]] = ()  # the connectors whose devices it also has records of
    writes: ClassVar[tuple[str, ...]] = ("location", "asset_tag")

    def __init__(self) -> None:
        super().__init__()
        self.log = deque(maxlen=0)
        self.shown: list[Shown] = []
        self._changes: list[Received] = []
        self._ever: list[Record] = []
        self._call = Call.OTHER  # of the request in hand

    def add(self, *arguments, **fields) -> Record:
        self._ever.append(record := super().add(*arguments, **fields))
        return record

    def expire_tokens(self) -> None:
        with self._lock:
            self.tokens.clear()

    def held(self) -> dict[str, VendorRecord]:
        return {
            self._link(each): VendorRecord(self.kind, each.serial, each.fields, bool(self.writes))
            for each in self._ever
        }

    def received(self) -> list[Received]:
        with self._lock:
            return [*map(self._as_received, self.commands.values()), *self._changes]

    def is_reached(self) -> bool:
        """By a command, or by a write where it takes no commands."""
        return any(not (self.takes and got.values) for got in self.received())

    def _link(self, record: Record) -> str:
        """The id by which the product knows it."""
        return record.id

    def _as_received(self, command: Command) -> Received:
        about = self._link(command.record), command.operation, command.queued_at
        return Received(*about, _ANSWERS.get(command.state), reference=command.id)

    def _note_change(self, record: Record, operation: str, status: str, values=None) -> None:
        self._changes.append(Received(self._link(record), operation, self.now(), status, values))

    def _note_read(self, record: Record, **more: str) -> None:
        if self._call is Call.READ:
            self.shown.append(Shown(self._link(record), self.now(), record.fields | more))

    def _write(self, record, values) -> None:
        super()._write(record, values)
        self._note_change(record, "device.writeBack", "Acknowledged", dict(values))

    def _respond(self, request, route, fault):
        self._call = route.call
        response = super()._respond(request, route, fault)
        # Unless it is told, a connector pauses for up to a minute, and meets no other fault.
        is_throttled = response and response.status == 429
        return replace(response, headers={"Retry-After": "0.1"}) if is_throttled else response


class Google(Vendor, FakeGoogle):
    manages, holds = ("chromeos",), ("mdm",)
    takes = ("device.restart", "device.enableLostMode", "device.disableLostMode")

    def _set_status(self, record, action, body) -> dict:
        result = super()._set_status(record, action, body)
        status = "Error" if "error" in result else "Acknowledged"
        self._note_change(record, _OPERATIONS[action], status)
        return result

    def _shown(self, record):
        self._note_read(record, status=status_of(record))
        return super()._shown(record)


class Jamf(Vendor, FakeJamf):
    manages = ("macos", "ios")
    takes = (*Google.takes, "device.lock", "device.shutDown", "device.setName")

    def _link(self, record):
        return "{family}/{id}/{management}".format_map(record.extra)

    def _as_received(self, command):
        return super()._as_received(command)._replace(pin=command.body.get("pin"))

    def _shown(self, record):
        self._note_read(record)
        return super()._shown(record)


class Intune(Vendor, FakeIntune):
    manages, writes = ("macos", "windows"), ()
    takes = ("device.restart", "device.lock", "device.shutDown")

    def _as_received(self, command):
        pin = (command.body or {}).get("macOsUnlockCode")
        return super()._as_received(command)._replace(reference=None, pin=pin)

    def _device(self, record, *arguments):
        self._note_read(record)
        return super()._device(record, *arguments)

    def _answered(self, command):
        """An erased device enrols again, under a new id."""
        super()._answered(command)
        if (old := command.record).id not in self.records:
            self.add(old.serial, old.platform)


class SnipeIt(Vendor, FakeSnipeIt):
    holds = ("mdm", "google", "jamf")

    @property
    def settings(self):
        return super().settings | {"create_locations": "yes"}

    def _asset(self, record):
        self._note_read(record)
        return super()._asset(record)
