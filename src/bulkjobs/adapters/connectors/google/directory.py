"""The Directory API's ChromeOS devices: where they are, and two ways in."""

import re

from bulkjobs.adapters.connectors.google import errors
from bulkjobs.adapters.connectors.google.fields import WANTED
from bulkjobs.adapters.connectors.google.signing_in import FULL_SCOPE, READ_SCOPE, tokens
from bulkjobs.adapters.connectors.kit.access import Access
from bulkjobs.adapters.connectors.kit.client import Client
from bulkjobs.adapters.connectors.kit.documents import Document, as_text
from bulkjobs.adapters.connectors.kit.pace import Rate
from bulkjobs.adapters.connectors.kit.replies import Reply

DEVICES = "/admin/directory/v1/customer/my_customer/devices/chromeos"
ONE_RECORD = {"projection": "FULL", "fields": WANTED}

_ID = re.compile(r"[A-Za-z0-9_-]{1,128}")


class Directory:
    """The `reader` makes do with the read-only scope, so that a sync needs no more."""

    def __init__(self, access: Access) -> None:
        rate = Rate(access, int(access.connector.settings["requests_per_minute"]), 60)
        reading, writing = tokens(access, FULL_SCOPE, READ_SCOPE), tokens(access, FULL_SCOPE)
        self.reader = Client(access, reading, rate=rate, throttled=errors.pause_after_read)
        self.writer = Client(access, writing, rate=rate, throttled=errors.pause_after_write)

    def record(self, device_id: str, deadline: float | None = None) -> Document | None:
        """None if Google has no such device."""
        if not is_id(device_id):
            return None
        path = f"{DEVICES}/{device_id}"
        reply = self.reader.request("GET", path, query=ONE_RECORD, deadline=deadline)
        if shows(reply, device_id):
            return reply.body
        if reply.is_gone:
            return None
        raise errors.fault(reply)

    def close(self) -> None:
        self.reader.close()
        self.writer.close()


def is_id(value: object) -> bool:
    """Such an id is safe in a path as it is."""
    return bool(_ID.fullmatch(as_text(value)))


def shows(reply: Reply, device_id: str) -> bool:
    return reply.status == 200 and as_text(reply.body.get("deviceId")).lower() == device_id.lower()
