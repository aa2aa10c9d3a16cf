"""Requests to one server. It follows no redirect, so a secret goes to no other host."""

import json as jsonlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlencode
from urllib.request import getproxies, proxy_bypass

import httpcore2
import httpx2

from bulkjobs.adapters.connectors.kit.access import Access
from bulkjobs.adapters.connectors.kit.cookies import Cookies
from bulkjobs.adapters.connectors.kit.deadline import BROKEN_OFF, DeadlineTransport
from bulkjobs.adapters.connectors.kit.pace import Connections, Rate
from bulkjobs.adapters.connectors.kit.replies import (
    UNKNOWN,
    UNREACHED,
    Reply,
    RequestFailed,
    deferred,
    no_turn,
)
from bulkjobs.adapters.connectors.kit.tokens import Tokens
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.domain.remote.messages import SendOutcome, SendResult

MAX_REPLY_BYTES = 16 * 1024 * 1024
PATIENCE = 10.0  # seconds, for a request whose caller sets no deadline
PAGE_PATIENCE = 180.0  # for a page of a list, which also waits out a rate limit

_NEVER_LEFT = (
    httpcore2.ConnectError, httpcore2.ConnectTimeout, httpcore2.PoolTimeout, httpcore2.ProxyError,
)  # fmt: skip
_UNUSABLE_URL = SendResult(SendOutcome.REFUSED, Cause.SERVER_UNREACHABLE)

Query = Mapping[str, object] | Sequence[tuple[str, object]]


def too_many_requests(reply: Reply) -> float | None:
    return reply.pause() if reply.status == 429 else None


class Client:
    """Safe to share between threads.

    `authorise` gives the header, by a deadline. `throttled` says for how many seconds a reply asks
    us to pause, if it does; such a reply must prove that nothing was carried out.
    """

    def __init__(
        self,
        access: Access,
        authorise: Callable[[float], str] | None,
        *,
        url: str | None = None,
        rate: Rate | None = None,
        connections: Connections | None = None,
        cookies: Cookies | None = None,
        throttled: Callable[[Reply], float | None] = too_many_requests,
    ) -> None:
        self._access, self._authorise = access, authorise
        self._url = url or access.connector.url
        self._rate, self._connections, self._throttled = rate, connections, throttled
        self._cookies = cookies or Cookies()

    def request(
        self,
        method: str,
        path: str,
        *,
        query: Query = (),
        json: Any = None,
        content: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        deadline: float | None = None,
    ) -> Reply:
        """Carried out at most once. Raises `RequestFailed` unless a whole reply comes in time.

        `path` is sent as it is, so the caller quotes what it puts in it.
        """
        deadline = deadline or time.monotonic() + PATIENCE
        target = f"{path}?{urlencode(query, quote_via=quote)}" if query else path
        if json is not None:
            content = jsonlib.dumps(json).encode()
        typed = {} if content is None else {"content-type": "application/json"}
        sent = {"user-agent": "bulkjobs", "accept": "application/json", **typed, **(headers or {})}
        reply = self._once(method, target, sent, content, deadline)
        if reply.status == 401 and isinstance(self._authorise, Tokens):
            # It ended early, and nothing was done.
            self._authorise.forget(sent["authorization"], deadline)
            reply = self._once(method, target, sent, content, deadline)
        if (pause := self._throttled(reply)) is not None:
            problem = f"was asked to pause. Try again in {max(pause, 1):.0f} s."
            raise RequestFailed(deferred(pause), problem)
        return reply

    def page(self, path: str, query: Query = ()) -> Reply:
        """A read that is worth waiting for, since giving up would waste the pages before it."""
        deadline = time.monotonic() + PAGE_PATIENCE
        while True:
            try:
                return self.request("GET", path, query=query, deadline=deadline)
            except RequestFailed as fault:
                wait = fault.wait.total_seconds()
                if not wait or time.monotonic() + wait + PATIENCE > deadline:
                    raise
            time.sleep(wait)

    def post_form(self, path: str, form: Mapping[str, str], deadline: float) -> Reply:
        headers = {"content-type": "application/x-www-form-urlencoded"}
        content = urlencode(form, errors="replace").encode()
        return self.request("POST", path, content=content, headers=headers, deadline=deadline)

    @contextmanager
    def refusing(self, outcome: str = "") -> Iterator[None]:
        """Turn a fault into a refusal, for work whose failure a person should hear of."""
        try:
            yield
        except RequestFailed as fault:
            message = f"Connector '{self._access.connector.name}' {fault} {outcome}".rstrip()
            raise Refusal(Code.CONNECTOR_FAILED, message) from None

    def close(self) -> None:
        if "_transport" in vars(self):
            self._transport.close()

    def _once(
        self,
        method: str,
        target: str,
        headers: dict[str, str],
        content: bytes | None,
        deadline: float,
    ) -> Reply:
        # Half of the time is kept for the request: one begun at the last moment ends in doubt.
        latest = (time.monotonic() + deadline) / 2
        if self._authorise:
            header = headers["authorization"] = self._authorise(latest)
            # The HTTP library would quote a header that it cannot send.
            if not (header.isascii() and header.isprintable() and header == header.strip()):
                raise self._access.unusable()
        if self._rate:
            self._rate.wait(latest)
        with self._connections.held(latest, deadline) if self._connections else nullcontext():
            if time.monotonic() >= deadline:
                raise RequestFailed(no_turn(), "had no time left for the request. Try again.")
            request = self._written(method, target, headers | self._cookies.headers, content)
            self._cookies.keep(reply := self._exchange(request, deadline))
            return reply

    def _written(
        self, method: str, target: str, headers: Mapping[str, str], content: bytes | None
    ) -> httpcore2.Request:
        base = self._base
        length = {} if method == "GET" else {"content-length": str(len(content or b""))}
        path = (base.raw_path.rstrip(b"/") + target.encode()) or b"/"
        url = httpcore2.URL(scheme=base.raw_scheme, host=base.raw_host, port=base.port, target=path)
        every = {"host": base.netloc.decode(), **headers, **length}
        return httpcore2.Request(method, url, headers=list(every.items()), content=content)

    def _exchange(self, request: httpcore2.Request, deadline: float) -> Reply:
        try:
            with self._transport.exchange(request, deadline) as got:
                headers = [
                    (k.decode("latin-1").lower(), v.decode("latin-1")) for k, v in got.headers
                ]
                return Reply(got.status, _bounded_body(got), headers)
        except _NEVER_LEFT as error:
            raise RequestFailed(UNREACHED, _why_unreached(error, self._transport.proxy)) from None
        except BROKEN_OFF:
            problem = "got no whole reply in time. Check the server's health."
            raise RequestFailed(UNKNOWN, problem) from None

    @cached_property
    def _transport(self) -> DeadlineTransport:
        return DeadlineTransport(_proxy_for(self._base))

    @cached_property
    def _base(self) -> httpx2.URL:
        try:
            url = httpx2.URL(self._url)
            if url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 2**16:
                return url
        except (httpx2.InvalidURL, ValueError):
            pass
        problem = "has no usable URL. Give one such as https://mdm.example.org."
        raise RequestFailed(_UNUSABLE_URL, problem)


