"""The two servers as their clients meet them, with a count of every answer."""

import http.client
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

NO_ANSWER = 0
IN_DOUBT = (NO_ANSWER, 503)
_SECONDS = 120  # more than the product lets a request wait for a lock


class Answer(NamedTuple):
    status: int
    body: Any = None

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300


class Api:
    def __init__(self, ports: Sequence[int]) -> None:
        self.ports = ports
        self.statuses: Counter[int] = Counter()
        self.failures: list[str] = []

    def ask(
        self,
        port: int,
        method: str,
        path: str,
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Answer:
        try:
            answer = _request(port, method, path, body, headers or {})
        except TimeoutError:
            self.failures.append(f"{method} {path} hung")
            answer = Answer(NO_ANSWER)
        if answer.status >= 500 and answer.status != 503:
            self.failures.append(f"{method} {path} answered {answer.status}")
        self.statuses[answer.status] += 1
        return answer


def is_ready(port: int) -> bool:
    return _request(port, "GET", "/readyz", None, {}).ok


def is_listening(port: int) -> bool:
    return _request(port, "GET", "/healthz", None, {}).ok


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
