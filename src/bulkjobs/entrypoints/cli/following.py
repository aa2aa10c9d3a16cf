"""Running a job in this process, under a progress bar, and the exit status that it earns."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from click.exceptions import Exit

from bulkjobs.application.app import Session
from bulkjobs.application.jobs.views import JobView, Progress
from bulkjobs.domain.operations.write_back import WriteBack
from bulkjobs.domain.refusals import Refusal
from bulkjobs.entrypoints.cli.exits import ExitStatus, Interrupted, on_stop_signal
from bulkjobs.entrypoints.cli.output import Output
from bulkjobs.entrypoints.cli.screen import YELLOW, Screen
from bulkjobs.entrypoints.cli.show.jobs import short, show_job
from bulkjobs.entrypoints.cli.show.words import tally
from bulkjobs.entrypoints.write_backs import write_backs_of

Job = TypeVar("Job", bound=JobView)


def run_and_show(me: Session, out: Output, job: JobView, *, detach: bool) -> None:
    shown = show_job(me, out, job if detach else run(me, out, job))
    if not detach:
        exit_if_short(shown)


def run(me: Session, out: Output, job: Job) -> Job:
    return follow(me, out, job, lambda progress: me.run(job.id, progress), handing_over=True)


def exit_if_short(jobs: Iterable[JobView]) -> None:
    if any(job.fell_short for job in jobs):
        raise Exit(ExitStatus.NOT_ALL_SUCCEEDED)


def follow(
    me: Session, out: Output, job: Job, work: Callable[[Progress], JobView], *, handing_over: bool
) -> Job:
    """The same view of the job, as `work` leaves it. Ctrl-C leaves it queued, and exits."""
    signals: list[bool] = []
    # What a submission warned of is said once, and no later view repeats it.
    said_once = [each for each in job.warnings if each not in me.job(job.id).warnings]

    def updated(latest: JobView) -> Job:
        warnings = [*said_once, *latest.warnings]
        return replace(job, **vars(replace(latest, warnings=warnings, dropped=job.dropped)))

    try:
        with (
            on_stop_signal(lambda: signals.append(True)),
            progress_bar(out.aside, job, handing_over=handing_over) as draw,
        ):

            def look(latest: JobView) -> None:
                draw(latest)
                if signals:
                    raise Interrupted  # between two looks, so the sends under way get recorded

            return updated(work(look))
    except Interrupted:
        latest = updated(me.job(job.id))
    except Refusal as refusal:
        # Unlike other refusals, this one comes after the job was accepted.
        left = f"Job {short(job.id)} stays queued: resume it (`jobs wait`) or cancel it."
        details = {**refusal.details, "job_id": job.id}
        raise Refusal(
            refusal.code, f"{refusal.message} {left}", refusal.hint, **details
        ) from refusal
    jobs: list[JobView] = [latest, *write_backs_of(me, latest)]
    if not (queued := [each for each in jobs if not each.finished_at]):
        return latest
    out.done(latest, f"Job {short(job.id)}: {tally(latest.counts)}.")
    what = "Its write-back" if latest.finished_at else "The job"
    out.aside.say(f"Interrupted. {what} stays queued, and any worker will go on with it.", YELLOW)
    out.aside.line("To resume it here:", out.command(f"jobs wait {short(job.id)}"))
    for each in queued:
        out.aside.line("To cancel it:     ", out.command(f"jobs cancel {short(each.id)}"))
    raise Exit(ExitStatus.INTERRUPTED)


@contextmanager
def progress_bar(screen: Screen, job: JobView, *, handing_over: bool) -> Iterator[Progress]:
    """A bar for each job that it hears of. While `handing_over`, a command counts once sent."""
    if not screen.is_terminal or job.finished_at or (handing_over and job.hold):
        yield lambda _: None
        return
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.SpinnerColumn(finished_text="[green]✓"),
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=Console(file=screen.stream),
    )
    tasks: dict[str, progress.TaskID] = {}

    def draw(latest: JobView) -> None:
        counts = latest.counts
        if latest.id not in tasks:
            tasks[latest.id] = bar.add_task(_doing(latest, handing_over), total=counts.total)
        left = counts.pending + (0 if handing_over else counts.running)
        bar.update(tasks[latest.id], total=counts.total, completed=counts.total - left)

    with bar:
        draw(job)
        yield draw


def _doing(job: JobView, handing_over: bool) -> str:
    if job.operation == WriteBack.name:
        return f"Writing to {job.via}"
    return "Sending" if job.remote and handing_over else "Working"
