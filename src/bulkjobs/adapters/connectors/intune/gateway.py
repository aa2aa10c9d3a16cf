"""The gateway to Intune."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from bulkjobs.adapters.connectors.intune import progress, records
from bulkjobs.adapters.connectors.intune.graph import APPROVALS, DEVICES, Graph, members
from bulkjobs.adapters.connectors.intune.sending import send
from bulkjobs.adapters.connectors.kit.access import Access
from bulkjobs.adapters.connectors.kit.sending import one_by_one
from bulkjobs.domain.inventory.rows import InventoryRow
from bulkjobs.domain.remote.connectors import Connector
from bulkjobs.domain.remote.messages import AttemptRef, CommandRequest, Event, SendResult
from bulkjobs.ports.gateway import ServerStatus

READ = "DeviceManagementManagedDevices.Read.All"
COMMAND = "DeviceManagementManagedDevices.PrivilegedOperations.All"
READ_APPROVALS = "DeviceManagementRBAC.Read.All"


def connect(access: Access) -> "IntuneGateway":
    return IntuneGateway(Graph(access))


class IntuneGateway:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def devices(self) -> Iterator[InventoryRow]:
        with self._graph.reads.refusing("Its list of devices was not read to the end."):
            yield from records.current_rows(self._graph.all(DEVICES, {"$select": records.FIELDS}))

    def read(self, record_ids: Sequence[str]) -> Mapping[str, InventoryRow]:
        found = {each: self._graph.device(each, records.FIELDS) for each in record_ids}
        return {each: records.as_row(record) for each, record in found.items() if record}

    def send(self, requests: Sequence[CommandRequest], within: float) -> list[SendResult]:
        return one_by_one(requests, within, partial(send, self._graph))

    def poll(self, attempts: Sequence[AttemptRef]) -> Iterator[Event]:
        for each in attempts:
            if news := progress.news_of(each, self._graph.device(each.record_id, progress.FIELDS)):
                yield news

    def probe(self, connector: Connector) -> ServerStatus:
        reads = self._graph.reads
        with reads.refusing():
            reply = reads.request("GET", DEVICES, query={"$select": "id", "$top": 1})
            # To an app with no permission at all, Intune answers 401.
            if reply.status in (401, 403) and reply.error:
                return ServerStatus(missing=[READ])
            members(reply)
            return ServerStatus(notes=list(self._notes()))

    def close(self) -> None:
        self._graph.close()

    def _notes(self) -> Iterator[str]:
        if (permissions := self._graph.permissions()) is None:
            yield f"Reads cannot show whether it has {COMMAND}, which commands need."
        elif COMMAND not in permissions:
            yield f"It can sync, but needs {COMMAND} to send commands."
            return
        if self._graph.reads.request("GET", APPROVALS, query={"$top": 1}).status in (401, 403):
            yield f"Under Multi Admin Approval, it needs {READ_APPROVALS} to hear of a rejection."
