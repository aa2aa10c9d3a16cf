"""The gateway to a NanoMDM server."""

import base64
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from urllib.parse import quote
from uuid import uuid4

from bulkjobs.adapters.connectors.apple.identifiers import is_id, usual_spelling
from bulkjobs.adapters.connectors.apple.sending import send_command
from bulkjobs.adapters.connectors.kit.access import Access
from bulkjobs.adapters.connectors.kit.client import PATIENCE, Client
from bulkjobs.adapters.connectors.kit.documents import as_time
from bulkjobs.adapters.connectors.kit.replies import QUEUED, UNKNOWN, Reply, RequestFailed
from bulkjobs.adapters.connectors.kit.sending import one_by_one
from bulkjobs.adapters.connectors.nanomdm.outcomes import judge, judge_push, knows_device
from bulkjobs.adapters.connectors.nanomdm.webhooks import read_webhook
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.operations.commands import Query
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.domain.remote.connectors import Connector
from bulkjobs.domain.remote.messages import CommandRequest, Event, SendResult
from bulkjobs.ports.gateway import ServerStatus


def connect(access: Access) -> "NanoMdmGateway":
    return NanoMdmGateway(access)


class NanoMdmGateway:
    def __init__(self, access: Access) -> None:
        self._access, self._client = access, Client(access, self._basic)

    def send(self, requests: Sequence[CommandRequest], within: float) -> list[SendResult]:
        return one_by_one(requests, within, self._send)

    def wake(self, udid: str) -> Cause | None:
        if not is_id(udid):
            return Cause.PUSH_REJECTED
        deadline = time.monotonic() + PATIENCE
        return self._wake(self._spelling(udid, deadline), deadline)

    def read_webhook(self, body: bytes, headers: Mapping[str, str]) -> Sequence[Event]:
        if not (secret := self._access.webhook_secret):
            variable = self._access.connector.webhook_secret_env
            step = f"Set {variable}." if variable else "Check the secret key, or give it one."
            raise Refusal(Code.MISCONFIGURED, f"The connector has no webhook secret here. {step}")
        return read_webhook(body, headers, secret)

    def probe(self, connector: Connector) -> ServerStatus:
        with self._client.refusing():
            version = self._client.request("GET", "/version").version()
            # The version needs no key, so this is what checks it. The key was good if the
            # answer is 400 (no topic, or a server too old to tell) or 500 (an unknown topic).
            topic = quote(connector.push_topic or "", safe="")
            certificate = self._client.request("GET", f"/v1/pushcert?topic={topic}")
            if certificate.status not in (200, 400, 500):
                raise certificate.fault()
        expires = as_time(certificate.body.get("not_after"))
        return ServerStatus(version, expires, lacks_webhook_secret=not self._access.webhook_secret)

    def close(self) -> None:
        self._client.close()

    def _send(self, request: CommandRequest, deadline: float) -> SendResult:
        request = replace(request, record_id=self._spelling(request.record_id, deadline))
        sent = send_command(request, deadline, self._enqueue)
        # If the command is there after all, only its receipt can tell us.
        if sent not in (QUEUED, UNKNOWN):
            return sent
        if request.behind_others and not request.operation.effect.safe_to_repeat:
            self._shield(request, deadline)
        failure = self._wake(request.record_id, deadline)
        # A server that lost one reply says nothing of its push service by losing the next.
        return replace(sent, push_failure=failure) if sent == QUEUED else sent

    def _enqueue(self, request: CommandRequest, command: bytes, deadline: float) -> SendResult:
        # With a push in the same request, a slow push service would put the command in doubt.
        path = f"/v1/enqueue/{request.record_id}?nopush=1"
        reply = self._client.request(
            "PUT",
            path,
            deadline=deadline,
            content=command,
            headers={"content-type": "application/xml"},
        )
        return judge(reply, request)

    def _shield(self, request: CommandRequest, deadline: float) -> None:
        """Key-value storage serves a queue's last command twice if an earlier one is deferred.

        So a query goes last, and one that a locked device still answers: were it left deferred,
        it would bring the same fault on the next command.
        """
        send_command(
            CommandRequest(str(uuid4()), request.record_id, Query()), deadline, self._enqueue
        )

    def _spelling(self, udid: str, deadline: float) -> str:
        """The id under which the server has the device. Only a push can tell.

        MySQL queues under any case but pushes under one, and other storage matches exactly.
        """
        if (usual := usual_spelling(udid)) != udid:
            with suppress(RequestFailed):
                if knows_device(self._push(udid, (time.monotonic() + deadline) / 2), udid):
                    return udid
        return usual

    def _wake(self, udid: str, deadline: float) -> Cause | None:
        try:
            return judge_push(self._push(udid, deadline), udid)
        except RequestFailed:
            return Cause.PUSH_FAILED

    def _push(self, udid: str, deadline: float) -> Reply:
        deadline = min(deadline, time.monotonic() + PATIENCE)
        return self._client.request("GET", f"/v1/push/{udid}", deadline=deadline)

    def _basic(self, _: float) -> str:
        if not (key := self._access.key):
            raise self._access.unusable()
        credentials = f"nanomdm:{key}".encode(errors="surrogateescape")
        return f"Basic {base64.b64encode(credentials).decode()}"
