"""The command line. `root` lists the commands, and loads only the one that is run."""

import errno
import io
import os
import sys
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import click

from bulkjobs.domain.refusals import Code, Refusal, invalid
from bulkjobs.entrypoints.cli.exits import ExitStatus, Interrupted, Refused
from bulkjobs.entrypoints.cli.root import root
from bulkjobs.entrypoints.cli.start_up import collect_rarely


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if arguments is None:
        collect_rarely()
        arguments = sys.argv[1:]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _run(list(arguments))
    except OSError as error:
        if error.errno == errno.ENOSPC and not error.filename:
            from bulkjobs.entrypoints.temporary_files import scratch_folder

            places = f"this command's output, or {scratch_folder()},"
            print(f"Error: The disk that holds {places} is full. Make room.", file=sys.stderr)
        elif not isinstance(error, BrokenPipeError):
            print(f"Error: {error}", file=sys.stderr)
        # Python would otherwise fail again, and say so, when it flushes on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        return ExitStatus.REFUSED


def _run(arguments: list[str]) -> int:
    try:
        status = root().main(arguments, "bulkjobs", standalone_mode=False) or ExitStatus.DONE
    except Refused as refused:
        return _fail(arguments, refused.refusal, ExitStatus.REFUSED, refused.ctx)
    except Refusal as refusal:
        return _fail(arguments, refusal, ExitStatus.REFUSED)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "bulkjobs"
        message = f"{error.format_message().rstrip('.')}. See `{command} --help`."
        return _fail(arguments, invalid(message.replace("?.", "?")), ExitStatus.MISUSED)
    except Interrupted:
        message = "Interrupted. No change was left half made."
        return _fail(arguments, Refusal(Code.UNAVAILABLE, message), ExitStatus.INTERRUPTED)
    except click.Abort:
        return _fail(arguments, invalid("Stopped. Nothing was changed."), ExitStatus.REFUSED)
    return int(status)


def _fail(arguments: list[str], refusal: Refusal, status: ExitStatus, ctx: Any = None) -> int:
    from bulkjobs.entrypoints.cli.output import Output
    from bulkjobs.entrypoints.cli.show.refusals import report

    # Read from the arguments, since a usage error comes before any option is parsed.
    report(Output("--json" in takewhile("--".__ne__, arguments), ctx), refusal)
    return status
