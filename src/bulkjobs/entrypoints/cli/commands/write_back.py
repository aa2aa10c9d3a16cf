"""Asking for a write-back by hand."""

from collections.abc import Mapping
from typing import Annotated, Any

from click.exceptions import Exit

from bulkjobs.application.jobs.views import Preview
from bulkjobs.entrypoints.cli.exits import Misuse
from bulkjobs.entrypoints.cli.following import exit_if_short, run
from bulkjobs.entrypoints.cli.framework import Group
from bulkjobs.entrypoints.cli.output import Output
from bulkjobs.entrypoints.cli.parameters import Option
from bulkjobs.entrypoints.cli.reading import File, ListReader, Serials
from bulkjobs.entrypoints.cli.screen import BOLD
from bulkjobs.entrypoints.cli.shared import Detach, DryRun, Me, Out, Via
from bulkjobs.entrypoints.cli.show.jobs import short, show_jobs
from bulkjobs.entrypoints.cli.show.previews import show_preview
from bulkjobs.entrypoints.cli.show.refusals import show_dropped

commands = Group()


@commands.add("write-back")
def write_back(
    reader: ListReader,
    me: Me,
    out: Out,
    serials: Serials = None,
    file: File = None,
    job: Annotated[
        str | None, Option(metavar="ID", help="In place of a list: what this job of yours set.")
    ] = None,
    via: Via = None,
    dry_run: DryRun = False,
    detach: Detach = False,
) -> None:
    """Write devices' fields to the connectors that may store them, as one job for each.

    A job that sets a field is followed by its write-back anyway. This is for the values from
    before `connectors set --writes`, and for those that somebody has changed there.

    $ bulkjobs write-back --file cart.txt --dry-run
    $ bulkjobs write-back --job 3f2a --via google
    """
    if (job is None) == (not serials and file is None):
        raise Misuse("Give either the devices, as SERIAL or --file, or a --job.")
    listed = reader.read(serials, file)
    out.warn(listed.remarks(out.word))
    entries = listed.entries if job is None else None
    options: dict[str, Any] = {"job_id": job, "via": via, **reader.options}
    with listed.naming_columns():
        if dry_run:
            out.show(me.preview_write_back(entries, **options), _show_previews)
            return
        jobs = me.write_back(entries, **options)
    show_dropped(out.aside, jobs[0].dropped)
    for number, its in enumerate([] if detach else jobs):
        try:
            jobs[number] = run(me, out, its)
        except Exit:
            for each in jobs[number + 1 :]:
                out.aside.line(
                    f"Queued for {each.via}:", out.command(f"jobs wait {short(each.id)}")
                )
            raise
    show_jobs(me, out, jobs)
    exit_if_short(jobs)


def _show_previews(out: Output, previews: Mapping[str, Preview]) -> None:
    for number, (connector, preview) in enumerate(previews.items()):
        if number:
            out.screen.line()
        out.screen.say(f"To {connector}:", BOLD)
        show_preview(out, preview)
