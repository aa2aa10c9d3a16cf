"""Where notices go, and a user's own mail."""

from typing import Annotated, Literal

from bulkjobs.application.access.destinations import DestinationView
from bulkjobs.domain.text import counted
from bulkjobs.entrypoints.cli.framework import Group
from bulkjobs.entrypoints.cli.output import Columns
from bulkjobs.entrypoints.cli.parameters import Argument, Option
from bulkjobs.entrypoints.cli.screen import RED, Styled
from bulkjobs.entrypoints.cli.shared import Me, Operator, Out

commands = Group()
notices = commands.add_group("notices")

Name = Annotated[str, Argument("NAME", help="The destination.")]

_DESTINATIONS: Columns[DestinationView] = {
    "Destination": lambda each: each.name,
    "URL in": lambda each: each.url_env,
    "Waiting": lambda each: each.waiting,
    "Oldest": lambda each: each.waiting_since,
    "Failing since": lambda each: Styled(each.failing_since, RED),
}


@notices.add("add")
def add(
    name: Name,
    url_env: Annotated[
        str, Option(metavar="VAR", help="The variable that holds its Apprise URL, in each worker.")
    ],
    admin: Operator,
    out: Out,
) -> None:
    """Send every notice to a mailbox, a chat or a webhook.

    A mail destination's server also carries people's mail about their own jobs and approvals.

    $ bulkjobs notices add chat --url-env CHAT_URL
    """
    added = admin.add_destination(name, url_env=url_env)
    out.done(added, f"Added {added.name}. Start `serve` and `worker` with {added.url_env} set.")
    if not out.as_json:
        out.suggest({"Send a test": f"notices test {added.name}"})


@notices.add("list")
def list_destinations(admin: Operator, out: Out) -> None:
    """List the destinations, and the notices that wait for each.

    $ bulkjobs notices list
    """
    out.items(admin.destinations(), _DESTINATIONS, "There is no destination, so nobody is told.")


@notices.add("test")
def test(name: Name, admin: Operator, out: Out) -> None:
    """Send a test notice now.

    $ bulkjobs notices test chat
    """
    out.done(admin.test_destination(name), f"{name} took a test notice.")


@notices.add("remove")
def remove(name: Name, admin: Operator, out: Out) -> None:
    """Remove a destination, with the notices that wait for it.

    $ bulkjobs notices remove chat
    """
    removed = admin.remove_destination(name)
    lost = f", with {counted(removed.waiting, 'undelivered notice')}" if removed.waiting else ""
    out.done(removed, f"Removed {removed.name}{lost}.")


@notices.add("mail")
def mail(
    me: Me,
    out: Out,
    switch: Annotated[
        Literal["on", "off"] | None, Argument("on|off", help="Default: say which it is.")
    ] = None,
) -> None:
    """Turn the mail about your own jobs and approvals on or off.

    $ bulkjobs notices mail off
    """
    user = me.set_mail(wanted=switch == "on") if switch else me.account()
    if not user.wants_mail:
        out.done(user, "Your mail is off.")
    elif user.email:
        out.done(user, f"Your mail is on, for {user.email}.")
    else:
        out.done(user, "Your mail is on, but you have no address. Ask an administrator to add it.")
