"""One Jamf Pro server: signing in, its version, and its paged lists."""

import re
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import count
from typing import NamedTuple

from bulkjobs.adapters.connectors.jamf import KIND
from bulkjobs.adapters.connectors.kit.access import Access
from bulkjobs.adapters.connectors.kit.client import Client, too_many_requests
from bulkjobs.adapters.connectors.kit.cookies import Cookies
from bulkjobs.adapters.connectors.kit.documents import Document, as_document, as_documents, as_text
from bulkjobs.adapters.connectors.kit.pace import Connections
from bulkjobs.adapters.connectors.kit.replies import UNKNOWN, Reply, RequestFailed
from bulkjobs.adapters.connectors.kit.tokens import Tokens

PAGE_SIZE = 500  # of the 2,000 allowed: extension attributes can make a record large

_ADVICE = (
    "Check the client ID and secret, that the API client is enabled in Jamf Pro, and that the URL "
    "is the server's root, without /api."
)
_QUOTA_VIOLATION = "policies.ratelimit.QuotaViolation"
_QUOTA_PAUSE = 60.0

Parameters = Sequence[tuple[str, object]]
Get = Callable[[str, Parameters], Reply]


class Version(NamedTuple):
    major: int
    minor: int
    patch: int = 0

    def __str__(self) -> str:
        return ".".join(map(str, self))

    @property
    def computers(self) -> str:
        """The path of the computer inventory. A server older than v3 is sure to have v1."""
        number = 4 if self >= (11, 30) else 3 if self >= (11, 23) else 1
        return f"/api/v{number}/computers-inventory"


class Api:
    def __init__(self, access: Access) -> None:
        # Jamf Cloud's nodes can be a minute apart, so a read-back must go where the write went.
        client = partial(
            Client,
            access,
            connections=Connections(access, KIND.connections),
            cookies=Cookies("jpro-ingress", "APBALANCEID"),
            throttled=_throttled,
        )
        self._access, self._login = access, client(None)
        self.client = client(Tokens(self._sign_in, _ADVICE))
        self._lock = threading.Lock()
        self._version: Version | None = None

    def get(self, path: str, query: Parameters, deadline: float | None = None) -> Reply:
        return self.client.request("GET", path, query=query, deadline=deadline)

    def version(self, deadline: float | None = None) -> Version:
        """As last read."""
        with self._lock:
            try:
                return self._version or self.read_version(partial(self.get, deadline=deadline))
            except RequestFailed as fault:
                raise fault.before_the_send() from None

    def read_version(self, get: Get) -> Version:
        reply = get("/api/v1/jamf-pro-version", ())
        found = re.match(r"(\d{1,4})\.(\d{1,4})\.?(\d{1,4})?", as_text(reply.body.get("version")))
        if reply.status != 200 or not found:
            raise reply.fault()
        self._version = Version(*map(int, found.groups("0")))
        return self._version

    def close(self) -> None:
        self.client.close()
        self._login.close()

    def _sign_in(self, deadline: float) -> Reply:
        if not (secret := self._access.key):
            raise self._access.unusable("the API client's secret")
        form = {
            "grant_type": "client_credentials",
            "client_id": self._access.connector.settings["client_id"],
            "client_secret": secret,
        }
        return self._login.post_form("/api/v1/oauth/token", form, deadline)


def listed(get: Get, path: str, query: Parameters, key: str) -> Iterator[Document]:
    """Every result, once each by `key`. Raises `RequestFailed` unless they reach the total."""
    seen: set[str] = set()
    total = 0
    for page in count():
        reply = get(path, [*query, ("page", page), ("page-size", PAGE_SIZE)])
        results, said = _page(reply, key)
        if said < total:  # the rest have moved up, and one has slipped onto a page that is past
            raise RequestFailed(UNKNOWN, "found records deleted while it read them. Try again.")
        total = said
        yield from (news := [each for id_, each in results.items() if id_ not in seen])
        seen.update(results)
        if len(seen) >= total:
            return
        if not news:
            problem = f"got {len(seen):,} of {total:,} records. Try again, or check any proxy."
            raise RequestFailed(UNKNOWN, problem)


def among(field: str, values: Iterable[str]) -> str:
    """A filter. The values are numbers or UUIDs, which need no quotes."""
    return f"{field}=in=({','.join(values)})"


def _page(reply: Reply, key: str) -> tuple[dict[str, Document], int]:
    results, total = reply.body.get("results"), reply.body.get("totalCount")
    by_id = {as_text(each.get(key)): each for each in as_documents(results)}
    if (
        reply.status != 200
        or not isinstance(results, list)
        or type(total) is not int
        or "" in by_id
    ):
        raise reply.fault()
    return by_id, total


def _throttled(reply: Reply) -> float | None:
    """Jamf Pro has no limiter of its own, but a gateway in front of it may."""
    detail = as_document(as_document(reply.body.get("fault")).get("detail"))
    is_over = detail.get("errorcode") == _QUOTA_VIOLATION
    return reply.pause(_QUOTA_PAUSE) if is_over else too_many_requests(reply)
