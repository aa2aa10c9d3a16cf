"""The jobs that send a command to each device."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Annotated, Any

from bulkjobs.domain.operations.base import RemoteOperation
from bulkjobs.domain.operations.commands import DEPROVISION_REASONS, QUERIES
from bulkjobs.domain.operations.registry import is_required
from bulkjobs.entrypoints.cli.exits import Misuse
from bulkjobs.entrypoints.cli.framework import Group
from bulkjobs.entrypoints.cli.parameters import Argument, Option
from bulkjobs.entrypoints.cli.reading import File, Serials
from bulkjobs.entrypoints.cli.shared import Again, Via
from bulkjobs.entrypoints.cli.submitting import Rows, Submitter
from bulkjobs.entrypoints.cli.values import REMOTE_COMMANDS, known_command

commands = Group()

_CHOICES = (
    f"{', '.join(REMOTE_COMMANDS)}. An iPhone, iPad or Apple TV takes these only if it is "
    "supervised: set-name, restart, shut-down, enable-lost-mode, disable-lost-mode."
)
_REASONS = ", ".join(reason.replace("_", "-") for reason in DEPROVISION_REASONS)


@commands.add("send")
def send(
    command: Annotated[str, Argument("COMMAND", type=known_command, help=_CHOICES)],
    submitter: Submitter,
    serials: Serials = None,
    file: File = None,
    rows: Rows = None,
    profile: Annotated[str | None, Option(metavar="NAME", help="From `profiles list`.")] = None,
    app_name: Annotated[
        str | None, Option("--app", metavar="NAME", help="From `apps list`.")
    ] = None,
    message: Annotated[
        str | None, Option(metavar="TEXT", help="Shown on a locked or lost device.")
    ] = None,
    about: Annotated[
        str | None, Option(metavar="TOPIC", help=f"What a query asks: {', '.join(QUERIES)}.")
    ] = None,
    org_unit: Annotated[
        str | None, Option(metavar="PATH", help="Where move-org-unit puts them.")
    ] = None,
    reason: Annotated[
        str | None, Option(metavar="WHY", help=f"For deprovision: {_REASONS}.")
    ] = None,
    via: Via = None,
    again: Again = False,
    queue_offline: Annotated[
        bool, Option("--queue-offline", help="Erase without first checking the device is there.")
    ] = False,
) -> None:
    """Send a command through a connector.

    It returns once the commands are handed over; `jobs wait` awaits the devices' answers. The
    commands erase, wipe-users and deprovision need their number of devices: --expect N, or typed
    when asked.

    $ bulkjobs send lock --file stolen.txt --message "Call 555 0100"
    $ bulkjobs send install-profile --profile wifi --file all.csv --waves 5,50 --stop-at 20%
    $ bulkjobs send query C02X1 --about apps
    $ bulkjobs send set-name --rows names.csv
    $ bulkjobs send erase --file leavers.csv --expect 40
    $ bulkjobs send move-org-unit --org-unit /Students/North --file cart.txt --via google
    """
    given = {"profile": profile, "app": app_name, "message": message, "about": about}
    given |= {"org_unit": org_unit, "reason": reason}
    operation = _operation(command, given | {"queue_offline": queue_offline or None})
    if operation.per_device and (serials or (rows is None) == (file is None)):
        raise Misuse(f"{command} takes a serial and its {operation.per_device} from --rows FILE.")
    if rows is not None and not operation.per_device:
        raise Misuse(f"{command} takes no value per device. Use --file in place of --rows.")
    submitter.submit(operation, serials, file if rows is None else rows, again=again, via=via)


def _operation(command: str, options: Mapping[str, Any]) -> RemoteOperation:
    """Each of an operation's inputs is the option of the same name."""
    kind = REMOTE_COMMANDS[command]
    is_needed = {each.name: is_required(each) for each in fields(kind)}
    for name, value in options.items():
        option = f"--{name.replace('_', '-')}"
        if value is None and is_needed.get(name):
            raise Misuse(f"{command} needs {option}.")
        if value is not None and name not in is_needed:
            raise Misuse(f"{command} takes no {option}.")
    return kind(**{name: value for name, value in options.items() if value is not None})
