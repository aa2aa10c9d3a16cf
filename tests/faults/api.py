"""The two servers as their clients meet them, with a count of every answer."""

import http.client
import json
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from tests.faults.checker.evidence import Violation
from tests.faults.servers import Server

NO_ANSWER = 0
IN_DOUBT = (NO_ANSWER, 503)
_SECONDS = 120  # more than the product lets a request wait for a lock
_TAKEN, _UNCHECKED = "taken", "spooled unchecked"
_NEVER_FAILS = "the API never fails"


class Answer(NamedTuple):
    status: int
    body: Any = None

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300


class Api:
    def __init__(self, servers: Sequence[Server]) -> None:
        self.servers = servers
        self.statuses: Counter[int] = Counter()
        self.webhooks: Counter[str] = Counter()  # by what became of them
        self.told_of_full_disk = 0
        self.violations: list[Violation] = []

    def ask(
        self,
        server: Server,
        method: str,
        path: str,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Answer:
        began, what = time.monotonic(), f"{method} {path}"
        try:
            answer = _request(server.port, method, path, body, headers or {})
        except TimeoutError:
            self.violations.append(Violation(_NEVER_FAILS, f"{what} hung"))
            answer = Answer(NO_ANSWER)
        if answer.status >= 500 and answer.status != 503:
            self.violations.append(Violation(_NEVER_FAILS, f"{what} answered {answer.status}"))
        elif answer.status == NO_ANSWER and server.killed_until < began:
            self.violations.append(Violation("a restart drops nothing", f"{what} got no answer"))
        self.statuses[answer.status] += 1
        self.told_of_full_disk += answer.status == 503 and "is full" in str(answer.body)
        return answer

    def post_webhook(
        self, server: Server, path: str, body: bytes, headers: Mapping[str, str]
    ) -> bool:
        """Whether it must reach the tables."""
        began = time.monotonic()
        answer = self.ask(server, "POST", path, body, headers)
        if answer.ok:
            fate = _TAKEN
        elif answer.status == NO_ANSWER:
            fate = "cut off by a kill"
        elif answer.status == 503 and server.misconfigured_until > began:
            # It could not check the signature, or seal a token, and had only the spool to turn to.
            fate = "met a wrong key and a full spool" if server.full_until > began else _UNCHECKED
        else:
            fate = "refused"
            self.violations.append(Violation("a signed webhook is taken", f"it got {answer}"))
        self.webhooks[fate] += 1
        return fate in (_TAKEN, _UNCHECKED)


def is_ready(server: Server) -> bool:
    return _request(server.port, "GET", "/readyz", None, {}).ok


def is_up(server: Server) -> bool:
    """The request waits in the socket for a server that is starting."""
    return _request(server.port, "GET", "/healthz", None, {}).ok


def _request(
    port: int, method: str, path: str, body: bytes | None, headers: Mapping[str, str]
) -> Answer:
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=_SECONDS)) as connection:
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            content = response.read()
        except (ConnectionError, http.client.HTTPException):
            return Answer(NO_ANSWER)
    is_json = "json" in response.getheader("content-type", "")
    return Answer(response.status, json.loads(content) if is_json else None)
