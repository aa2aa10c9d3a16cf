"""What the commands that make a job share: its list of devices, its options, and running it."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import click

from bulkjobs.application.jobs.planning import Options
from bulkjobs.application.jobs.views import Preview
from bulkjobs.domain.operations.base import Operation
from bulkjobs.domain.operations.commands import Deprovision, Erase, WipeUsers
from bulkjobs.domain.text import counted, listing
from bulkjobs.entrypoints.cli.following import run_and_show
from bulkjobs.entrypoints.cli.framework import From
from bulkjobs.entrypoints.cli.parameters import Option
from bulkjobs.entrypoints.cli.reading import ListReader
from bulkjobs.entrypoints.cli.screen import RED
from bulkjobs.entrypoints.cli.shared import Detach, DryRun, Me, Out
from bulkjobs.entrypoints.cli.show.previews import show_preview
from bulkjobs.entrypoints.cli.show.refusals import show_dropped
from bulkjobs.entrypoints.cli.values import Moment, moment_option, parser
from bulkjobs.entrypoints.files.lists import DeviceList
from bulkjobs.entrypoints.guardrails import percentage, wave_sizes

Rows = Annotated[
    str | None, Option(metavar="FILE", help="Read a serial and its own value from each row.")
]

_DESTROYS = {
    Erase.name: "erases",
    WipeUsers.name: "wipes the users of",
    Deprovision.name: "deprovisions",
}


def _options(
    expect: Annotated[
        int | None, Option(metavar="N", help="Refuse unless the list has N devices.")
    ] = None,
    not_before: Annotated[Moment | None, moment_option("Start then; local with no zone.")] = None,
    deadline: Annotated[Moment | None, moment_option("Cancel what has not begun by then.")] = None,
    waves: Annotated[
        list[int] | None,
        Option(metavar="A,B", type=parser(wave_sizes), help="Do A devices, then B, then the rest."),
    ] = None,
    stop_at: Annotated[
        float | None,
        Option(
            metavar="P%", type=parser(percentage), help="Pause when more than this share fails."
        ),
    ] = None,
) -> Options:
    return Options(
        expect=expect,
        not_before=not_before,
        deadline=deadline,
        waves=waves or [],
        stop_at=stop_at,
    )


@dataclass(frozen=True)
class _Submitter:
    options: Annotated[Options, From(_options)]
    reader: ListReader
    me: Me
    out: Out
    dry_run: DryRun = False
    detach: Detach = False
    key: Annotated[
        str | None,
        Option(metavar="K", help="Repeating the command with this key makes no second job."),
    ] = None

    @property
    def has_job_options(self) -> bool:
        return self.detach or self.key is not None or self.options != _options()

    def submit(
        self,
        operation: Operation,
        serials: Sequence[str] | None = None,
        file: str | None = None,
        *,
        again: bool = False,
        via: str | None = None,
    ) -> None:
        """Preview, queue or run the job. `file` has a value per row if the operation needs one."""
        value = operation.per_device and operation.per_device.replace(" ", "_")
        self.submit_list(operation, self.reader.read(serials, file, value), again=again, via=via)

    def submit_list(
        self,
        operation: Operation,
        listed: DeviceList,
        *,
        again: bool = False,
        via: str | None = None,
    ) -> None:
        options: Options = {**self.options, **self.reader.options, "again": again, "via": via}
        entries = listed.entries
        with listed.naming_columns():
            if self.dry_run:
                preview = self.me.preview(operation, entries, **options)
                warnings = [*listed.remarks(self.out.word), *preview.warnings]
                self.out.show(replace(preview, warnings=warnings), show_preview)
                return
            self.out.warn(listed.remarks(self.out.word))
            if operation.name in _DESTROYS and options["expect"] is None and self._can_ask():
                preview = self.me.preview(operation, entries, **options)
                options["expect"] = self._typed_count(operation, preview)
            job = self.me.submit(operation, entries, key=self.key, **options)
        show_dropped(self.out.aside, job.dropped)
        run_and_show(self.me, self.out, job, detach=self.detach)

    def _can_ask(self) -> bool:
        return not self.out.as_json and sys.stdin is not None and sys.stdin.isatty()

    def _typed_count(self, operation: Operation, preview: Preview) -> int:
        serials = [item.serial for item in preview.items]
        self.out.aside.say(
            f"This {_DESTROYS[operation.name]} {counted(len(serials), 'device')}, for good:", RED
        )
        self.out.aside.say(listing(serials))
        return int(click.prompt("To go on, type the number of devices", type=int, err=True))


Submitter = Annotated[_Submitter, From(_Submitter)]
