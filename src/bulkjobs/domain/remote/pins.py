"""The PINs that lock and erase give a Mac."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from bulkjobs.domain.remote.attempts import Attempt, commands_sent


class PinState(StrEnum):
    ACKNOWLEDGED = "acknowledged"  # by the device, or by a person who saw it locked
    UNKNOWN = "unknown"
    FAILED = "failed"
    NEVER_SENT = "never_sent"

    @property
    def may_be_set(self) -> bool:
        return self in (PinState.ACKNOWLEDGED, PinState.UNKNOWN)


@dataclass(frozen=True, slots=True)
class Pin:
    """It outlives the job and the device."""

    serial: str
    job_id: str
    campus: str
    operation: str
    created_at: datetime
    sealed: bytes = field(repr=False)
    last_state: PinState | None = None  # kept when its job, which could tell, is removed


def pin_state(attempts: Sequence[Attempt]) -> PinState:
    """Given the commands of the PIN's target."""
    sent = commands_sent(attempts)
    if any(attempt.ran_at for attempt in sent):
        return PinState.ACKNOWLEDGED
    if any(not c.is_answered or c.leaves_doubt for c in sent):
        return PinState.UNKNOWN
    return PinState.FAILED if sent else PinState.NEVER_SENT
