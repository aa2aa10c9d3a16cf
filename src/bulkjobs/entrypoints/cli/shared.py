"""What a command can ask for by annotating a parameter, and the options that each brings."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

from click import IntRange

from bulkjobs.application.app import Admin, App, Session
from bulkjobs.domain.access.grants import Permission
from bulkjobs.entrypoints.cli import backend
from bulkjobs.entrypoints.cli.framework import Context, From
from bulkjobs.entrypoints.cli.output import Output
from bulkjobs.entrypoints.cli.parameters import Argument, Option

if TYPE_CHECKING:
    from bulkjobs.client import Server
    from bulkjobs.container import Container

_Database = Annotated[
    str | None,
    Option(
        "--database",
        metavar="URL",
        envvar="BULKJOBS_DATABASE_URL",
        help="PostgreSQL to use. Default: the embedded one.",
    ),
]
Tenant = Annotated[
    str | None,
    Option("--tenant", metavar="SLUG", envvar="BULKJOBS_TENANT", help="Needed among several."),
]
User = Annotated[
    str | None,
    Option("--as", metavar="USER", envvar="BULKJOBS_USER", help="Default: the one `init` made."),
]

JobId = Annotated[str, Argument("ID", help="The job's id, or a unique start of it.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would happen, and change nothing.")]
Confirm = Annotated[
    str | None, Option(metavar="TOKEN", help="Do no more than the dry run that gave this showed.")
]
Again = Annotated[
    bool, Option("--again", help="Even if it ran in the last 24 hours, or may still be queued.")
]
CampusMap = Annotated[
    list[str] | None,
    Option(metavar="PREFIX=CAMPUS", help="Fold organisational units into one. Repeatable."),
]
Prefer = Annotated[
    bool, Option("--prefer", help="This source takes the lead of every field that it supplies.")
]
AllowMoves = Annotated[
    bool, Option("--allow-moves", help="Make the moves between campuses that would be held.")
]
Via = Annotated[
    str | None, Option(metavar="CONNECTOR", help="Only through this one, where there are several.")
]
Detach = Annotated[bool, Option("--detach", help="Only queue the job, for a worker to run.")]
Limit = Annotated[
    int | None,
    Option(
        metavar="N",
        type=IntRange(1),
        callback=lambda _, __, limit: limit and min(limit, sys.maxsize),  # all that `islice` takes
        help="Only the first N.",
    ),
]


def _output(
    ctx: Context,
    as_json: Annotated[bool, Option("--json", help="Print one JSON document.")] = False,
) -> Output:
    return Output(as_json, ctx)


def _server(ctx: Context, database: _Database = None) -> "Server | None":
    source = ctx.get_parameter_source("database")
    is_option = source is not None and source.name == "COMMANDLINE"
    return backend.chosen_server(database, is_option=is_option)


Through = Annotated["Server | None", From(_server)]  # None on the database


def _database(ctx: Context, server: Through, database: _Database = None) -> str | None:
    if server:
        raise backend.needs_the_database(server, ctx.command_path)
    return database


Database = Annotated[str | None, From(_database)]


def _container(database: Database) -> "Container":
    return backend.container_for(database)


Parts = Annotated["Container", From(_container)]  # of the installation, with nothing started yet


def _app(ctx: Context, parts: Parts) -> App:
    return ctx.with_resource(parts.app())


def _admins(
    ctx: Context, server: Through, database: _Database = None
) -> Callable[[str | None], Admin]:
    if server:
        return lambda tenant: backend.session_on(server, tenant, None).admin()
    return _app(ctx, _container(database)).admin


Installation = Annotated[App, From(_app)]
OperatorOf = Annotated[Callable[[str | None], Admin], From(_admins)]  # by the tenant's slug


def _admin(admin_of: OperatorOf, tenant: Tenant = None) -> Admin:
    return admin_of(tenant)


def _session(
    ctx: Context,
    server: Through,
    database: _Database = None,
    tenant: Tenant = None,
    acting_as: User = None,
) -> Session:
    if server:
        return backend.session_on(server, tenant, acting_as)
    return _app(ctx, _container(database)).acting_as(tenant, acting_as)


def _token_holder(server: Through, tenant: Tenant = None) -> Session | None:
    return backend.session_on(server, tenant, None) if server else None


TokenHolder = Annotated[Session | None, From(_token_holder)]  # None on the database


def _non_admin(me: TokenHolder) -> Session | None:
    return me if me and Permission.ADMIN not in me.rights().permissions else None


NonAdmin = Annotated[Session | None, From(_non_admin)]  # who gets their own part of a list
Out = Annotated[Output, From(_output)]
Operator = Annotated[Admin, From(_admin)]
Me = Annotated[Session, From(_session)]
