"""The gateway to a Snipe-IT server."""

from collections.abc import Iterator, Mapping, Sequence

from bulkjobs.adapters.connectors.kit.access import Access
from bulkjobs.adapters.connectors.kit.client import Client
from bulkjobs.adapters.connectors.kit.pace import Connections, Rate
from bulkjobs.adapters.connectors.kit.replies import Reply
from bulkjobs.adapters.connectors.kit.sending import one_by_one
from bulkjobs.adapters.connectors.snipeit.api import API, is_error, page_in, throttled
from bulkjobs.adapters.connectors.snipeit.assets import HARDWARE, is_id, list_assets, row_of
from bulkjobs.adapters.connectors.snipeit.names import LOCATIONS, STATUS_LABELS, Names
from bulkjobs.adapters.connectors.snipeit.privileges import check_privileges
from bulkjobs.adapters.connectors.snipeit.swaps import TEMPORARY
from bulkjobs.adapters.connectors.snipeit.writes import Writer
from bulkjobs.domain.inventory.rows import InventoryRow
from bulkjobs.domain.remote.connectors import Connector
from bulkjobs.domain.remote.messages import CommandRequest, SendResult
from bulkjobs.domain.text import counted
from bulkjobs.ports.gateway import ServerStatus


def connect(access: Access) -> "SnipeItGateway":
    return SnipeItGateway(access)


class SnipeItGateway:
    def __init__(self, access: Access) -> None:
        settings = access.connector.settings
        self._per_minute = int(settings["requests_per_minute"])
        self._with_campus = settings["company_as_campus"] == "yes"
        rate = Rate(access, self._per_minute, 60)
        client = self._client = Client(
            access, lambda _: f"Bearer {access.key}", rate=rate, throttled=throttled
        )
        creates = settings["create_locations"] == "yes"
        creating = Connections(access, 1, "new location") if creates else None
        locations = Names(client, LOCATIONS, "location", creating)
        self._writer = Writer(client, locations, Names(client, STATUS_LABELS, "status label"))

    def devices(self) -> Iterator[InventoryRow]:
        with self._client.refusing("Its list of assets was not read to the end."):
            yield from list_assets(self._client.page, with_campus=self._with_campus)

    def send(self, requests: Sequence[CommandRequest], within: float) -> list[SendResult]:
        return one_by_one(requests, within, self._writer.write)

    def read(self, record_ids: Sequence[str]) -> dict[str, InventoryRow]:
        return {each: row for each in filter(is_id, record_ids) if (row := self._read(each))}

    def probe(self, connector: Connector) -> ServerStatus:
        with self._client.refusing():
            about = self._get(f"{API}/version", {})
            version = about.version()
            missing, notes = check_privileges(self._get, connector)
            notes += self._about_limit(about)
            notes += [] if missing else self._about_swaps()
        return ServerStatus(version, missing=missing, notes=notes)

    def close(self) -> None:
        self._client.close()

    def _read(self, record_id: str) -> InventoryRow | None:
        reply = self._get(f"{HARDWARE}/{record_id}", {})
        if is_error(reply) or reply.body.get("deleted_at"):
            return None
        if reply.status != 200 or str(reply.body.get("id")) != record_id:
            raise reply.fault()
        return row_of(reply.body)

    def _about_limit(self, reply: Reply) -> Iterator[str]:
        limit = reply.header("x-ratelimit-limit")[:9]
        if limit.isdecimal() and int(limit) != self._per_minute:
            yield (
                f"The server allows {int(limit)} requests a minute, and requests_per_minute is "
                f"{self._per_minute}."
            )

    def _about_swaps(self) -> Iterator[str]:
        _, total = page_in(self._get(HARDWARE, {"search": TEMPORARY, "limit": 1}))
        if total:
            yield (
                f"A swap of tags is unfinished on {counted(total, 'asset')}. Unless its job is "
                f"still running, search Snipe-IT for {TEMPORARY} and write those devices back."
            )

    def _get(self, path: str, query: Mapping[str, object]) -> Reply:
        return self._client.request("GET", path, query=query)
