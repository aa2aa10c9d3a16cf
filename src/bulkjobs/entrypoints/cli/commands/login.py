"""Working through a server, from a machine that has no database."""

import os
import sys
from typing import Annotated

import click

from bulkjobs.client import Server
from bulkjobs.client.address import Address
from bulkjobs.entrypoints.cli import saved_login
from bulkjobs.entrypoints.cli.framework import Group
from bulkjobs.entrypoints.cli.parameters import Argument
from bulkjobs.entrypoints.cli.screen import YELLOW
from bulkjobs.entrypoints.cli.shared import Out

commands = Group()


@commands.add("login")
def login(url: Annotated[str, Argument("URL", help="Where `serve` is reached.")], out: Out) -> None:
    """Send later commands to a server, as the user of an API token.

    The token comes from BULKJOBS_TOKEN, standard input or a prompt. It is kept in a file that only
    you can read.

    $ bulkjobs login https://bulkjobs.example.org
    """
    url = Address(url).url  # checked before a token is asked for
    token = os.environ.get("BULKJOBS_TOKEN") or _asked_token()
    me = Server(url, token).session()
    facts = {"url": url, "tenant": me.tenant, "user": me.user}
    saved_login.save(saved_login.Login(url, token.strip()))
    out.done(facts, f"Commands now go to {url}, as {me.user} of {me.tenant}.")
    _warn_of(out, "BULKJOBS_DATABASE_URL", "BULKJOBS_URL")


def _asked_token() -> str:
    if sys.stdin is None:
        return ""
    if sys.stdin.isatty():
        return str(click.prompt("API token", hide_input=True, err=True))
    return sys.stdin.readline(1_000)


@commands.add("logout")
def logout(out: Out) -> None:
    """Forget the server and the token. The token itself works until it is revoked.

    $ bulkjobs logout
    """
    was_there = saved_login.forget()
    out.done({"logged_out": was_there}, "Logged out." if was_there else "You were not logged in.")
    _warn_of(out, "BULKJOBS_URL")


def _warn_of(out: Out, *variables: str) -> None:
    for name in filter(os.environ.get, variables):
        out.aside.say(f"{name} is set, and decides where commands go until you unset it.", YELLOW)