def _proxy_for(url: httpx2.URL) -> httpcore2.Proxy | None:
    """HTTPS_PROXY, unless NO_PROXY names the host. Plain HTTP would show a proxy the key."""
    named = getproxies().get("https") if url.scheme == "https" else None
    if not named or proxy_bypass(url.netloc.decode()):
        return None
    try:
        proxy = httpx2.Proxy(named if "://" in named else f"http://{named}")
        if proxy.url.scheme in ("http", "https"):
            return httpcore2.Proxy(str(proxy.url), auth=proxy.raw_auth)
    except (httpx2.InvalidURL, ValueError):
        pass
    problem = "cannot use HTTPS_PROXY. Write it as http://host:port."
    raise RequestFailed(_UNUSABLE_URL, problem)


def _bounded_body(response: httpcore2.Response) -> bytes:
    body = bytearray()
    # Raw, since we ask for no compression and a compressed body could be of any size.
    for chunk in response.iter_stream():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise RequestFailed(
                UNKNOWN, f"got a reply of over {MAX_REPLY_BYTES >> 20} MiB. Check its URL."
            )
    return bytes(body)


def _why_unreached(error: Exception, proxy: httpcore2.Proxy | None) -> str:
    if isinstance(error, httpcore2.ProxyError):
        return (
            "got no tunnel from the proxy in HTTPS_PROXY. Check the proxy's password, and ask for "
            "the host to be let through, or name it in NO_PROXY."
        )
    if "certificate" in str(error).lower():
        return "does not trust its server's TLS certificate. Renew it, or set SSL_CERT_FILE."
    if proxy:
        return "could not connect through HTTPS_PROXY. Check that, or name the host in NO_PROXY."
    return "could not connect. Check its URL, and that the server is running."
