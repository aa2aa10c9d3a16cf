"""The guard across jobs, which catches the same list pasted twice."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from bulkjobs.domain.jobs import Job
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.domain.remote.commands import Command
from bulkjobs.domain.targets import Status, Target
from bulkjobs.domain.tenants import Limits
from bulkjobs.domain.text import counted, listing

RECENT = timedelta(hours=24)
_RAN = "It ran this command in the last 24 hours."
_UNRESOLVED = {
    Status.PENDING: "Another job is about to send it this command.",
    Status.RUNNING: "Another job has this command queued for it.",
    Status.UNCERTAIN: "Another job may have sent it this command. Resolve the device first.",
}


def conflicts(
    job: Job,
    unresolved: Iterable[tuple[Job, Target]],
    commands: Iterable[Command],
    limits: Limits,
    now: datetime,
) -> dict[str, str]:
    """By serial, why the job may not send its state transition to a device."""
    found: dict[str, str] = {}
    for command in commands:
        if command.operation != job.operation or command.job_id == job.id or command.question:
            continue
        if command.ran_at and command.ran_at > now - RECENT:
            # `again` excuses only the runs that the job's creator could have known about.
            if not (job.guardrails.again and command.ran_at <= job.created_at):
                found.setdefault(command.serial, _RAN)
        elif (command.lapses_at(limits.silence) or now) > now:
            # A second attempt can still be queued after the first has turned out to have run.
            found[command.serial] = _UNRESOLVED[Status.RUNNING]
    for other, target in unresolved:
        if other.operation == job.operation and other.id != job.id:
            found[target.serial] = _UNRESOLVED[target.state.status]
    return found


def refusal(found: Mapping[str, str]) -> Refusal:
    only_repeats = set(found.values()) == {_RAN}
    advice = (
        "say that you mean to repeat it (--again)" if only_repeats else "settle the earlier job"
    )
    return Refusal(
        Code.COMMAND_CONFLICT,
        f"{counted(len(found), 'device')} already had this command, or may have: "
        f"{listing(found)}. Nothing was sent. Remove them, or {advice}.",
        serials=list(found),
        problems=[
            {"serial": serial, "line": None, "reason": reason, "suggestions": []}
            for serial, reason in found.items()
        ],
    )
