"""Tenants and campuses."""

from dataclasses import asdict
from typing import Annotated

from bulkjobs.domain.access.tenants import Limits, Tenant
from bulkjobs.domain.inventory.campuses import Campus
from bulkjobs.domain.refusals import invalid
from bulkjobs.domain.text import quoted
from bulkjobs.entrypoints.cli.framework import Group
from bulkjobs.entrypoints.cli.output import Columns, Output
from bulkjobs.entrypoints.cli.parameters import Argument, Option
from bulkjobs.entrypoints.cli.screen import BOLD, Styled, text_of
from bulkjobs.entrypoints.cli.shared import Installation, NonAdmin, Operator, OperatorOf, Out
from bulkjobs.entrypoints.cli.values import pairs

commands = Group()
tenants = commands.add_group("tenants")
campuses = commands.add_group("campuses")

Slug = Annotated[str, Argument("SLUG", help="The tenant.")]

_TENANTS: Columns[Tenant] = {
    "Tenant": lambda tenant: tenant.slug,
    "First user": lambda tenant: tenant.first_user,
    "Assets": lambda tenant: tenant.assets,
    "Changed limits": lambda tenant: {
        name: value
        for name, value in asdict(tenant.limits).items()
        if value != getattr(Limits(), name)
    },
}
_CAMPUSES: Columns[Campus] = {"Campus": lambda campus: campus.name}


@tenants.add("list")
def list_tenants(app: Installation, out: Out) -> None:
    """List the tenants.

    $ bulkjobs tenants list
    """
    out.items(
        app.tenants(), _TENANTS, "There is no tenant yet. Run `bulkjobs init SLUG --user NAME`."
    )


@tenants.add("set")
def set_tenant(
    slug: Slug,
    admin_of: OperatorOf,
    out: Out,
    assets: Annotated[
        bool | None, Option("--assets/--no-assets", help="Turn the Assets module on or off.")
    ] = None,
    limit: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUE", help="Repeatable. With no value, it goes back to its default."
        ),
    ] = None,
) -> None:
    """Change a tenant's settings, and show them all.

    $ bulkjobs tenants set lincoln --limit max_targets=2000 --limit erase_approval_above=10
    $ bulkjobs tenants set lincoln --limit retention_days=
    """
    limits = {name: _limit(text) for name, text in pairs(limit, "--limit NAME=VALUE").items()}
    out.show(admin_of(slug).configure(assets=assets, limits=limits), _show_tenant)


def _limit(text: str) -> int | None:
    try:
        return None if text.lower() in ("", "default", "none") else int(text)
    except ValueError:
        raise invalid(f"The limit {quoted(text)} is not a whole number. Give one.") from None


def _show_tenant(out: Output, tenant: Tenant) -> None:
    limits = {name: text_of(value) or "not set" for name, value in asdict(tenant.limits).items()}
    out.screen.line(Styled(tenant.slug, BOLD))
    out.screen.facts({"Assets module": "on" if tenant.assets else "off", **limits})


@tenants.add("delete")
def delete_tenant(
    slug: Slug,
    confirm: Annotated[str, Option(metavar="SLUG", help="The same name again.")],
    app: Installation,
    out: Out,
    force: Annotated[
        bool, Option("--force", help="Even if it has PINs, or commands that are unresolved.")
    ] = False,
) -> None:
    """Delete a tenant for good, with its devices, jobs and audit trail.

    $ bulkjobs tenants delete demo --confirm demo
    """
    app.admin(slug).delete(confirm=confirm, force=force)
    out.done({"deleted": slug}, f"The tenant {slug} is deleted.")


@campuses.add("add")
def add_campuses(
    names: Annotated[list[str], Argument("NAME", help="The campuses.")],
    admin: Operator,
    out: Out,
) -> None:
    """Add campuses. One that exists stays as it is.

    $ bulkjobs campuses add North "South Annex"
    """
    out.items(admin.add_campuses(*names), _CAMPUSES)


@campuses.add("rename")
def rename_campus(
    old: Annotated[str, Argument("OLD", help="The campus.")],
    new: Annotated[str, Argument("NEW", help="Its new name.")],
    admin: Operator,
    out: Out,
) -> None:
    """Rename a campus. Grants and open jobs follow, and imports may go on using the old name.

    $ bulkjobs campuses rename /Students/North North
    """
    campus = admin.rename_campus(old, new)
    out.done(campus, f"{old} is now {campus.name}.")


@campuses.add("merge")
def merge_campuses(
    name: Annotated[str, Argument("FROM", help="The campus that goes.")],
    into: Annotated[str, Argument("INTO", help="The campus that stays.")],
    admin: Operator,
    out: Out,
) -> None:
    """Merge one campus into another. Whoever had either then sees the devices of both.

    $ bulkjobs campuses merge "North Annex" North
    """
    campus = admin.merge_campuses(name, into)
    out.done(campus, f"{name} is now part of {campus.name}.")


@campuses.add("remove")
def remove_campus(
    name: Annotated[str, Argument("NAME", help="The campus.")], admin: Operator, out: Out
) -> None:
    """Remove a campus that has no devices.

    $ bulkjobs campuses remove "Example Trust"
    """
    campus = admin.remove_campus(name)
    out.done(campus, f"The campus {campus.name} is removed.")


@campuses.add("list")
def list_campuses(admin: Operator, me: NonAdmin, out: Out) -> None:
    """List the campuses.

    $ bulkjobs campuses list
    """
    if me:
        out.items(map(Campus, me.campuses()), _CAMPUSES, "You have no campus.")
    else:
        if_none = "There is no campus yet. An import adds those it names."
        out.items(admin.campuses(), _CAMPUSES, if_none)
