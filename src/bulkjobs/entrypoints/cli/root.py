"""The table of commands. Start-up time is import time, so `--help` loads none of them."""

from importlib import import_module
from typing import Any

import click

from bulkjobs.entrypoints.cli.framework import Group

_HELP = """Bulk jobs on device fleets: one truthful result for each device, and nothing done twice.

$ bulkjobs demo
$ bulkjobs init lincoln --user sam
$ bulkjobs devices import jamf-export.csv
$ bulkjobs set-location "Room 12" --file cart.txt"""

# By section: each command's module, and its line in the help.
SECTIONS = {
    "Start here": {
        "demo": ("demo", "Watch a bulk job run on a sample district."),
        "init": ("database", "Set up a tenant and its first user."),
        "login": ("login", "Work through a server, with a token."),
        "logout": ("login", "Forget that server and token."),
        "devices": ("devices", "Import, list and look after devices."),
        "imports": ("imports", "Review and undo imports."),
    },
    "Act on many devices": {
        "set": ("set_and_release", "Record a field, or several from a sheet."),
        "release": ("set_and_release", "Hand a field back to its source."),
        "set-location": ("set_and_release", "Record where devices are."),
        "release-location": ("set_and_release", "Hand locations back to the sync."),
        "set-asset-tag": ("set_and_release", "Record an asset tag for each device."),
        "stocktake": ("stocktake", "Compare a room's scans with the records."),
        "send": ("send", "Send a command through a connector."),
        "write-back": ("write_back", "Write devices' fields to the connectors."),
        "jobs": ("jobs", "Follow, retry, cancel and undo jobs."),
        "approvals": ("approvals_and_prune", "Decide on other people's large erases."),
    },
    "Set up": {
        "tenants": ("tenants_and_campuses", "Organisations, and their limits."),
        "campuses": ("tenants_and_campuses", "The access boundaries inside a tenant."),
        "users": ("users_and_tokens", "People, their permissions and campuses."),
        "tokens": ("users_and_tokens", "Tokens for the HTTP API."),
        "sources": ("imports", "The systems whose exports you import, and their options."),
        "connectors": (
            "connectors",
            "The systems that list devices, store fields and send commands.",
        ),
        "notices": ("notices", "Who hears of failures, by mail, chat or webhook."),
        "profiles": ("profiles_and_apps", "Configuration profiles that a command may name."),
        "apps": ("profiles_and_apps", "Apps that a command may name."),
    },
    "Operate": {
        "serve": ("daemons", "Run the console, the HTTP API and a worker."),
        "worker": ("daemons", "Run queued jobs."),
        "doctor": ("database", "Check the installation, and say how to fix it."),
        "audit": ("audit", "Who did what."),
        "prune": ("approvals_and_prune", "Remove jobs that are past their retention."),
        "db": ("database", "Upgrade, back up, restore or shard the database."),
    },
}
_COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}
_WORDS_OF_SHARED_OPTION = {"--json": 1, "--database": 2, "--tenant": 2, "--as": 2}


class Root(Group):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in _COMMANDS:
            self.commands = dict.fromkeys(_COMMANDS, self)  # the names for "Did you mean"
            return None
        module, summary = _COMMANDS[cmd_name]
        command = import_module(f"{__package__}.commands.{module}").commands.commands[cmd_name]
        command.help = command.help or summary
        return command

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """The shared options belong to each command, but people also put them before it."""
        early: list[str] = []
        while args and (flag := args[0].partition("=")[0]) in _WORDS_OF_SHARED_OPTION:
            words = 1 if "=" in args[0] else _WORDS_OF_SHARED_OPTION[flag]
            early, args = early + args[:words], args[words:]
        end = args.index("--") if "--" in args else len(args)
        return super().parse_args(ctx, args[:end] + early + args[end:])

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, _COMMANDS))
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), s) for name, (_, s) in section.items()])


def root() -> Group:
    settings = {"help_option_names": ["--help", "-h"], "max_content_width": 100}
    group = Root("bulkjobs", help=_HELP, context_settings=settings)
    return click.version_option(package_name="bulkjobs", message="bulkjobs %(version)s")(group)
