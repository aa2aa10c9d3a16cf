"""Users, their sign-in links and their API tokens."""

from datetime import UTC, datetime
from typing import Annotated

from bulkjobs.application.access.signing_in import TokenView
from bulkjobs.domain.access.grants import Permission
from bulkjobs.domain.access.tenants import User
from bulkjobs.entrypoints.cli.exits import Misuse
from bulkjobs.entrypoints.cli.framework import Group
from bulkjobs.entrypoints.cli.links import DEFAULT_URL, PublicUrl, sign_in_link
from bulkjobs.entrypoints.cli.output import Columns
from bulkjobs.entrypoints.cli.parameters import Argument, Option
from bulkjobs.entrypoints.cli.screen import DIM, text_of
from bulkjobs.entrypoints.cli.shared import NonAdmin, Operator, Out, Through, TokenHolder
from bulkjobs.entrypoints.cli.values import time_option

commands = Group()
users = commands.add_group("users")
tokens = commands.add_group("tokens")

Name = Annotated[str, Argument("NAME", help="The user.")]
Email = Annotated[str | None, Option(metavar="ADDRESS", help="For notices and single sign-on.")]
Grant = Annotated[
    list[str] | None, Option(metavar="PERMISSION", help=f"Repeatable: {', '.join(Permission)}.")
]
Campuses = Annotated[list[str] | None, Option(metavar="NAME", help="A campus. Repeatable.")]
AllCampuses = Annotated[bool, Option("--all-campuses", help="Those added later too.")]

_USERS: Columns[User] = {
    "User": lambda user: user.name,
    "Email": lambda user: user.email,
    "Active": lambda user: user.active,
    "Campuses": lambda user: "all" if user.campuses is None else sorted(user.campuses) or "none",
    "Permissions": lambda user: sorted(user.permissions) or "none",
}
_TOKENS: Columns[TokenView] = {
    "Id": lambda token: token.id,
    "User": lambda token: token.user,
    "Created": lambda token: token.created_at,
    "Expires": lambda token: token.expires_at or "never",
}


@users.add("add")
def add_user(
    name: Name,
    admin: Operator,
    out: Out,
    email: Email = None,
    grant: Grant = None,
    campus: Campuses = None,
    all_campuses: AllCampuses = False,
) -> None:
    """Add a user, who has only the permissions and campuses given here.

    job.supervise opens other people's jobs in those campuses. tenant.admin is full control of the
    tenant, and needs --all-campuses.

    $ bulkjobs users add tech1 --grant device.manage --campus North
    $ bulkjobs users add lead --grant job.supervise --grant device.manage --all-campuses
    """
    user = admin.add_user(
        name, email=email, grant=grant or (), campuses=campus or (), all_campuses=all_campuses
    )
    out.record(user, _USERS)


@users.add("set")
def set_user(
    name: Name,
    admin: Operator,
    out: Out,
    active: Annotated[
        bool | None, Option("--active/--inactive", help="Inactive ends their tokens and sign-ins.")
    ] = None,
    email: Email = None,
    grant: Grant = None,
    revoke: Annotated[list[str] | None, Option(metavar="PERMISSION", help="Repeatable.")] = None,
    campus: Campuses = None,
    all_campuses: AllCampuses = False,
) -> None:
    """Change a user. Their running jobs follow at once.

    --campus replaces the user's campuses.

    $ bulkjobs users set tech1 --grant device.command --campus North --campus South
    $ bulkjobs users set tech1 --inactive
    """
    user = admin.set_user(
        name,
        active=active,
        email=email,
        grant=grant or (),
        revoke=revoke or (),
        campuses=campus or None,
        all_campuses=all_campuses,
    )
    out.record(user, _USERS)


@users.add("list")
def list_users(admin: Operator, out: Out) -> None:
    """List the users.

    $ bulkjobs users list
    """
    out.items(admin.users(), _USERS)


@users.add("link")
def link(
    name: Name, admin: Operator, server: Through, out: Out, public_url: PublicUrl = None
) -> None:
    """Print a one-time link that signs a user in to the console.

    $ bulkjobs users link tech1 --public-url https://jobs.example.org
    """
    made = sign_in_link(admin, name, public_url or (server.url if server else DEFAULT_URL))
    out.show(made, lambda *_: out.screen.line(made.url))
    out.aside.say(f"It works once, until {text_of(made.expires_at)}, while `serve` runs.", DIM)


@tokens.add("create")
def create_token(
    admin: Operator,
    me: TokenHolder,
    out: Out,
    user: Annotated[
        str | None, Argument("USER", help="Whom it acts as. Through a server: you.")
    ] = None,
    expires: Annotated[datetime | None, time_option("A time, or a span such as 90d.")] = None,
) -> None:
    """Print a new API token. Only its hash is kept.

    $ bulkjobs tokens create tech1 --expires 90d
    """
    life = expires - datetime.now(UTC) if expires else None
    if me and user in (None, me.user):
        issued = me.create_token(expires_in=life)
    elif user is None:
        raise Misuse("Name the user whom the token acts as.")
    else:
        issued = admin.create_token(user, expires_in=life)
    out.show(issued, lambda *_: out.screen.line(issued.token))
    until = f" It expires {text_of(issued.expires_at)}." if expires else ""
    out.aside.say(f"Keep it now: it cannot be shown again. Its id is {issued.id}.{until}", DIM)


@tokens.add("list")
def list_tokens(admin: Operator, me: NonAdmin, out: Out) -> None:
    """List the API tokens. Through a server, only an administrator sees other people's.

    $ bulkjobs tokens list
    """
    out.items((me or admin).tokens(), _TOKENS, "There are no tokens.")


@tokens.add("revoke")
def revoke_token(
    token_id: Annotated[str, Argument("ID", help="From `tokens list`.")],
    admin: Operator,
    me: NonAdmin,
    out: Out,
) -> None:
    """End a token at once.

    $ bulkjobs tokens revoke 4be1c09a77d2
    """
    token = (me or admin).revoke_token(token_id)
    out.done(token, f"The token {token.id} of {token.user} is revoked.")
