"""The `devices` commands that act on a list of devices at once, with no job."""

from typing import Annotated

from bulkjobs.application.paging import every
from bulkjobs.application.remote.resolve import Resolution
from bulkjobs.domain.remote.pins import PinState
from bulkjobs.entrypoints.cli.exits import Misuse
from bulkjobs.entrypoints.cli.exporting import ExportFile
from bulkjobs.entrypoints.cli.framework import Group
from bulkjobs.entrypoints.cli.output import Columns
from bulkjobs.entrypoints.cli.parameters import Argument, Option
from bulkjobs.entrypoints.cli.screen import GREEN, YELLOW, Styled
from bulkjobs.entrypoints.cli.selecting import Selection, summary
from bulkjobs.entrypoints.cli.shared import Me, Out
from bulkjobs.entrypoints.cli.show.devices import RETIREMENTS, show_evidence, show_kept
from bulkjobs.entrypoints.cli.show.jobs import short
from bulkjobs.entrypoints.cli.show.words import command_name, state
from bulkjobs.entrypoints.cli.values import REMOTE_COMMANDS, known_command
from bulkjobs.entrypoints.files.reports import export_retirements
from bulkjobs.entrypoints.phrases import PIN_STATES, UNREADABLE_PIN

care = Group()

Serial = Annotated[str, Argument("SERIAL", help="The device.")]


@care.add("move")
def move(
    selection: Selection,
    campus: Annotated[str, Option(metavar="NAME", help="Where they go.")],
    me: Me,
) -> None:
    """Move devices to another campus. No import moves them back, until `release campus`.

    $ bulkjobs devices move C02X1 C02X2 --campus South
    $ bulkjobs devices move --file cart.xlsx --by either --campus South --dry-run
    """
    selection.act(me.move_devices, summary("move", "Moved", with_campus=True), campus=campus)


@care.add("keep")
def keep(
    field: Annotated[str, Argument("FIELD", help="From `devices disagreements`.")],
    selection: Selection,
    me: Me,
    source: Annotated[
        str | None, Option(metavar="NAME", help="Only against this source. Default: all.")
    ] = None,
) -> None:
    """Keep our value against a source's. It becomes manual.

    It is listed again if either side changes. To take the source's word instead, use `release`.

    $ bulkjobs devices keep location C02X1 C02X2
    $ bulkjobs devices keep asset-tag --file checked.txt --source snipe-it --dry-run
    """
    selection.act(me.keep_values, show_kept, field=field, source=source)


@care.add("delete")
def delete(
    selection: Selection,
    me: Me,
    force: Annotated[
        bool, Option("--force", help="Even with a command queued or uncertain.")
    ] = False,
) -> None:
    """Delete devices. Their history and PINs stay.

    $ bulkjobs devices delete C02X1
    """
    selection.act(me.delete_devices, summary("delete", "Deleted"), force=force)


@care.add("retire")
def retire(
    selection: Selection,
    me: Me,
    unchecked: Annotated[
        bool, Option("--unchecked", help="Even without a final check. It needs --note.")
    ] = False,
    note: Annotated[str | None, Option(metavar="TEXT", help="Kept with the evidence.")] = None,
) -> None:
    """Retire devices, and print the evidence of their final state.

    Each must have acknowledged an erase since it last enrolled, or a query in the last 30 days,
    and its last erase must not have failed.

    $ bulkjobs devices retire C02X1
    $ bulkjobs devices retire C02X2 --unchecked --note "It does not start; drive shredded"
    """
    selection.act(me.retire_devices, show_evidence, unchecked=unchecked, note=note)


@care.add("retirements")
def retirements(to: ExportFile, me: Me, out: Out) -> None:
    """List the evidence of each retired device's final state, or write it as a sheet.

    $ bulkjobs devices retirements --output evidence.xlsx
    """
    if to.is_asked_for:
        to.write(export_retirements(me), out)
    else:
        out.items(every(me.retirements), RETIREMENTS, "No device is retired.")


@care.add("reinstate")
def reinstate(selection: Selection, me: Me) -> None:
    """Take a retirement back.

    $ bulkjobs devices reinstate C02X1
    """
    selection.act(me.reinstate_devices, summary("reinstate", "Reinstated"))


@care.add("pin")
def pin(serial: Serial, me: Me, out: Out) -> None:
    """Reveal a device's PINs, led by those that it may have. This is audited.

    $ bulkjobs devices pin C02X1
    """
    out.items(
        pins := me.pins(serial),
        {
            "PIN": lambda each: each.pin or Styled("unreadable", YELLOW),
            "Command": lambda each: command_name(each.operation),
            "Job": lambda each: short(each.job_id),
            "Made": lambda each: each.created_at,
            "State": lambda each: Styled(
                PIN_STATES[each.state], GREEN if each.state is PinState.ACKNOWLEDGED else YELLOW
            ),
        },
        "No PIN is on record for it.",
    )
    if not all(each.pin for each in pins):
        out.aside.say(UNREADABLE_PIN)


@care.add("resolve")
def resolve(
    selection: Selection,
    note: Annotated[str, Option(metavar="TEXT", help="How you know, for the audit trail.")],
    me: Me,
    ran: Annotated[bool, Option("--ran", help="It ran: the target succeeds.")] = False,
    did_not_run: Annotated[
        bool, Option("--did-not-run", help="It did not: the target fails, and can be retried.")
    ] = False,
    command: Annotated[
        str | None,
        Option(metavar="NAME", type=known_command, help="Which one, if several are in doubt."),
    ] = None,
    job: Annotated[str | None, Option(metavar="ID", help="Only the command of this job.")] = None,
) -> None:
    """Settle an uncertain or unanswered command by what you found out.

    `devices show` lists a device's open commands, in anybody's job.

    $ bulkjobs devices resolve C02X1 --did-not-run --note "It still boots to the desktop"
    """
    if ran == did_not_run:
        raise Misuse("Say either --ran or --did-not-run.")
    operation = REMOTE_COMMANDS[command].name if command else None
    columns: Columns[Resolution] = {
        "Serial": lambda each: each.serial,
        "Job": lambda each: short(each.job_id),
        "Command": lambda each: command_name(each.operation),
        "Status": lambda each: state(each.status),
    }
    options = {"ran": ran, "note": note, "operation": operation, "job_id": job}
    selection.act(me.resolve, lambda out, done: out.table(done, columns), **options)
