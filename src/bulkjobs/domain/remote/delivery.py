"""The remote state machine: a target's state follows from its commands.

Nothing here sends a command again while an earlier one may have run, unless the operation's
effect is safe to repeat. That is the product's central promise; `_unknown` and `_allowed` keep it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import takewhile

from bulkjobs.domain.causes import Cause
from bulkjobs.domain.jobs.backoff import ROUND_ATTEMPTS, TOTAL_ATTEMPTS, backoff
from bulkjobs.domain.jobs.tally import IllegalMove
from bulkjobs.domain.jobs.targets import (
    CANCELLED,
    FAILED,
    FINAL,
    PENDING,
    RUNNING,
    SUCCEEDED,
    UNCERTAIN,
    TargetState,
)
from bulkjobs.domain.operations.base import RemoteOperation
from bulkjobs.domain.remote.attempts import Attempt, commands_sent
from bulkjobs.domain.remote.links import same_id
from bulkjobs.domain.remote.messages import SendOutcome, SendResult

# An old answer no longer shows who holds the device, or that it is awake.
ANSWER_IS_FRESH = timedelta(minutes=15)
_SOONEST_LOOK = timedelta(seconds=2)
_LATEST_LOOK = {SendOutcome.QUEUED: timedelta(hours=1), SendOutcome.UNKNOWN: timedelta(hours=12)}
_QUESTION_IS_READ = timedelta(minutes=20)  # well inside the hour for which a record shows it awake
_LINGERING_IS_WATCHED = timedelta(days=90)


@dataclass(frozen=True, slots=True)
class Delivery:
    """The rules for one job's targets at one moment. Commands come oldest first."""

    operation: RemoteOperation
    cancelled: bool
    silence: timedelta
    now: datetime

    def must_ask(self, attempts: Sequence[Attempt], record_id: str) -> bool:
        """An erase goes only to a device that has just confirmed its serial."""
        if not self.operation.checks_serial:
            return False
        last = attempts[-1] if attempts else None
        if not (last and last.question and last.is_answered and last.answered_at):
            return True
        is_stale = last.answered_at < self.now - ANSWER_IS_FRESH
        return bool(last.cause) or not same_id(last.record_id, record_id) or is_stale

    def claimed(self, state: TargetState, attempts: Sequence[Attempt]) -> TargetState:
        *earlier, attempt = attempts
        if self._doubt(earlier):
            raise IllegalMove("a command would be repeated while an earlier one may have run")
        if attempt.question:
            return state.waiting(PENDING, attempt.lease_until)
        return _with_receipt(state.attempted(), attempt).waiting(RUNNING, attempt.lease_until)

    def follow(self, state: TargetState, attempts: Sequence[Attempt], was: Attempt) -> TargetState:
        """The target's state after news about one of its commands, which `was` otherwise before."""
        changed = attempts[was.sequence - 1]
        if state.status in FINAL:
            return state
        if changed.ran_at:
            return _with_receipt(state, changed).ended(SUCCEEDED, self.now)
        if changed.question:
            if changed is attempts[-1] and state.status is PENDING:
                state = self._after_question(state, attempts)
        elif not changed.may_have_left:
            if changed is attempts[-1] and state.status is RUNNING:
                state = self._after_refusal(state, attempts)
        elif state.status is not PENDING or _concerns_pending(changed, was, attempts):
            deciding = self._doubt(attempts) or commands_sent(attempts)[-1]
            state = self._after_send(_with_receipt(state, deciding), deciding, attempts)
        state = self._allowed(state, attempts)
        return self._watching(state, attempts) if state.status is FAILED else state

    def refused(self, state: TargetState, attempts: Sequence[Attempt], cause: Cause) -> TargetState:
        """At its claim, which costs an attempt."""
        return self._watching(state.attempted().ended(FAILED, self.now, cause), attempts)

    def deferred(
        self, state: TargetState, earlier: Sequence[Attempt], unsent: Attempt, wait: timedelta
    ) -> TargetState:
        """The command never left, through no fault, so it is forgotten and its attempt returned."""
        if state.status is not (PENDING if unsent.question else RUNNING):
            return state
        if not unsent.question:
            state = state._replace(
                attempts=state.attempts - 1,
                round_attempts=state.round_attempts - 1,
                dispatched_at=None,
            )
        return self._allowed(state.waiting(PENDING, self.now + wait, unsent.cause), earlier)

    def withdrawn(
        self, state: TargetState, attempts: Sequence[Attempt], cause: Cause
    ) -> TargetState:
        """A pending target is called off. Only one that was never sent can say `cancelled`."""
        if not (sent := commands_sent(attempts)):
            return state.ended(CANCELLED, self.now, cause)
        last = sent[-1]
        state = _with_receipt(state, last)
        return (self._uncertain if last.is_open else self._failed)(state, last, attempts)

    def may_have_gone_since_backup(self, state: TargetState) -> bool:
        """A failed target counts, since it may have been retried after the backup was taken."""
        if self.operation.effect.safe_to_repeat:
            return False
        can_be_retried = not self.cancelled and state.attempts < TOTAL_ATTEMPTS
        return state.status in (PENDING, RUNNING) or (state.status is FAILED and can_be_retried)

    def restored(self, state: TargetState, attempts: Sequence[Attempt]) -> TargetState:
        return self._uncertain(state, attempts[-1], attempts)

    def resolved(self, state: TargetState, attempts: Sequence[Attempt], ran: bool) -> TargetState:
        if ran:
            return state.ended(SUCCEEDED, self.now)
        return self._watching(state.ended(FAILED, self.now, Cause.DID_NOT_RUN), attempts)

    def next_look(self, out: Sequence[Attempt]) -> datetime | None:
        """When the worker should next attend to the commands that are still out."""
        times = [attempt.lapses_at(self.silence) for attempt in out]
        for attempt in out:
            watched_until = (attempt.resolved_at or self.now) + _LINGERING_IS_WATCHED
            if attempt.polled and attempt.outcome in _LATEST_LOOK and watched_until > self.now:
                # Slower as it ages, so that thousands of offline devices do not hammer the server.
                pause = max(_SOONEST_LOOK, (self.now - attempt.claimed_at) / 2)
                latest = _QUESTION_IS_READ if attempt.question else _LATEST_LOOK[attempt.outcome]
                times.append(self.now + min(pause, latest))
        return min(filter(None, times), default=None)

    def _doubt(self, attempts: Sequence[Attempt]) -> Attempt | None:
        """The latest command that may have run, if this one must not run twice."""
        doubts = [] if self.operation.effect.safe_to_repeat else open_attempts(attempts)
        return doubts[-1] if doubts else None

    def _allowed(self, state: TargetState, attempts: Sequence[Attempt]) -> TargetState:
        """A target may head for another attempt only with no doubt, and no cancel, in its way."""
        if state.status in (PENDING, FAILED) and (doubt := self._doubt(attempts)):
            state = _with_receipt(state, doubt)
            if doubt.outcome is SendOutcome.UNKNOWN:
                return self._uncertain(state, doubt, attempts)
            return self._after_send(state, doubt, attempts)
        if self.cancelled and state.status is PENDING:
            return self.withdrawn(state, attempts, Cause.CANCELLED)
        return state

    def _after_send(
        self, state: TargetState, attempt: Attempt, attempts: Sequence[Attempt]
    ) -> TargetState:
        if not attempt.is_open:
            return self._failed(state, attempt, attempts)
        if attempt.outcome is SendOutcome.UNKNOWN:
            return self._unknown(state, attempt, attempts)
        return state.waiting(RUNNING, self.next_look(_watched(attempts)), attempt.push_failure)

    def _after_refusal(self, state: TargetState, attempts: Sequence[Attempt]) -> TargetState:
        last = attempts[-1]
        state, cause = _with_receipt(state, last), last.cause or Cause.SERVER_REFUSED
        if last.outcome is SendOutcome.UNREACHED:
            state = state.backed_off(last.serial, self.now, cause)
        else:
            state = state.ended(FAILED, self.now, cause)
        # "Not queued" speaks of this attempt alone, and clears no doubt about an earlier one.
        sent = commands_sent(attempts)
        if state.status is FAILED and sent and sent[-1].is_open:
            return self._uncertain(_with_receipt(state, sent[-1]), sent[-1], attempts)
        return state

    def _unknown(
        self, state: TargetState, attempt: Attempt, attempts: Sequence[Attempt]
    ) -> TargetState:
        if state.status not in (RUNNING, UNCERTAIN):
            return state
        if self.operation.effect.safe_to_repeat and state.status is RUNNING:
            cause = attempt.cause or Cause.OUTCOME_UNKNOWN
            again = state.backed_off(attempt.serial, self.now, cause)
            if again.status is PENDING:
                return again
        return self._uncertain(state, attempt, attempts)

    def _uncertain(
        self, state: TargetState, attempt: Attempt, attempts: Sequence[Attempt]
    ) -> TargetState:
        cause = attempt.cause or Cause.OUTCOME_UNKNOWN
        return state.waiting(UNCERTAIN, self.next_look(_watched(attempts)), cause)

    def _failed(
        self, state: TargetState, attempt: Attempt, attempts: Sequence[Attempt]
    ) -> TargetState:
        cause = attempt.cause if attempt.is_answered else Cause.DID_NOT_RUN
        return self._watching(state.ended(FAILED, state.finished_at or self.now, cause), attempts)

    def _watching(self, failed: TargetState, attempts: Sequence[Attempt]) -> TargetState:
        """A server that must be asked would never tell us that the command ran after all."""
        return failed._replace(due_at=self.next_look([each for each in attempts if each.lingers]))

    def _after_question(self, state: TargetState, attempts: Sequence[Attempt]) -> TargetState:
        question = attempts[-1]
        if question.cause is Cause.NO_RECEIPT:
            return self.withdrawn(state, attempts, Cause.UNANSWERED)
        if question.is_answered and not question.cause:
            return state._replace(receipt=None, receipt_at=None).waiting(PENDING, self.now)
        if question.is_open and question.outcome is SendOutcome.QUEUED:
            state = state._replace(receipt=question.answer, receipt_at=question.answered_at)
            state = state.waiting(PENDING, self.next_look([question]), question.push_failure)
            return state._replace(asking=True)
        if question.is_answered or question.outcome is SendOutcome.REFUSED:
            return state.ended(FAILED, self.now, question.cause or Cause.SERVER_REFUSED)
        # A question costs no attempt, but a dead server is not asked for ever.
        lost = takewhile(lambda each: each.question and not each.answer, reversed(attempts))
        if faults := len(list(lost)) % ROUND_ATTEMPTS:
            until = self.now + backoff(question.serial, faults)
            return state.waiting(PENDING, until, Cause.SERVER_UNREACHABLE)
        return state.ended(FAILED, self.now, Cause.SERVER_UNREACHABLE)


