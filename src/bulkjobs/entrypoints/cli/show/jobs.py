"""A job: where it stands, what did not succeed, and what to do next."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from bulkjobs.application.app import Session
from bulkjobs.application.jobs.views import Diagnosis, JobView, ReceiptCounts
from bulkjobs.domain.jobs.breakdown import Column
from bulkjobs.domain.jobs.job import Hold, JobStatus
from bulkjobs.domain.operations.release_field import ReleaseField
from bulkjobs.domain.operations.set_fields import SetFields
from bulkjobs.domain.operations.write_back import WriteBack
from bulkjobs.domain.text import counted
from bulkjobs.entrypoints import phrases
from bulkjobs.entrypoints.cli.output import Columns, Output
from bulkjobs.entrypoints.cli.screen import BOLD, CYAN, DIM, GREEN, YELLOW, Styled, text_of
from bulkjobs.entrypoints.cli.show.targets import TROUBLES
from bulkjobs.entrypoints.cli.show.words import age, command_name, label, state, style_of, tally
from bulkjobs.entrypoints.write_backs import write_backs_of, written

_TROUBLES_SHOWN = 10


def short(job_id: str | None) -> str:
    return (job_id or "")[:8]


def what(job: JobView) -> str:
    """The operation and its input, much as they were typed."""
    if job.operation == SetFields.name:
        values = job.input.get("values", {}).items()
        parts = [f"{label(k)} {'--clear' if v is None else repr(v)}" for k, v in values]
        return f"set {', '.join(parts or map(label, job.input['fields']))}"
    if job.operation == ReleaseField.name:
        return f"release {label(job.input['field'])}"
    if job.undoes:
        return f"undo {short(job.undoes)}"
    words = (_typed(name, value) for name, value in job.input.items() if value is not None)
    return " ".join([command_name(job.operation), *words, *(["--via", job.via] if job.via else [])])


def _typed(name: str, value: object) -> str:
    if isinstance(value, bool):
        return f"--{'' if value else 'no-'}{name.replace('_', '-')}"
    return f"'{text_of(value)}'"


def _status(job: JobView) -> Styled:
    if job.hold:
        return Styled(f"{job.status} ({job.hold})", YELLOW)
    if job.status is JobStatus.COMPLETED and (caveat := phrases.caveat(job)):
        return Styled(f"{job.status} {caveat}", YELLOW)
    return state(job.status) if job.all_succeeded else Styled(job.status, "")


def _cancel(job: JobView) -> str | None:
    if not (cancel := job.cancel):
        return None
    effect = phrases.what_it_stopped(cancel, job.counts.hidden)
    return f"{phrases.who_cancelled(cancel)} at {text_of(cancel.at)}. {effect}"


JOBS: Columns[JobView] = {
    "Job": lambda job: short(job.id),
    "Created": lambda job: job.created_at,
    "Operation": what,
    "Status": _status,
    "Undone by": lambda job: short(job.undone_by),
    "Devices": lambda job: tally(job.counts),
}
SUPERVISED_JOBS: Columns[JobView] = {
    "Job": JOBS["Job"],
    "By": lambda job: job.creator,
    "Taken over by": lambda job: job.sponsor,
    **JOBS,
}


def show_job(me: Session, out: Output, job: JobView) -> list[JobView]:
    """Returns it and the write-backs that follow it, which are shown too."""
    followers = write_backs_of(me, job)
    out.show(job, lambda *_: _show_whole(me, out, job))
    for each in [] if out.as_json else followers:
        out.screen.line()
        show_headline(out, each)
        show_troubles(me, out, each)
    if followers:
        out.screen.line()
        is_whole = all(each.all_succeeded for each in (job, *followers))
        out.screen.say(f"{written(job, followers)}.", GREEN if is_whole else YELLOW)
    _suggest(out, [job, *followers])
    return [job, *followers]


def show_jobs(me: Session, out: Output, jobs: Sequence[JobView]) -> None:
    def render(out: Output, _: object) -> None:
        for job in jobs:
            if job is not jobs[0]:
                out.screen.line()
            _show_whole(me, out, job)

    out.show({"items": jobs}, render)
    _suggest(out, jobs)


def _show_whole(me: Session, out: Output, job: JobView) -> None:
    show_summary(out, job)
    show_troubles(me, out, job)


def _suggest(out: Output, jobs: Sequence[JobView]) -> None:
    steps = {
        f"{purpose} ({job.via}, job {short(job.id)})" if job.via and jobs[1:] else purpose: words
        for job in jobs
        for purpose, words in _next_steps(job)
    }
    if not out.as_json:
        out.suggest(steps)


def show_summary(out: Output, job: JobView) -> None:
    show_headline(
        out,
        job,
        {
            "Created": f"{text_of(job.created_at)} by {job.creator}",
            "Taken over by": job.sponsor,
            "Not before": job.not_before,
            "Deadline": job.deadline,
            "Waves": job.waves and f"{text_of(job.waves)}, then the rest",
            "Stops at": None if job.stop_at is None else f"more than {job.stop_at:g}% failed",
            "Approved by": job.approver,
            "Follows": job.follows and f"job {short(job.follows)}",
            "Finished": job.finished_at,
        },
    )


def show_headline(out: Output, job: JobView, details: Mapping[str, object] = {}) -> None:
    out.screen.line(Styled(f"Job {short(job.id)}", BOLD), what(job), Styled("·", DIM), _status(job))
    share = phrases.success_percentage(job)
    out.screen.facts(
        {
            counted(job.counts.submitted, "device"): f"{tally(job.counts)} ({share:g}% success)",
            "Waiting": Styled(job.hold_reason, YELLOW),
            "Cancel": Styled(_cancel(job), YELLOW),
            "Undone by": Styled(job.undone_by and f"job {short(job.undone_by)}", YELLOW),
            "Warning": Styled(" ".join(job.warnings), YELLOW),
            **details,
        }
    )
    if job.receipts and job.operation != WriteBack.name:  # which no device answers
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
        out.table(targets, TROUBLES, "  ")
    if (rest := sum(counts.values()) - len(targets)) > 0:
        out.screen.line(" ", Styled(f"… and {rest:,} more", DIM))


def _next_steps(job: JobView) -> Iterator[tuple[str, str]]:
    name, counts = short(job.id), job.counts
    if counts.failed + counts.uncertain + counts.cancelled > _TROUBLES_SHOWN:
        yield "See all that have not succeeded", f"jobs targets {name} --unfinished"
    is_held_up = counts.failed + counts.uncertain + counts.running or (
        counts.pending and not job.hold
    )
    if (job.remote and is_held_up) or (counts.hidden and job.fell_short):
        yield "See what holds it up", f"jobs diagnose {name}"
    if counts.failed and not job.cancel:
        yield "Retry what failed", f"jobs retry {name}"
    if job.hold is Hold.PAUSED:
        yield "Go on", f"jobs resume {name}"
        yield "Or stop for good", f"jobs cancel {name}"
    elif job.hold is Hold.APPROVAL:
        yield f"Once another user has run `approvals approve {name}`", f"jobs wait {name}"
    elif counts.running:
        yield "Wait for the answers", f"jobs wait {name}"
    elif not job.finished_at:
        yield "A worker will run it. To see it through", f"jobs wait {name}"


def show_diagnosis(out: Output, diagnosis: Diagnosis) -> None:
    rows = (
        (state(each.code), each.count, out.hinted(each.advice, each.hint))
        for each in diagnosis.findings
    )
    if out.screen.table(("Cause", "Devices", "Advice"), rows):
        out.screen.line()
    out.screen.say(f"Next step: {diagnosis.next_step}", BOLD)
    hint = diagnosis.findings[0].hint if diagnosis.findings else None
    if words := hint and out.word(hint):
        out.screen.line(" ", Styled(words, CYAN))
