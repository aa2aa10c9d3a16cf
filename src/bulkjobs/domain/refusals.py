"""The one way to say no. A refused request has changed nothing."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any


class Code(StrEnum):
    INVALID_INPUT = "invalid_input"
    TOO_LARGE = "too_large"
    TOO_MANY_SERIALS = "too_many_serials"
    UNRESOLVED_SERIALS = "unresolved_serials"
    COUNT_MISMATCH = "count_mismatch"
    UNAUTHENTICATED = "unauthenticated"
    FORBIDDEN = "forbidden"
    NOT_FOUND = "not_found"
    CONFLICT = "conflict"
    KEY_REUSED = "key_reused"
    COMMAND_CONFLICT = "command_conflict"
    PUSH_CERTIFICATE_EXPIRED = "push_certificate_expired"
    TOO_MANY_OPEN_JOBS = "too_many_open_jobs"
    RATE_LIMITED = "rate_limited"
    CONNECTOR_FAILED = "connector_failed"
    MISCONFIGURED = "misconfigured"
    UNAVAILABLE = "unavailable"


@dataclass(frozen=True, slots=True)
class Hint:
    """The next step, in the names of the Python API. Each entrypoint words it for its own users."""

    call: str | None = None  # the use case that takes the step; None for the one that was refused
    option: str | None = None  # the argument to give it
    value: str | None = None


class Refusal(Exception):
    """`message` names the cause and the next step; `details` holds the same as JSON values."""

    def __init__(self, code: Code, message: str, hint: Hint | None = None, **details: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.hint = hint
        self.details: Mapping[str, Any] = details


def invalid(message: str, hint: Hint | None = None, **details: Any) -> Refusal:
    return Refusal(Code.INVALID_INPUT, message, hint, **details)


def about_devices(reasons: Mapping[str, str]) -> dict[str, Any]:
    """The details of a refusal that has a reason for each of some serials."""
    problems: list[dict[str, object]] = [
        {"serial": serial, "line": None, "reason": reason, "suggestions": []}
        for serial, reason in reasons.items()
    ]
    return {"serials": list(reasons), "problems": problems}
