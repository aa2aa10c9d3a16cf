"""Why a job has stalled, most basic cause first, each with a step that can be taken now."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from bulkjobs.domain.causes import Cause
from bulkjobs.domain.jobs.breakdown import Column, Group, column
from bulkjobs.domain.jobs.holds import explain_hold
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.retry_rules import RetryAction, RetryDecision
from bulkjobs.domain.jobs.targets import CANCELLED, FAILED, PENDING, SUCCEEDED, UNCERTAIN, Target
from bulkjobs.domain.operations.write_back import WriteBack
from bulkjobs.domain.refusals import Hint
from bulkjobs.domain.remote.connectors import Connector, certificate_has_expired, certificate_notice
from bulkjobs.domain.remote.health import Activity
from bulkjobs.domain.remote.kinds import ConnectorKind
from bulkjobs.domain.remote.ordering import LateRun
from bulkjobs.domain.times import in_words

_OVERDUE = timedelta(minutes=1)
_SERVER_FIXES = {
    Cause.SERVER_UNREACHABLE: "Check the connector's server.",
    Cause.KEY_REFUSED: "Check that the connector's key is still valid, and what it may do.",
    Cause.KEY_ELSEWHERE: "Start a worker with the connector's key set.",
    Cause.LICENCE_MISSING: "The server needs a paid licence for this command.",
    Cause.SERVER_REFUSED: "See the server's log for why it refused.",
    Cause.SERVER_BUSY: "The server asked for a pause. Sending goes on by itself.",
    Cause.DAILY_CAP: "The vendor's daily cap on erases is used up. Each device shows its turn.",
    Cause.VENDOR_APPROVAL: "Ask a second administrator to approve it at the vendor.",
    Cause.WRITING_OFF: "Tell the connector that it may write these fields.",
    Cause.PUSH_FAILED: (
        "The MDM server could not wake the devices. Check its push certificate and its log."
    ),
    Cause.PUSH_REJECTED: (
        "The push service cannot wake these devices. Check that they are still enrolled."
    ),
}
_WAITING = {
    Column.OFFLINE: "Switch these devices on and connect them. The command waits for them.",
    Column.NOT_NOW: "Unlock or wake these devices. They hold the command and will run it then.",
    Column.SILENT: "These were seen lately but have not answered.",
}
_RESOLVE = "If you know what happened, resolve it."
_FAILED = {
    Cause.WRONG_DEVICE: "Check the serial against the enrolment before you retry.",
    Cause.DID_NOT_RUN: "Retry it.",
}
# A cancel that somebody asked for, or that a later job caused, leaves nothing to do.
_NOT_DONE = (
    Cause.DEADLINE_PASSED, Cause.UNANSWERED, Cause.ENROLMENT_CHANGED, Cause.APPROVAL_LAPSED,
)  # fmt: skip
_HINTS: dict[str, Hint] = {
    **dict.fromkeys(
        (Cause.SERVER_UNREACHABLE, "results_unread", "sync_failed"), Hint("test_connector")
    ),
    **dict.fromkeys(
        ("push_certificate_expired", "push_certificate_expiring"), Hint("test_connector")
    ),
    **dict.fromkeys((Cause.KEY_ELSEWHERE, "not_running"), Hint("worker")),
    **dict.fromkeys((Column.UNCERTAIN, Cause.EARLIER_COMMAND), Hint("resolve")),
    Cause.WRITING_OFF: Hint("set_connector", "writes"),
    "no_receipts": Hint("receive_webhook"),
}
_RETRIES = {
    RetryAction.ATTEMPT: Hint("retry"),
    RetryAction.NONE_UNLESS_MEANT: Hint("retry", "again"),
}
_HIDDEN = (
    "These have left your campuses or been deleted, and may not have been done. "
    "Ask someone who can see them to check each one's history."
)


@dataclass(frozen=True, slots=True)
class Finding:
    code: str
    count: int
    advice: str
    hint: Hint | None = None


@dataclass(frozen=True, slots=True)
class Symptoms:
    """What its reader can see of a job."""

    job: Job
    groups: Sequence[Group]
    failures: Sequence[tuple[Target, RetryDecision]]  # with what a retry would do to each
    late_runs: Sequence[LateRun]
    connectors: Sequence[Connector]
    kinds: Mapping[str, ConnectorKind]
    now: datetime

    def findings(self) -> list[Finding]:
        failures = list(self._of_failures())
        ordered = [
            *self._of_certificates(expired=True),
            *(each for each in failures if each.code in _SERVER_FIXES),
            *self._of_servers(),
            *self._of_waiting(),
            *(each for each in failures if each.code not in _SERVER_FIXES),
            *self._of_outcomes(),
            *self._of_progress(),
            *self._of_certificates(expired=False),
        ]
        return [
            replace(finding, hint=finding.hint or _HINTS.get(finding.code))
            for finding in ordered
            if finding.count
        ]

    @property
    def _its_kinds(self) -> list[ConnectorKind]:
        return [self.kinds[each.kind] for each in self.connectors if each.kind in self.kinds]

    @property
    def _can_wake(self) -> bool:
        return any(kind.asks_devices for kind in self._its_kinds)

    def _count(self, matches: Callable[[Group], object]) -> int:
        return sum(group.many for group in self.groups if matches(group))

    def _in(self, *columns: Column, asking: bool | None = None) -> int:
        return self._count(
            lambda group: (
                column(group, seen_lately=group.seen_lately) in columns
                and asking in (None, group.asking)
            )
        )

    def _with(self, cause: Cause) -> int:
        return self._count(lambda group: group.cause is cause and group.status is not FAILED)

    def _of_certificates(self, *, expired: bool) -> Iterator[Finding]:
        code = "push_certificate_expired" if expired else "push_certificate_expiring"
        concerned = self._count(lambda group: not expired or group.status is not SUCCEEDED)
        for connector in self.connectors:
            notice = certificate_notice(connector, self.now)
            if notice and certificate_has_expired(connector, self.now) == expired:
                yield Finding(code, concerned, notice)

    def _of_servers(self) -> Iterator[Finding]:
        for cause, fix in _SERVER_FIXES.items():
            can_wake = cause is Cause.PUSH_FAILED and not self.job.state.cancel_asked
            yield Finding(cause, self._with(cause), f"{fix} Then retry." if can_wake else fix)
        untouched = self._count(lambda group: group.status is PENDING and not group.cause)
        for connector in self.connectors:
            if until := connector.health.pause(self.now):
                advice = f"{connector.name} asked for a pause until {in_words(until)}."
                yield Finding("connector_paused", untouched, f"{advice} It goes on by itself.")
            if failure := connector.health.failure(Activity.SYNC):
                short = self._count(lambda group: group.status not in (SUCCEEDED, CANCELLED))
                yield Finding("sync_failed", short, f"{connector.name}: {failure.sentence}")
            if failure := connector.health.failure(Activity.POLL):
                unread = self._in(*_WAITING, Column.UNCERTAIN)
                yield Finding("results_unread", unread, f"{connector.name}: {failure.sentence}")
        if any(not kind.polled for kind in self._its_kinds) and not self._count(_has_receipt):
            unwoken = self._with(Cause.PUSH_FAILED) + self._with(Cause.PUSH_REJECTED)
            yield Finding(
                "no_receipts",
                max(self._in(Column.SILENT, Column.OFFLINE) - unwoken, 0),
                "No receipt has come. Check that the MDM server's webhook reaches us.",
            )

    def _of_waiting(self) -> Iterator[Finding]:
        for waiting, advice in _WAITING.items():
            if self.job.operation == WriteBack.name:
                advice = "The server has taken these writes, and has yet to show them."
            elif waiting is Column.SILENT and self._can_wake and not self.job.state.cancel_asked:
                advice += " Retry wakes them again."
            yield Finding(
                waiting, self._in(waiting, asking=False), f"{advice} {_RESOLVE}", Hint("resolve")
            )
            unsent = f"{advice} Until they answer, cancelling the job stops it."
            yield Finding(waiting, self._in(waiting, asking=True), unsent)
        advice = "Check each device, then resolve it with what you found."
        lost = self._count(lambda g: g.status is UNCERTAIN and g.cause is Cause.RECEIPT_LOST)
        why = "These have checked in since, so they probably ran it and their answers were lost."
        yield Finding(Cause.RECEIPT_LOST, lost, f"{why} {advice}", Hint("resolve"))
        yield Finding(Column.UNCERTAIN, self._in(Column.UNCERTAIN) - lost, advice)
        yield Finding(
            Cause.EARLIER_COMMAND,
            0 if self.job.is_held(self.now) else self._with(Cause.EARLIER_COMMAND),
            "These have yet to answer an earlier command, which each device's page shows. "
            "Wake them, or resolve that command.",
        )

    def _of_failures(self) -> Iterator[Finding]:
        alike = Counter(
            (target.state.cause, _advice(target, decision), _RETRIES.get(decision.action))
            for target, decision in self.failures
        )
        for (cause, advice, retry), count in alike.most_common():
            yield Finding(cause or FAILED, count, advice, _HINTS.get(cause or "", retry))

    def _of_outcomes(self) -> Iterator[Finding]:
        late = Counter((each.warning, each.needs_again) for each in self.late_runs)
        for (warning, again), count in late.items():
            yield Finding(
                "out_of_order", count, warning, Hint("submit", "again" if again else None)
            )
        cancelled = [group for group in self.groups if group.status is CANCELLED]
        for cause in _NOT_DONE:
            count = sum(group.many for group in cancelled if group.cause is cause)
            yield Finding(cause, count, f"{cause.sentence} Start a new job if it is still wanted.")
        advice = "A later job has changed some of these fields, which keep its values."
        yield Finding("partly_superseded", self.job.state.partly_superseded, advice)
        if not self.job.all_succeeded:
            yield Finding("hidden", self.job.size - self._count(bool), _HIDDEN)

    def _of_progress(self) -> Iterator[Finding]:
        pending = self._count(lambda group: group.status is PENDING)
        if reason := explain_hold(self.job):
            yield Finding("on_hold", pending, reason)
        if (wake_at := self.job.state.wake_at) and wake_at < self.now - _OVERDUE:
            key = ", with the connector's key" if self.job.remote else ""
            advice = f"Work is due. Check that a worker runs{key}."
            yield Finding("not_running", pending, advice)


def _has_receipt(group: Group) -> bool:
    return group.receipt is not None


def _advice(target: Target, decision: RetryDecision) -> str:
    cause, why = target.state.cause, target.state.explanation or ""
    if decision.action is not RetryAction.ATTEMPT:
        return decision.reason if decision.reason.startswith(why) else f"{why} {decision.reason}"
    if cause in _SERVER_FIXES and not target.state.device_meaning:
        return f"{_SERVER_FIXES[cause]} Then retry."
    return f"{why} {_FAILED.get(cause or Cause.OPERATION_FAILED, 'Fix that, then retry.')}"
