"""The systems that list devices, store their fields and send them commands."""

from typing import Annotated

from click.exceptions import Exit

from bulkjobs.entrypoints.cli.connector_options import Options
from bulkjobs.entrypoints.cli.exits import ExitStatus
from bulkjobs.entrypoints.cli.framework import Group
from bulkjobs.entrypoints.cli.parameters import Argument, Option
from bulkjobs.entrypoints.cli.shared import AllowMoves, DryRun, NonAdmin, Operator, Out, Prefer
from bulkjobs.entrypoints.cli.show.connectors import (
    CONNECTORS,
    STATES,
    show_connector,
    show_kinds,
    show_status,
)
from bulkjobs.entrypoints.cli.show.imports import show_import, suggest_after_import

commands = Group()
connectors = commands.add_group("connectors")

Name = Annotated[str, Argument("NAME", help="The connector.")]


@connectors.add("kinds")
def list_kinds(admin: Operator, out: Out) -> None:
    """List the kinds of connector, with what each needs and can do.

    $ bulkjobs connectors kinds
    """
    kinds = admin.connector_kinds()
    out.show({"items": kinds}, lambda *_: show_kinds(out, kinds))


@connectors.add("add")
def add(
    name: Name,
    kind: Annotated[str, Option("--kind", metavar="KIND", help="From `connectors kinds`.")],
    options: Options,
    admin: Operator,
    out: Out,
) -> None:
    """Register a system. It writes no field until --writes names one.

    $ bulkjobs connectors add google --kind google --admin it@example.org --key-file account.json
    $ bulkjobs connectors add mdm --kind fleet --url https://fleet.example.org --key-env FLEET_KEY
    """
    out.show(admin.add_connector(name, kind=kind, **options), show_connector)
    if not out.as_json:
        steps = {"Check its address, key and privileges": f"connectors test {name}"}
        if any(each.name == kind and each.lists_devices for each in admin.connector_kinds()):
            steps["See what a sync would bring"] = f"connectors sync {name} --dry-run"
        out.suggest(steps)


@connectors.add("set")
def change(name: Name, options: Options, admin: Operator, out: Out) -> None:
    """Change what is given of a connector, and keep the rest.

    $ bulkjobs connectors set google --writes location --writes asset-tag
    $ bulkjobs connectors set google --writes none --sync-every 6h
    $ bulkjobs connectors set mdm --push-expires 2030-01-31
    """
    out.show(admin.set_connector(name, **options), show_connector)


@connectors.add("list")
def list_connectors(admin: Operator, me: NonAdmin, out: Out) -> None:
    """List the connectors, with their health.

    $ bulkjobs connectors list
    """
    if me:
        out.items(me.connector_states(), STATES, "There is no connector.")
    else:
        out.items(admin.connectors(), CONNECTORS, "There is no connector. See `connectors add`.")


@connectors.add("test")
def test(name: Name, admin: Operator, out: Out) -> None:
    """Check the address, the key, its privileges and any push certificate, by reads alone.

    The exit status is 1 if a privilege is missing, and while the workers fail to wake devices,
    read results or sync.

    $ bulkjobs connectors test mdm
    """
    status = admin.test_connector(name)
    out.show(status, show_status)
    if not status.ok:
        raise Exit(ExitStatus.REFUSED)


@connectors.add("sync")
def sync(
    name: Name,
    admin: Operator,
    out: Out,
    dry_run: DryRun = False,
    prefer: Prefer = False,
    allow_moves: AllowMoves = False,
) -> None:
    """Import the devices that the server lists, as a worker does on its schedule.

    $ bulkjobs connectors sync mdm
    """
    report = admin.sync_connector(name, dry_run=dry_run, prefer=prefer, allow_moves=allow_moves)
    out.show(report, show_import)
    suggest_after_import(out, report, ["connectors", "sync", name], {"prefer": prefer})


@connectors.add("remove")
def remove(
    name: Name,
    admin: Operator,
    out: Out,
    force: Annotated[
        bool,
        Option("--force", help="Cancel its unsent commands, and leave the sent ones uncertain."),
    ] = False,
) -> None:
    """Remove a connector, with its links and stored secrets. The devices stay.

    $ bulkjobs connectors remove mdm
    """
    removed = admin.remove_connector(name, force=force)
    out.done(removed, f"Removed {removed.name} and its links. Its devices keep their values.")
