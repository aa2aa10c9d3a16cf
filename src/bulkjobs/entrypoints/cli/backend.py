"""Where a command goes: to a database, or through a server. Each loads only what it needs."""

import os
from typing import TYPE_CHECKING

from bulkjobs.application.app import Session
from bulkjobs.domain.refusals import Code, Refusal, invalid
from bulkjobs.domain.text import quoted
from bulkjobs.entrypoints.cli import saved_login
from bulkjobs.entrypoints.cli.start_up import hiding

if TYPE_CHECKING:
    from bulkjobs.client import Server
    from bulkjobs.container import Container


def chosen_server(database: str | None, *, is_option: bool) -> "Server | None":
    """An option comes before a variable, and a variable before the saved login."""
    url, token = os.environ.get("BULKJOBS_URL"), os.environ.get("BULKJOBS_TOKEN")
    if url and database and not is_option:
        raise invalid("BULKJOBS_URL and BULKJOBS_DATABASE_URL are both set. Unset one of them.")
    if database:
        return None
    saved = None if url and token else saved_login.load()
    if not (url := url or (saved and saved.url)):
        return None
    from bulkjobs.client import Server
    from bulkjobs.client.address import Address

    # A saved token goes to no server but its own.
    is_its_own = saved and saved.url == Address(url).url
    return Server(url, token or (saved.token if saved and is_its_own else None))


def container_for(database: str | None) -> "Container":
    # dependency-injector would load these, if it found them, for settings that we do not use.
    with hiding("yaml", "pydantic", "pydantic_settings"):
        import dependency_injector.providers  # noqa: F401
    from bulkjobs.container import Container

    return Container(database)


def needs_the_database(server: "Server", command: str) -> Refusal:
    return Refusal(
        Code.CONFLICT,
        f"`{command}` needs the database itself, and your commands go to {server.url}. Run it on "
        "the server, or for a database of your own add --database URL or log out.",
    )


def session_on(server: "Server", tenant: str | None, user: str | None) -> Session:
    if user is not None:
        raise invalid(
            "On a server you act as your token's user. Leave out --as, and unset BULKJOBS_USER."
        )
    me = server.session()
    if tenant not in (None, me.tenant):
        raise invalid(
            f"Your token is for the tenant {me.tenant}, not {quoted(tenant or '')}. "
            "Name that one, or use another token."
        )
    return me
