"""What came of a request: a reply, or a fault."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import cached_property

from bulkjobs.adapters.connectors.kit.documents import Document, as_document, as_label, read_json
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.remote.messages import SendOutcome, SendResult
from bulkjobs.ports.gateway import ReadFailed

QUEUED = SendResult(SendOutcome.QUEUED)
UNKNOWN = SendResult(SendOutcome.UNKNOWN)
UNREACHED = SendResult(SendOutcome.UNREACHED, Cause.SERVER_UNREACHABLE)
REFUSED = SendResult(SendOutcome.REFUSED, Cause.SERVER_REFUSED)
KEY_REFUSED = SendResult(SendOutcome.REFUSED, Cause.KEY_REFUSED)
UNWRITABLE = SendResult(SendOutcome.REFUSED, Cause.OPERATION_FAILED)
NOT_ENROLLED = SendResult(SendOutcome.REFUSED, Cause.NOT_ENROLLED)

# 302 and 303 are left out: they may follow a request that was carried out.
_NOT_CARRIED_OUT = {301, 307, 308, 400, 404, 405, 413, 415}

_USUAL_PAUSE, _SHORTEST_PAUSE, _LONGEST_PAUSE = 1.0, 0.1, 3600.0


def deferred(seconds: float) -> SendResult:
    return SendResult(SendOutcome.DEFERRED, Cause.SERVER_BUSY, timedelta(seconds=seconds))


def no_turn() -> SendResult:
    """We held it back ourselves, so the connector is not paused."""
    return SendResult(SendOutcome.DEFERRED, wait=timedelta(seconds=_USUAL_PAUSE))


class RequestFailed(ReadFailed):
    """No usable reply. Its text is ours, never the server's, and follows a connector's name."""

    def __init__(self, sent: SendResult, problem: str) -> None:
        is_deferred = sent.outcome is SendOutcome.DEFERRED
        cause = sent.cause or (Cause.SERVER_BUSY if is_deferred else Cause.SERVER_UNREACHABLE)
        super().__init__(cause, sent.wait, problem)
        self.sent = sent

    def before_the_send(self) -> "RequestFailed":
        """Of a request that only prepared for one. Whatever became of it, nothing was sent."""
        return RequestFailed(UNREACHED if self.sent == UNKNOWN else self.sent, str(self))


@dataclass(frozen=True)
class Reply:
    status: int
    content: bytes = field(default=b"", repr=False)
    headers: Sequence[tuple[str, str]] = field(default=(), repr=False)  # names in lower case

    @cached_property
    def json(self) -> object:
        """None unless the body is JSON."""
        return read_json(self.content)

    @property
    def document(self) -> Document | None:
        return self.json if isinstance(self.json, dict) else None

    @property
    def body(self) -> Document:
        return self.document or {}

    @property
    def error(self) -> Document:
        """Google's or Microsoft's own. Empty for a reply in another form, such as a proxy's."""
        return as_document(self.body.get("error"))

    @property
    def is_gone(self) -> bool:
        return self.status == 404 and bool(self.error)

    def version(self) -> str | None:
        """Of the server, from the reply that tells it."""
        if self.status != 200 or "version" not in self.body:
            raise self.fault()
        return as_label(self.body["version"])

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key == name), "")

    def pause(self, usual: float = _USUAL_PAUSE) -> float:
        """The seconds to wait after a rate limit."""
        asked = self.header("retry-after")
        try:
            if asked.replace(".", "", 1).isdigit():
                seconds = float(asked)
            else:
                seconds = (parsedate_to_datetime(asked) - datetime.now(UTC)).total_seconds()
        except (ValueError, TypeError, OverflowError):
            return usual
        return min(max(seconds, _SHORTEST_PAUSE), _LONGEST_PAUSE)

    def outcome(self) -> SendResult:
        """What the status alone proves of a send, whether the server or a proxy gave it."""
        if self.status in (401, 403):
            return KEY_REFUSED
        if self.status == 429:
            return deferred(self.pause())
        return REFUSED if self.status in _NOT_CARRIED_OUT else UNKNOWN

    def fault(self) -> RequestFailed:
        """Why this is not the reply that was wanted."""
        if self.status in (200, 403, 407) and self.content.lstrip().startswith(b"<"):
            advice = "That is a web page, not the API. Check the connector's URL, and any proxy."
        elif self.status in (401, 403):
            advice = "The key is wrong or may not do this. Check it at the server."
        elif 300 <= self.status < 400:
            advice = "Redirects are not followed. Give the connector the final URL."
        elif self.status >= 500:
            advice = "Read the server's log, then try again."
        else:
            advice = "That is not the API that was expected. Check the connector's URL and kind."
        return RequestFailed(self.outcome(), f"got HTTP {self.status}. {advice}")
