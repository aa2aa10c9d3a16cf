"""What Google's refusals mean. Its status codes alone mislead: it throttles with 403."""

from bulkjobs.adapters.connectors.kit.documents import as_documents, as_text
from bulkjobs.adapters.connectors.kit.replies import KEY_REFUSED, NOT_ENROLLED, Reply, RequestFailed
from bulkjobs.adapters.connectors.kit.sending import answered, failed
from bulkjobs.domain.remote.messages import CommandRequest, SendResult

DOMAIN = "Google"
READ_PRIVILEGE = "Manage ChromeOS devices (read only)"

_PAUSE = 5.0  # seconds, since Google seldom says
_LIMITS = {
    "userRateLimitExceeded", "rateLimitExceeded", "quotaExceeded", "dailyLimitExceeded",
    "RESOURCE_EXHAUSTED",
}  # fmt: skip
_LIMITS_IN_WORDS = ("quota exceeded", "request rate higher than configured")
_NO_ORG_UNIT = ("invalid_ou_id", "invalid ou id", "invalid org unit")
_API_IS_OFF = {"accessNotConfigured", "SERVICE_DISABLED"}


def pause_after_write(reply: Reply) -> float | None:
    is_limit = reply.status == 429 or (reply.status == 403 and _names_a_limit(reply))
    return reply.pause(_PAUSE) if is_limit else None


def pause_after_read(reply: Reply) -> float | None:
    """A 503 can name a quota too, but does not prove that a write was not carried out."""
    if reply.status == 503 and _names_a_limit(reply):
        return reply.pause(_PAUSE)
    return pause_after_write(reply)


def is_rejected(reply: Reply) -> bool:
    """Google understood the request, and would not do it."""
    return reply.status in (400, 412) and bool(reply.error)


def is_unprivileged(reply: Reply) -> bool:
    return reply.status == 403 and bool(reply.error) and _API_IS_OFF.isdisjoint(_reasons(reply))


def names_no_org_unit(reply: Reply) -> bool:
    return is_rejected(reply) and any(words in _words(reply) for words in _NO_ORG_UNIT)


def judge(reply: Reply, request: CommandRequest, meaning: str) -> SendResult:
    """Of a reply that is not the one wanted. `meaning` is for a request that was rejected."""
    if is_rejected(reply):
        return answered(failed(request, DOMAIN, next(iter(_reasons(reply)), None), meaning))
    return NOT_ENROLLED if reply.is_gone else reply.outcome()


def fault(reply: Reply) -> RequestFailed:
    """Why a read was not answered."""
    if is_unprivileged(reply):
        advice = f"Give its administrator the privilege '{READ_PRIVILEGE}', for every unit."
        return RequestFailed(KEY_REFUSED, f"may not read ChromeOS devices. {advice}")
    if _API_IS_OFF.intersection(_reasons(reply)):
        advice = "Enable the Admin SDK API in the service account's Google Cloud project."
        return RequestFailed(KEY_REFUSED, f"found its API turned off. {advice}")
    if reply.error and reply.status != 401:
        return RequestFailed(reply.outcome(), f"got HTTP {reply.status} from Google. Try again.")
    return reply.fault()


def _reasons(reply: Reply) -> list[str]:
    error = reply.error
    parts = as_documents(error.get("errors")) + as_documents(error.get("details"))
    named = [*(part.get("reason") for part in parts), error.get("status")]
    return list(filter(None, map(as_text, named)))


def _words(reply: Reply) -> str:
    return (as_text(reply.error.get("message")) or reply.content.decode("latin-1")).lower()


def _names_a_limit(reply: Reply) -> bool:
    return not _LIMITS.isdisjoint(_reasons(reply)) or _words(reply).startswith(_LIMITS_IN_WORDS)
