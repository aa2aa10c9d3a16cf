"""Following and controlling one's own jobs, and those that one supervises."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from time import monotonic
from typing import Annotated

from click.exceptions import Exit

from bulkjobs.application.app import Session
from bulkjobs.application.jobs.views import JobView, Progress
from bulkjobs.application.paging import every
from bulkjobs.domain.jobs import targets
from bulkjobs.domain.jobs.breakdown import Column
from bulkjobs.domain.jobs.job import Hold
from bulkjobs.domain.jobs.job_filters import JobFilter
from bulkjobs.domain.text import counted
from bulkjobs.entrypoints.cli.exits import ExitStatus
from bulkjobs.entrypoints.cli.exporting import ExportFile
from bulkjobs.entrypoints.cli.following import exit_if_short, follow, run_and_show
from bulkjobs.entrypoints.cli.framework import From, Group
from bulkjobs.entrypoints.cli.parameters import Option
from bulkjobs.entrypoints.cli.screen import YELLOW
from bulkjobs.entrypoints.cli.shared import Again, Confirm, Detach, DryRun, JobId, Limit, Me, Out
from bulkjobs.entrypoints.cli.show.jobs import (
    JOBS,
    SUPERVISED_JOBS,
    short,
    show_diagnosis,
    show_job,
    show_summary,
)
from bulkjobs.entrypoints.cli.show.previews import (
    show_preview,
    show_retry,
    show_retry_preview,
    suggest_confirming,
)
from bulkjobs.entrypoints.cli.show.targets import TARGETS
from bulkjobs.entrypoints.cli.start_up import collect_as_usual
from bulkjobs.entrypoints.cli.values import seconds_option
from bulkjobs.entrypoints.write_backs import write_backs_of

commands = Group()
jobs = commands.add_group("jobs")


@dataclass(frozen=True)
class _Filters:
    status: Annotated[
        str | None,
        Option(metavar="S", help=f"Only those that are {', '.join(targets.TargetStatus)}."),
    ] = None
    column: Annotated[
        str | None,
        Option("--receipt", metavar="R", help=f"Of a remote job, only: {', '.join(Column)}."),
    ] = None
    unfinished: Annotated[
        bool, Option("--unfinished", help="Only those that have not succeeded.")
    ] = False


Filters = Annotated[_Filters, From(_Filters)]


@jobs.add("list")
def list_jobs(
    me: Me,
    out: Out,
    everyones: Annotated[
        bool, Option("--all", help="Other people's too, in your campuses. Needs job.supervise.")
    ] = False,
    status: Annotated[
        str | None, Option(metavar="S", help=f"Only those that are {', '.join(JobFilter)}.")
    ] = None,
    limit: Limit = None,
) -> None:
    """List your jobs, newest first.

    $ bulkjobs jobs list --limit 10
    $ bulkjobs jobs list --all --status failed
    """
    found = islice(every(partial(me.jobs, all=everyones, status=status)), limit)
    if_none = "There are no such jobs." if everyones or status else "You have no jobs."
    out.items(found, SUPERVISED_JOBS if everyones else JOBS, if_none)


@jobs.add("show")
def show(job_id: JobId, me: Me, out: Out) -> None:
    """Show where a job stands, and why it waits.

    $ bulkjobs jobs show 3f2a
    """
    show_job(me, out, me.job(job_id))


@jobs.add("wait")
def wait(
    job_id: JobId,
    me: Me,
    out: Out,
    timeout: Annotated[float | None, seconds_option("Then give up, with exit status 1.")] = None,
) -> None:
    """Work on a job, and on its write-backs, until they have finished or paused.

    The exit status is 0 only if every device succeeded.

    $ bulkjobs jobs wait 3f2a --timeout 10m
    """
    job = me.job(job_id)
    if job.hold_reason:
        out.aside.say(job.hold_reason, YELLOW)
    collect_as_usual()
    work = partial(_wait_for_all, me, job, timeout)
    shown = show_job(me, out, follow(me, out, job, work, handing_over=False))
    exit_if_short(each for each in shown if each.finished_at or each.hold is Hold.PAUSED)
    if not all(each.finished_at for each in shown):
        what = "Its write-back" if shown[0].finished_at else "The job"
        out.aside.say(f"{what} has not finished.", YELLOW)
        raise Exit(ExitStatus.REFUSED)


def _wait_for_all(me: Session, job: JobView, timeout: float | None, progress: Progress) -> JobView:
    started, job = monotonic(), me.wait(job.id, progress, timeout)
    warnings = list(job.warnings)
    for each in write_backs_of(me, job):
        left = timeout and max(started + timeout - monotonic(), 0)
        warnings += me.wait(each.id, progress, left).warnings
    return replace(job, warnings=warnings)


@jobs.add("targets")
def list_targets(job_id: JobId, filters: Filters, me: Me, out: Out) -> None:
    """List each device's result.

    $ bulkjobs jobs targets 3f2a --unfinished
    $ bulkjobs jobs targets 3f2a --receipt offline
    """
    found = every(partial(me.targets, job_id, **vars(filters)))
    out.items(found, TARGETS, "There are none.")


@jobs.add("export")
def export(job_id: JobId, filters: Filters, to: ExportFile, me: Me, out: Out) -> None:
    """Write each device's result as CSV or XLSX.

    $ bulkjobs jobs export 3f2a --output results.xlsx
    """
    from bulkjobs.entrypoints.files.reports import export_job

    to.write(export_job(me, job_id, **vars(filters)), out)


@jobs.add("retry")
def retry(
    job_id: JobId,
    me: Me,
    out: Out,
    serial: Annotated[
        list[str] | None, Option(metavar="S", help="Only this device. Repeatable.")
    ] = None,
    again: Again = False,
    dry_run: DryRun = False,
    confirm: Confirm = None,
    detach: Detach = False,
) -> None:
    """Try the failed devices again, never one that succeeded.

    $ bulkjobs jobs retry 3f2a --dry-run
    $ bulkjobs jobs retry 3f2a --serial C02X1
    """
    retried = me.retry(job_id, serial or None, dry_run=dry_run, again=again, confirm=confirm)
    if dry_run:
        out.show(retried, show_retry_preview)
        if retried.retried:
            words, options = (
                ["jobs", "retry", short(retried.id)],
                {"serial": serial, "again": again},
            )
            suggest_confirming(out, words, options, retried.confirmation)
        return
    if not out.as_json:
        show_retry(out, retried)
        out.screen.line()
    run_and_show(me, out, retried, detach=detach)


@jobs.add("cancel")
def cancel(job_id: JobId, me: Me, out: Out) -> None:
    """Stop the devices that have not started. Nothing is undone.

    $ bulkjobs jobs cancel 3f2a
    """
    job = me.cancel(job_id)
    if not out.as_json:
        out.screen.say(f"Stopped {counted(job.stopped, 'device')}.")
        if job.not_recalled:
            queued = counted(job.not_recalled, "command")
            out.screen.say(f"{queued} cannot be recalled. Receipts are still recorded.", YELLOW)
    out.show(job, show_summary)


@jobs.add("undo")
def undo(
    job_id: JobId,
    me: Me,
    out: Out,
    dry_run: DryRun = False,
    confirm: Confirm = None,
    detach: Detach = False,
) -> None:
    """Restore what a finished job changed, unless it has changed since.

    $ bulkjobs jobs undo 3f2a --dry-run
    """
    if dry_run:
        preview = me.preview_undo(job_id)
        out.show(preview, show_preview)
        suggest_confirming(out, ["jobs", "undo", job_id], {}, preview.confirmation)
    else:
        run_and_show(me, out, me.undo(job_id, confirm=confirm), detach=detach)


@jobs.add("pause")
def pause(job_id: JobId, me: Me, out: Out) -> None:
    """Hold the devices that have not started.

    $ bulkjobs jobs pause 3f2a
    """
    show_job(me, out, me.pause(job_id))


@jobs.add("resume")
def resume(job_id: JobId, me: Me, out: Out) -> None:
    """End a pause, or start the next wave now.

    A worker then runs the job, and so does `jobs wait`.

    $ bulkjobs jobs resume 3f2a
    """
    before = me.job(job_id)
    job = me.resume(before.id)
    if job.hold is before.hold:
        reason = job.hold_reason or "It was not paused, nor waiting for a wave."
        out.aside.say(f"Resuming did not release the job. {reason}", YELLOW)
    show_job(me, out, job)


@jobs.add("diagnose")
def diagnose(job_id: JobId, me: Me, out: Out) -> None:
    """Say why a job has stalled, most basic cause first.

    $ bulkjobs jobs diagnose 3f2a
    """
    out.show(me.diagnose(job_id), show_diagnosis)
