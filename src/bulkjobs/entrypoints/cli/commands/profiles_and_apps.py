"""The profiles and apps that a command may name."""

from typing import Annotated

from bulkjobs.application.remote.profiles_and_apps import ProfileView
from bulkjobs.domain.remote.profiles_and_apps import ManagedApp
from bulkjobs.entrypoints.cli.framework import Group
from bulkjobs.entrypoints.cli.output import Columns
from bulkjobs.entrypoints.cli.parameters import Argument, Option
from bulkjobs.entrypoints.cli.shared import NonAdmin, Operator, Out
from bulkjobs.entrypoints.files.source import read_source

commands = Group()
profiles = commands.add_group("profiles")
apps = commands.add_group("apps")

Name = Annotated[str, Argument("NAME", help="What `send` will call it.")]

_PROFILES: Columns[ProfileView] = {
    "Name": lambda profile: profile.name,
    "Identifier": lambda profile: profile.identifier,
    "Fit for apply-settings": lambda profile: profile.settings_only,
}
_APPS: Columns[ManagedApp] = {
    "Name": lambda app: app.name,
    "Bundle id": lambda app: app.bundle_id,
    "Installs from": lambda app: f"store id {app.store_id}" if app.store_id else app.manifest_url,
}


@profiles.add("add")
def add_profile(
    name: Name,
    file: Annotated[str, Argument("FILE", help="A .mobileconfig file, signed or not.")],
    admin: Operator,
    out: Out,
) -> None:
    """Register a profile. It is stored encrypted, and never changes.

    $ bulkjobs profiles add staff-wifi wifi.mobileconfig
    """
    profile = admin.add_profile(name, read_source(file))
    out.done(profile, f"The profile {profile.name} ({profile.identifier}) is registered.")


@profiles.add("list")
def list_profiles(admin: Operator, me: NonAdmin, out: Out) -> None:
    """List the profiles.

    $ bulkjobs profiles list
    """
    found = me.sendable().profiles if me else admin.profiles()
    out.items(found, _PROFILES, "There is no profile. See `profiles add`.")


@apps.add("add")
def add_app(
    name: Name,
    bundle_id: Annotated[str, Option(metavar="ID", help="Such as com.apple.Pages.")],
    admin: Operator,
    out: Out,
    store_id: Annotated[int | None, Option(metavar="N", help="Its App Store id.")] = None,
    manifest_url: Annotated[
        str | None, Option(metavar="URL", help="The manifest of an app of your own.")
    ] = None,
) -> None:
    """Register an app.

    $ bulkjobs apps add pages --bundle-id com.apple.Pages --store-id 361309726
    """
    app = admin.add_app(name, bundle_id=bundle_id, store_id=store_id, manifest_url=manifest_url)
    out.done(app, f"The app {app.name} ({app.bundle_id}) is registered.")


@apps.add("list")
def list_apps(admin: Operator, me: NonAdmin, out: Out) -> None:
    """List the apps.

    $ bulkjobs apps list
    """
    out.items(me.sendable().apps if me else admin.apps(), _APPS, "There is no app. See `apps add`.")
