"""The gateway to a Fleet server."""

import base64
from collections.abc import Iterator, Sequence
from functools import partial
from urllib.parse import quote
from uuid import uuid4

from bulkjobs.adapters.connectors.apple.identifiers import is_id, is_same_id, usual_spelling
from bulkjobs.adapters.connectors.apple.sending import send_command
from bulkjobs.adapters.connectors.fleet.hosts import list_hosts
from bulkjobs.adapters.connectors.fleet.outcomes import judge, judge_ping
from bulkjobs.adapters.connectors.fleet.results import read_results
from bulkjobs.adapters.connectors.kit.access import Access
from bulkjobs.adapters.connectors.kit.client import Client
from bulkjobs.adapters.connectors.kit.documents import as_document, as_time
from bulkjobs.adapters.connectors.kit.replies import KEY_REFUSED, Reply, RequestFailed
from bulkjobs.adapters.connectors.kit.sending import one_by_one
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.inventory.rows import InventoryRow
from bulkjobs.domain.remote.connectors import Connector
from bulkjobs.domain.remote.messages import AttemptRef, CommandRequest, Event, SendResult
from bulkjobs.ports.gateway import ServerStatus

_API = "/api/v1/fleet"


def connect(access: Access) -> "FleetGateway":
    return FleetGateway(access)


class FleetGateway:
    def __init__(self, access: Access) -> None:
        self._client = Client(access, lambda _: f"Bearer {access.key}")

    def send(self, requests: Sequence[CommandRequest], within: float) -> list[SendResult]:
        return one_by_one(requests, within, partial(send_command, enqueue=self._enqueue))

    def wake(self, udid: str) -> Cause | None:
        if not is_id(udid):
            return Cause.PUSH_REJECTED
        try:
            found = self._get(f"/hosts/identifier/{udid}?exclude_software=true")
            if found.status not in (200, 404):
                return Cause.PUSH_FAILED
            host = as_document(found.body.get("host"))
            # An identifier also matches host names and serials.
            if not (is_same_id(host.get("uuid"), udid) and type(host.get("id")) is int):
                return Cause.PUSH_REJECTED
            ping = f"/hosts/{host['id']}/apns_ping"
            return judge_ping(self._client.request("POST", _API + ping))
        except RequestFailed:
            return Cause.PUSH_FAILED

    def poll(self, attempts: Sequence[AttemptRef]) -> Iterator[Event]:
        for each in attempts:
            if found := read_results(
                self._results(each.command_id), each.command_id, each.record_id
            ):
                yield found

    def devices(self) -> Iterator[InventoryRow]:
        with self._client.refusing("Its list of hosts was not read to the end."):
            yield from list_hosts(lambda path: self._client.page(_API + path))

    def probe(self, connector: Connector) -> ServerStatus:
        with self._client.refusing():
            version = self._get("/version").version()
            # A role such as GitOps may run commands, yet never see how they ended.
            if self._results(str(uuid4())).outcome() == KEY_REFUSED:
                advice = "Give its Fleet user the role of maintainer or admin."
                raise RequestFailed(
                    KEY_REFUSED, f"has a key that may not read command results. {advice}"
                )
            # No date is no fault: Apple MDM may be off, or this role may not see the certificate.
            certificate = self._get("/apns")
        return ServerStatus(version, as_time(certificate.body.get("renew_date")))

    def close(self) -> None:
        self._client.close()

    def _enqueue(self, request: CommandRequest, command: bytes, deadline: float) -> SendResult:
        # Fleet finds a host in any case, but its push token only in the device's own.
        hosts = [usual_spelling(request.record_id)]
        run = {"command": base64.b64encode(command).decode(), "host_uuids": hosts}
        reply = self._client.request("POST", f"{_API}/commands/run", json=run, deadline=deadline)
        return judge(reply, request)

    def _results(self, command_id: str) -> Reply:
        return self._get(f"/commands/results?command_uuid={quote(command_id, safe='')}")

    def _get(self, path: str) -> Reply:
        return self._client.request("GET", _API + path)
