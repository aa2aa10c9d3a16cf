"""One attempt to put a command on a device's queue, and all that is learnt of it afterwards.

Each method returns the command unchanged when the news adds nothing, so repeated, early and late
news all reach the same end.
"""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from bulkjobs.domain.causes import Cause
from bulkjobs.domain.inventory.fields import Stamp
from bulkjobs.domain.inventory.serials import normalise
from bulkjobs.domain.jobs.answers import Answer
from bulkjobs.domain.remote.messages import SERIAL_NUMBER, Receipt, SendOutcome, SendResult

_STRENGTH = {answer: rank for rank, answer in enumerate((None, *Answer))}
_UNHEARD = (Cause.NO_RECEIPT, Cause.RECEIPT_LOST)
_QUEUE_IS_GONE = (Cause.ENROLMENT_CHANGED, Cause.RECORD_VANISHED, Cause.EXPIRED)
# The check-in that a push brings is followed by the answer at once, and is not worth a write.
_FIRST_CHECK_IN, _TIME_TO_ANSWER = timedelta(seconds=10), timedelta(minutes=1)
_FAILURES = {Answer.ERROR: Cause.DEVICE_ERROR, Answer.FORMAT_ERROR: Cause.FORMAT_ERROR}


class Attempt(NamedTuple):
    id: str
    job_id: str
    position: int
    serial: str
    sequence: int
    operation: str
    subject: str | None  # this and the next are its job's
    intent_at: datetime
    question: bool  # it only asks the device for its serial, ahead of an erase
    connector: str | None
    record_id: str | None
    polled: bool
    claimed_at: datetime
    lease_until: datetime
    written: Mapping[str, str | None] | None = None  # by field, what a write-back sends
    outcome: SendOutcome | None = None  # None while the lease is out
    reference: str | None = None  # the vendor's own id for it
    cause: Cause | None = None
    answer: Answer | None = None
    answered_at: datetime | None = None
    device_code: str | None = None
    device_domain: str | None = None
    device_meaning: str | None = None
    leaves_doubt: bool = False
    push_failure: Cause | None = None
    heard_at: datetime | None = None  # a not-now from before this is no news
    resolved_ran: bool | None = None  # a person's confirmation
    resolved_at: datetime | None = None
    resolved_by: str | None = None
    resolved_note: str | None = None
    wants_wake: bool = False
    missed_at: datetime | None = None  # by when it must answer, having checked in

    @property
    def intent(self) -> Stamp:
        return Stamp(self.intent_at, self.job_id)

    @property
    def is_answered(self) -> bool:
        return self.answer not in (None, Answer.NOT_NOW)

    @property
    def may_have_left(self) -> bool:
        return self.outcome in (None, SendOutcome.QUEUED, SendOutcome.UNKNOWN)

    @property
    def is_deferred(self) -> bool:
        return self.outcome is SendOutcome.DEFERRED

    @property
    def is_open(self) -> bool:
        """Whether it may have run, or may yet, for all we know."""
        return self.may_have_left and not self.is_answered and self.resolved_ran is None

    @property
    def may_be_queued(self) -> bool:
        """Whether the server may still hold it. That it did not run does not say that it won't."""
        is_gone = self.is_answered or self.resolved_ran or self.cause in _QUEUE_IS_GONE
        return self.may_have_left and not is_gone

    @property
    def lingers(self) -> bool:
        return self.resolved_ran is False and self.may_be_queued

    @property
    def ran_at(self) -> datetime | None:
        if self.question:
            return None
        if self.answer is Answer.ACKNOWLEDGED:
            return self.answered_at
        return self.resolved_at if self.resolved_ran else None

    def sent(self, outcome: SendResult) -> "Attempt":
        """The sender's report. After its lease, only "queued" still counts."""
        if self.outcome is None:
            unknown = outcome.outcome is SendOutcome.UNKNOWN
            cause = Cause.OUTCOME_UNKNOWN if unknown else outcome.cause
            sent = self._replace(outcome=outcome.outcome, cause=cause)
            reference = outcome.reference or (self.reference if sent.is_deferred else None)
            return sent._replace(reference=reference).pushed(outcome.push_failure)
        return self.found(outcome.reference) if outcome.outcome is SendOutcome.QUEUED else self

    def pushed(self, failure: Cause | None) -> "Attempt":
        return self._replace(push_failure=None if self.answer else failure)

    def found(self, reference: str | None = None) -> "Attempt":
        """The server turns out to hold it."""
        known = self._replace(reference=reference or self.reference)
        if self.cause is not Cause.OUTCOME_UNKNOWN or self.is_answered or self.resolved_ran:
            return known
        return known._replace(outcome=SendOutcome.QUEUED, cause=None, resolved_ran=None)

    def received(self, receipt: Receipt, now: datetime) -> "Attempt":
        # The server's clock is believed only as far as ours allows.
        at = max(self.claimed_at, min(receipt.at or now, now))
        if receipt.answer is Answer.NOT_NOW:
            return self._deferred_by_device(at, is_dated=receipt.at is not None)
        if _STRENGTH[receipt.answer] <= _STRENGTH[self.answer]:
            return self
        cause = receipt.cause or _FAILURES.get(receipt.answer)
        if self.question and not cause:
            said = (receipt.values or {}).get(SERIAL_NUMBER)
            cause = None if normalise(str(said)) == self.serial else Cause.WRONG_DEVICE
        return self._replace(
            outcome=SendOutcome.QUEUED,
            cause=cause,
            answer=receipt.answer,
            answered_at=at,
            device_code=receipt.device_code,
            device_domain=receipt.device_domain,
            device_meaning=receipt.meaning,
            leaves_doubt=receipt.leaves_doubt,
            push_failure=None,
        )

    def _deferred_by_device(self, at: datetime, *, is_dated: bool) -> "Attempt":
        if self.is_answered:
            return self
        since = min(at, self.answered_at or at)
        noted = self._replace(answer=Answer.NOT_NOW, answered_at=since, push_failure=None)
        is_news = self.heard_at is None or at > self.heard_at
        may_be_stale = self.cause is Cause.ENROLMENT_CHANGED and not is_dated
        # Whoever settled a command that was known to be queued is told nothing new by this.
        was_known = self.outcome is SendOutcome.QUEUED or self.cause in _UNHEARD
        if not is_news or may_be_stale or self.resolved_ran or (self.lingers and was_known):
            return noted
        return noted._replace(
            outcome=SendOutcome.QUEUED, cause=None, heard_at=at, resolved_ran=None, missed_at=None
        )

    def checked_in(self, at: datetime) -> "Attempt":
        """Its device asked for work. If no answer follows, the queue no longer held this."""
        is_awaited = self.outcome is SendOutcome.QUEUED and self.is_open and not self.polled
        is_news = at > (self.heard_at or self.claimed_at) + _FIRST_CHECK_IN and not self.missed_at
        return self._replace(missed_at=at + _TIME_TO_ANSWER) if is_awaited and is_news else self

    def lapses_at(self, silence: timedelta) -> datetime | None:
        if self.outcome is None:
            return self.lease_until
        if self.outcome is SendOutcome.QUEUED and self.is_open:
            since = (not self.question and self.heard_at) or self.claimed_at
            return min(since + silence, self.missed_at or since + silence)
        return None

    def lapsed(self, now: datetime, silence: timedelta) -> "Attempt":
        if (deadline := self.lapses_at(silence)) is None or deadline > now:
            return self
        cause = Cause.OUTCOME_UNKNOWN if self.outcome is None else Cause.NO_RECEIPT
        cause = Cause.RECEIPT_LOST if deadline == self.missed_at else cause
        return self._replace(outcome=SendOutcome.UNKNOWN, cause=cause)

    def voided(self, now: datetime, cause: Cause = Cause.ENROLMENT_CHANGED) -> "Attempt":
        """The server dropped the queue that it was on, maybe after the device took it."""
        if not (self.is_open or self.lingers):
            return self
        return self._replace(outcome=SendOutcome.UNKNOWN, cause=cause, heard_at=now)

    def resolved(self, ran: bool, now: datetime, by: str, note: str) -> "Attempt":
        if not self.is_open or self.question:
            return self
        return self._replace(resolved_ran=ran, resolved_at=now, resolved_by=by, resolved_note=note)


def commands_sent(attempts: Iterable[Attempt]) -> list[Attempt]:
    """Those that may have left, without the questions that go ahead of an erase."""
    return [attempt for attempt in attempts if attempt.may_have_left and not attempt.question]