def open_attempts(attempts: Sequence[Attempt]) -> list[Attempt]:
    return [attempt for attempt in attempts if attempt.is_open and not attempt.question]


def awaited(state: TargetState, attempts: Sequence[Attempt]) -> list[Attempt]:
    """The commands whose outcome the target is waiting for."""
    if state.status is not PENDING:
        return _watched(attempts)
    is_out = state.asking or (attempts and attempts[-1].question and attempts[-1].outcome is None)
    return list(attempts[-1:]) if is_out else []


def abandoned(state: TargetState, attempts: Sequence[Attempt]) -> list[Attempt]:
    """The claims that the target has stopped waiting for, ended as if their senders had died.

    Nothing else would end such a lease. A sender that lives can still report "queued".
    """
    watched = [] if state.finished_at else awaited(state, attempts)
    loose = [each for each in attempts if each.outcome is None and each not in watched]
    return [attempt.sent(SendResult(SendOutcome.UNKNOWN)) for attempt in loose]


def _watched(attempts: Sequence[Attempt]) -> list[Attempt]:
    return [each for each in commands_sent(attempts) if each.is_open or each.lingers]


def _concerns_pending(changed: Attempt, was: Attempt, attempts: Sequence[Attempt]) -> bool:
    """Old news must not take back a retry."""
    return changed is commands_sent(attempts)[-1] and (was.is_open or changed.is_open)


def _with_receipt(state: TargetState, attempt: Attempt) -> TargetState:
    return state._replace(
        dispatched_at=attempt.claimed_at if attempt.may_have_left else None,
        receipt=attempt.answer,
        receipt_at=attempt.answered_at,
        device_code=attempt.device_code,
        device_domain=attempt.device_domain,
        device_meaning=attempt.device_meaning,
    )
