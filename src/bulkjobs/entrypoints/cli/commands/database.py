"""Setting the database up, and checking on it."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from click.exceptions import Exit

from bulkjobs.application.app import App
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.domain.text import counted
from bulkjobs.entrypoints.cli.exits import ExitStatus
from bulkjobs.entrypoints.cli.framework import Group
from bulkjobs.entrypoints.cli.output import Output, without_passwords
from bulkjobs.entrypoints.cli.parameters import Argument, Option
from bulkjobs.entrypoints.cli.screen import GREEN, RED, Styled
from bulkjobs.entrypoints.cli.shared import Installation, Out, Parts

commands = Group()
db = commands.add_group("db")

BackupFile = Annotated[str, Argument("FILE", help="The backup, in pg_dump's custom format.")]


@commands.add("init")
def init(
    slug: Annotated[str, Argument("SLUG", help="A short name for the organisation.")],
    user: Annotated[str, Option(metavar="NAME", help="The first user.")],
    app: Installation,
    out: Out,
) -> None:
    """Create the schema, a tenant, and a first user who administers it.

    That user has every campus, and every permission but job.supervise, which opens other people's
    jobs and is only ever granted by name.

    $ bulkjobs init lincoln --user sam
    """
    tenant = app.init(slug, user)
    out.done(tenant, f"The tenant {slug} is ready, and {tenant.first_user} administers it.")
    if not out.as_json:
        named = f" --tenant {slug}" if len(app.tenants()) > 1 else ""
        out.suggest({"Import an MDM or asset export, as it is": f"devices import FILE{named}"})


@commands.add("doctor")
def doctor(app: Installation, out: Out) -> None:
    """Check the schema, row-level security, workers, connectors and the secret key.

    The exit status is 1 if anything needs fixing.

    $ bulkjobs doctor
    """
    checks = app.doctor()
    out.items(
        checks,
        {
            "State": lambda check: Styled("ok", GREEN) if check.ok else Styled("FAIL", RED),
            "Check": lambda check: check.name,
            "Finding": lambda check: out.hinted(check.detail, check.hint),
        },
    )
    if not all(check.ok for check in checks):
        raise Exit(ExitStatus.REFUSED)


@db.add("upgrade")
def upgrade(app: Installation, out: Out) -> None:
    """Create the schema, or bring it up to date.

    $ bulkjobs db upgrade
    """
    app.upgrade()
    out.done({"up_to_date": True}, "The schema is up to date.")


@db.add("distribute")
def distribute(app: Installation, out: Out) -> None:
    """Shard a new or filled database by tenant, on Citus.

    Stop every `serve` and `worker` first. It takes effect whole or not at all.

    $ bulkjobs db distribute
    """
    count = app.distribute()
    said = f"Sharded {counted(count, 'table')} by tenant."
    out.done({"sharded": count}, said if count else "Every table is sharded already.")


@db.add("url")
def url(parts: Parts, out: Out) -> None:
    """Print the database's URL, without its password.

    The embedded database is started if need be.

    $ bulkjobs db url
    """
    found = without_passwords(parts.database_url())
    out.show({"url": found}, lambda *_: out.screen.line(found))


@db.add("stop")
def stop(parts: Parts, out: Out) -> None:
    """Stop the embedded database.

    Its data stays, and the next command starts it again.

    $ bulkjobs db stop
    """
    if not parts.is_embedded:
        raise Refusal(
            Code.CONFLICT,
            "bulkjobs did not start this database. For its own, add --database embedded://",
        )
    was_running = parts.cluster().stop()
    said = "has stopped" if was_running else "was not running"
    out.done({"stopped": was_running}, f"The embedded database {said}.")


@db.add("restored")
def restored(app: Installation, out: Out) -> None:
    """Say that the database came back by other means than `db restore`, such as a snapshot.

    Run it before any worker starts. Unfinished commands that are unsafe to repeat become
    uncertain, since they may have gone out after the backup was taken.

    $ bulkjobs db restored
    """
    doubted = app.restored()
    out.done({"uncertain": doubted}, f"{counted(doubted, 'target')} became uncertain.")
    _list_doubts(app, out, doubted)


@db.add("backup")
def backup(file: BackupFile, parts: Parts, out: Out) -> None:
    """Write a backup, and check it before it replaces an older file.

    It does not hold the secret key. Keep a copy of that apart from it.

    $ bulkjobs db backup bulkjobs.dump
    """
    made = parts.backups().back_up(Path(file))
    out.done(made, f"Wrote and checked {file}: {_contents(**asdict(made))}.")


@db.add("restore")
def restore(
    file: BackupFile,
    app: Installation,
    parts: Parts,
    out: Out,
    without_key: Annotated[
        bool, Option("--without-key", help="The secret key is lost: go on with a new one.")
    ] = False,
) -> None:
    """Restore a backup into an empty database, and bring its schema up to date.

    Unfinished commands that are unsafe to repeat become uncertain, since they may have gone out
    after the backup was taken.

    $ bulkjobs db restore bulkjobs.dump
    """
    with parts.backups().restoring(Path(file)) as found:
        app.upgrade()
        if not without_key:
            _check_key_of_backup(app)
        doubted = app.restored(without_key=without_key)
    said = f"Restored {_contents(**asdict(found))}. {counted(doubted, 'target')} became uncertain."
    out.done({**asdict(found), "uncertain": doubted}, said)
    _list_doubts(app, out, doubted)


@db.add("rotate-key")
def rotate_key(app: Installation, out: Out) -> None:
    """Encrypt every stored secret with a new key. Every PIN stays the same.

    The new key is BULKJOBS_NEW_SECRET_KEY, which every `serve` and `worker` must have first. An
    embedded database that keeps its own key makes one. If it is cut short, run it again.

    $ bulkjobs db rotate-key
    """
    out.items(
        app.rotate_key(),
        {
            "Tenant": lambda each: each.tenant,
            "Secrets": lambda each: each.resealed,
            "Unreadable": lambda each: each.unreadable,
        },
    )
    step = (
        "Now set BULKJOBS_SECRET_KEY to the new key everywhere, and unset BULKJOBS_NEW_SECRET_KEY."
        if os.environ.get("BULKJOBS_SECRET_KEY")
        else "The new key is in the home's secret.key. Keep a copy of it."
    )
    out.aside.say(f"{step} Then back up: earlier backups need the old key.")


def _check_key_of_backup(app: App) -> None:
    try:
        app.check_secret_key()
    except Refusal as refusal:
        if refusal.code is not Code.MISCONFIGURED:
            raise
        raise Refusal(
            Code.MISCONFIGURED,
            "Nothing was restored, since the backup's secrets need a secret key that is not here. "
            "Set BULKJOBS_SECRET_KEY to it, or copy its secret.key into the embedded database's "
            "home. If it is lost, and the PINs with it, add --without-key.",
        ) from None


def _contents(tenants: int, devices: int, jobs: int, **_: object) -> str:
    return f"{counted(tenants, 'tenant')}, {counted(devices, 'device')} and {counted(jobs, 'job')}"


def _list_doubts(app: App, out: Output, doubted: int) -> None:
    if doubted and not out.as_json:
        doubts = (doubt for each in app.tenants() for doubt in app.admin(each.slug).uncertain())
        out.table(
            doubts,
            {
                "Tenant": lambda doubt: doubt.tenant,
                "Serial": lambda doubt: doubt.serial,
                "Command": lambda doubt: doubt.operation,
                "Job": lambda doubt: doubt.job_id,
            },
        )
        out.screen.say("Check each of these devices, then use `devices resolve`.")
