"""A job: where it stands, what did not succeed, and what to do next."""

from collections.abc import Iterator, Mapping
from functools import partial

from bulkjobs.application.app import Session
from bulkjobs.application.views import (
    Diagnosis,
    JobView,
    ReceiptCounts,
    RemoteTargetView,
    TargetView,
)
from bulkjobs.domain.census import Column
from bulkjobs.domain.jobs import Hold
from bulkjobs.domain.text import counted
from bulkjobs.entrypoints.cli.output import Columns, Output
from bulkjobs.entrypoints.cli.screen import BOLD, DIM, YELLOW, Styled, text_of
from bulkjobs.entrypoints.cli.show.words import age, change, command_name, state, style_of, tally

_TROUBLES_SHOWN = 10


def short(job_id: str | None) -> str:
    return (job_id or "")[:8]


def what(job: JobView) -> str:
    """The operation and its input, much as they were typed."""
    given = {**job.input, "job_id": short(job.undoes)} if job.undoes else job.input
    words = (f"--{k.replace('_', '-')}" if v is True else f"'{v}'" for k, v in given.items())
    return " ".join([command_name(job.operation), *words])


def _status(job: JobView) -> Styled:
    if job.hold:
        return Styled(f"{job.status} ({job.hold})", YELLOW)
    return state(job.status) if job.completion == 1 else Styled(job.status, "")


def _receipt(target: TargetView) -> Styled | None:
    if not isinstance(target, RemoteTargetView):
        return None
    if target.column == Column.NOT_NOW and target.receipt_at:
        return Styled(f"not now, for {age(target.receipt_at)}", YELLOW)
    return state(target.column)


def _outcome(target: TargetView) -> str | None:
    result = target.result or {}
    if target.error:
        again = f" Next attempt: {text_of(target.next_attempt_at)}."
        return target.error.message + (again if target.next_attempt_at else "")
    if "values" in result:
        return f"{text_of(result['values'])} (as of {result['as_of']})"
    return change(result["before"], result["after"]) if result else None


JOBS: Columns[JobView] = {
    "Job": lambda job: short(job.id),
    "Created": lambda job: job.created_at,
    "Operation": what,
    "Status": _status,
    "Devices": lambda job: tally(job.counts),
}
TARGETS: Columns[TargetView] = {
    "Serial": lambda target: target.serial,
    "Status": lambda target: state(target.status),
    "Attempts": lambda target: target.attempts,
    "Receipt": _receipt,
    "Result": _outcome,
}


def show_job(me: Session, out: Output, job: JobView) -> None:
    def render(out: Output, job: JobView) -> None:
        show_summary(out, job)
        show_troubles(me, out, job)
        out.suggest(dict(_next_steps(job)))

    out.show(job, render)


def show_summary(out: Output, job: JobView) -> None:
    show_headline(
        out,
        job,
        {
            "Created": f"{text_of(job.created_at)} by {job.creator}",
            "Not before": job.not_before,
            "Deadline": job.deadline,
            "Waves": job.waves and f"{text_of(job.waves)}, then the rest",
            "Stops at": None if job.stop_at is None else f"more than {job.stop_at:g}% failed",
            "Approved by": job.approver,
            "Finished": job.finished_at,
        },
    )


def show_headline(out: Output, job: JobView, details: Mapping[str, object] = {}) -> None:
    out.screen.line(Styled(f"Job {short(job.id)}", BOLD), what(job), Styled("·", DIM), _status(job))
    share = job.counts.succeeded * 1000 // (job.counts.total or 1) / 10  # 100% means every device
    out.screen.facts(
        {
            counted(job.counts.total, "device"): f"{tally(job.counts)} ({share:g}% success)",
            "Waiting": Styled(job.hold_reason, YELLOW),
            "Warning": Styled(" ".join(job.warnings), YELLOW),
            **details,
        }
    )
    if job.receipts:
        out.screen.line()
        _show_receipts(out, job.receipts)


def _show_receipts(out: Output, receipts: ReceiptCounts) -> None:
    counts = {column: getattr(receipts, column) for column in Column}
    row = [Styled(count, style_of(column) if count else DIM) for column, count in counts.items()]
    out.screen.table([column.replace("_", " ").capitalize() for column in Column], [row], "  ")
    if since := receipts.not_now_since:
        out.screen.line(" ", Styled(f"The oldest not-now has waited for {age(since)}.", DIM))


def show_troubles(me: Session, out: Output, job: JobView) -> None:
    """The first few targets that did not succeed, the gravest first."""
    counts = {each: getattr(job.counts, each) for each in ("uncertain", "failed", "cancelled")}
    first = partial(me.targets, job.id, limit=_TROUBLES_SHOWN)
    targets = [target for status, n in counts.items() if n for target in first(status=status)]
    if targets := targets[:_TROUBLES_SHOWN]:
        out.screen.line()
        out.table(targets, TARGETS, "  ")
    if (rest := sum(counts.values()) - len(targets)) > 0:
        out.screen.line(" ", Styled(f"… and {rest:,} more", DIM))


def _next_steps(job: JobView) -> Iterator[tuple[str, str]]:
    name, counts = short(job.id), job.counts
    if counts.failed + counts.uncertain + counts.cancelled > _TROUBLES_SHOWN:
        yield "See every device's result", f"jobs targets {name}"
    if job.remote and counts.failed + counts.uncertain + counts.running:
        yield "See what holds it up", f"jobs diagnose {name}"
    if counts.failed and job.status != "cancelled":
        yield "Retry what failed", f"jobs retry {name}"
    if job.hold is Hold.PAUSED:
        yield "Go on", f"jobs resume {name}"
        yield "Or stop for good", f"jobs cancel {name}"
    elif job.hold is Hold.APPROVAL:
        yield f"Once another user has run `approvals approve {name}`", f"jobs wait {name}"
    elif counts.running:
        yield "Wait for the answers; a NanoMDM's need `serve` to be running", f"jobs wait {name}"
    elif not job.finished_at:
        yield "A worker will run it, or you can here", f"jobs wait {name}"


def show_diagnosis(out: Output, diagnosis: Diagnosis) -> None:
    rows = ((state(each.code), each.count, each.advice) for each in diagnosis.findings)
    if out.screen.table(("Cause", "Devices", "Advice"), rows):
        out.screen.line()
    out.screen.say(f"Next step: {diagnosis.next_step}", BOLD)
