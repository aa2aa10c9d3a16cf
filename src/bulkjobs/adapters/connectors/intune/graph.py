"""Microsoft Graph: signing in, its quotas, its pages and its errors."""

import base64
import re
import time
from collections.abc import Iterator, Mapping
from urllib.parse import urlsplit

import httpx2

from bulkjobs.adapters.connectors.intune import GRAPH, NATIONAL_GRAPHS
from bulkjobs.adapters.connectors.kit.access import Access
from bulkjobs.adapters.connectors.kit.client import PATIENCE, Client
from bulkjobs.adapters.connectors.kit.documents import (
    Document,
    as_document,
    as_documents,
    as_text,
    read_json,
)
from bulkjobs.adapters.connectors.kit.pace import Rate
from bulkjobs.adapters.connectors.kit.replies import REFUSED, UNKNOWN, Reply, RequestFailed
from bulkjobs.adapters.connectors.kit.tokens import Tokens

DEVICES = "/v1.0/deviceManagement/managedDevices"
APPROVALS = "/beta/deviceManagement/operationApprovalRequests"
GUID = re.compile(r"[0-9a-fA-F-]{36}")

_WINDOW, _REQUESTS, _WRITES = 20, 2_000, 200  # for one app in one directory


class Graph:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._login = Client(access, None, url=access.connector.settings["login_url"])
        advice = "Check its client ID and directory, and that the secret's value has not expired."
        self._tokens = Tokens(self._sign_in, advice)
        self.reads = Client(access, self._tokens, rate=Rate(access, _REQUESTS - _WRITES, _WINDOW))
        self.writes = Client(access, self._tokens, rate=Rate(access, _WRITES, _WINDOW, "writes"))

    def device(self, record_id: str, fields: str, deadline: float | None = None) -> Document | None:
        """None if there is no such record. Only Graph itself can say that one has gone."""
        if not GUID.fullmatch(record_id):
            return None
        path, query = f"{DEVICES}/{record_id}", {"$select": fields}
        reply = self.reads.request("GET", path, query=query, deadline=deadline)
        if reply.is_gone:
            return None
        if reply.status != 200 or as_text(reply.body.get("id")).lower() != record_id.lower():
            raise fault(reply)
        return reply.body

    def all(self, path: str, query: Mapping[str, object]) -> Iterator[Document]:
        """Every member of a collection, once."""
        seen: set[str] = set()
        links, counts = set(), []
        while True:
            reply = self.reads.page(path, query)
            for each in members(reply):
                if each["id"] not in seen:
                    seen.add(each["id"])
                    yield each
            if type(count := reply.body.get("@odata.count")) is int:
                counts.append(count)  # of this page, or of the whole list as it then stood
            if not (link := as_text(reply.body.get("@odata.nextLink"))):
                break
            if link in links:
                raise RequestFailed(UNKNOWN, "got the same page twice. Try again.")
            links.add(link)
            path, query = self._own_path(link), {}
        if len(seen) < (wanted := min(counts, default=0)):
            raise RequestFailed(UNKNOWN, f"got {len(seen):,} of {wanted:,} records. Try again.")

    def permissions(self) -> list[object] | None:
        """Those that the token names. Microsoft does not promise that it can be read."""
        claims = self._tokens(time.monotonic() + PATIENCE).partition(".")[2].partition(".")[0]
        try:
            roles = as_document(read_json(base64.urlsafe_b64decode(claims + "=="))).get("roles")
        except ValueError:
            return None
        return roles if isinstance(roles, list) else None

    def close(self) -> None:
        for client in (self._login, self.reads, self.writes):
            client.close()

    def _sign_in(self, deadline: float) -> Reply:
        connector = self._access.connector
        if not (secret := self._access.key):
            raise self._access.unusable("the value of the app's client secret")
        host = urlsplit(connector.url).hostname
        form = {
            "grant_type": "client_credentials",
            "client_id": connector.settings["client_id"],
            "client_secret": secret,
            "scope": f"https://{host}/.default" if host in NATIONAL_GRAPHS else f"{GRAPH}/.default",
        }
        path = f"/{connector.settings['directory']}/oauth2/v2.0/token"
        return self._login.post_form(path, form, deadline)

    def _own_path(self, link: str) -> str:
        try:
            root, url = str(httpx2.URL(self._access.connector.url + "/")), str(httpx2.URL(link))
            if url.startswith(root):
                return url[len(root) - 1 :]
        except (httpx2.InvalidURL, ValueError):
            pass
        problem = "was sent to another host for its next page, and did not go. Check its URL."
        raise RequestFailed(REFUSED, problem)


def members(reply: Reply) -> list[Document]:
    listed = reply.body.get("value")
    found = as_documents(listed)
    is_sound = isinstance(listed, list) and all(as_text(each.get("id")) for each in found)
    if reply.status != 200 or not is_sound:
        raise fault(reply)
    return found


def complaint(reply: Reply) -> str:
    return " ".join(as_text(reply.error.get(key)) for key in ("code", "message")).lower()


def fault(reply: Reply) -> RequestFailed:
    if "not applicable to target tenant" in complaint(reply):
        return RequestFailed(REFUSED, "found no Intune in its directory. Check its licence.")
    if reply.status >= 500:
        return RequestFailed(UNKNOWN, f"got HTTP {reply.status} from Intune. Try again later.")
    return reply.fault()
