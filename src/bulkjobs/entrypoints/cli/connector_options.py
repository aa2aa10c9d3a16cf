"""The options that `connectors add` and `connectors set` share."""

import sys
from datetime import datetime
from typing import Annotated, Any

import click

from bulkjobs.application.remote.connector_setup import ConnectorOptions
from bulkjobs.domain.refusals import Refusal, invalid
from bulkjobs.entrypoints.assignments import campus_map_in
from bulkjobs.entrypoints.cli.exits import Misuse
from bulkjobs.entrypoints.cli.framework import From
from bulkjobs.entrypoints.cli.parameters import Option
from bulkjobs.entrypoints.cli.shared import CampusMap
from bulkjobs.entrypoints.cli.values import interval_option, pairs, time_option
from bulkjobs.entrypoints.files.source import read_source


def _secrets(
    key_env: Annotated[
        str | None, Option(metavar="VAR", help="The environment variable that holds its key.")
    ] = None,
    key_file: Annotated[
        str | None,
        Option(metavar="FILE", help="Or store the key itself, encrypted; - is stdin or a prompt."),
    ] = None,
    webhook_secret_env: Annotated[
        str | None, Option(metavar="VAR", help="The one that holds its webhook's secret.")
    ] = None,
    webhook_secret_file: Annotated[
        str | None, Option(metavar="FILE", help="Or store that secret itself.")
    ] = None,
) -> ConnectorOptions:
    return ConnectorOptions(
        key_env=key_env,
        key=_secret(key_file, "key"),
        webhook_secret_env=webhook_secret_env,
        webhook_secret=_secret(webhook_secret_file, "webhook secret"),
    )


def _secret(path: str | None, what: str) -> str | None:
    if path is None:
        return None
    if path == "-" and sys.stdin is not None and sys.stdin.isatty():
        return str(click.prompt(what.capitalize(), hide_input=True, err=True))
    try:
        secret = read_source(path).decode("utf-8-sig").strip()
    except (Refusal, UnicodeDecodeError):
        # The path is not quoted, in case it is the secret itself.
        raise invalid(
            f"Cannot read the {what}. Name a file of UTF-8 text, or - for stdin."
        ) from None
    if not secret:
        raise invalid(f"The {what} is empty. Check the file, or what is piped in.")
    return secret


def _settings(
    admin_email: Annotated[
        str | None, Option("--admin", metavar="EMAIL", help="Google: for whom the account acts.")
    ] = None,
    client_id: Annotated[
        str | None, Option(metavar="ID", help="Jamf Pro and Intune: the API client.")
    ] = None,
    directory: Annotated[
        str | None, Option(metavar="ID", help="Intune: the directory, or tenant.")
    ] = None,
    login_url: Annotated[
        str | None, Option(metavar="URL", help="Intune: where a national cloud signs in.")
    ] = None,
    setting: Annotated[
        list[str] | None,
        Option(metavar="NAME=VALUE", help="From `connectors kinds`; empty resets it. Repeatable."),
    ] = None,
) -> dict[str, str]:
    named = {
        "admin": admin_email,
        "client_id": client_id,
        "directory": directory,
        "login_url": login_url,
    }
    given = {name: value for name, value in named.items() if value is not None}
    return pairs(setting, "--setting NAME=VALUE") | given


def _options(
    secrets: Annotated[ConnectorOptions, From(_secrets)],
    settings: Annotated[dict[str, str], From(_settings)],
    url: Annotated[str | None, Option("--url", metavar="URL", help="The server's address.")] = None,
    writes: Annotated[
        list[str] | None,
        Option(metavar="FIELD|none", help="It may write only these. Repeatable."),
    ] = None,
    campus: Annotated[
        str | None, Option(metavar="NAME", help="For synced devices that name none. '' clears it.")
    ] = None,
    campus_map: CampusMap = None,
    sync_every: Annotated[Any, interval_option("How often a worker syncs it; at first 1h.")] = None,
    push_expires: Annotated[
        datetime | None,
        time_option("The push certificate's end, if the server cannot tell.", "DATE"),
    ] = None,
) -> ConnectorOptions:
    if writes and "none" in writes and len(writes) > 1:
        raise Misuse("--writes none stops all writing. Give it alone.")
    return secrets | ConnectorOptions(
        url=url,
        settings=settings,
        writes=[] if writes == ["none"] else writes or None,
        campus=campus,
        campus_map=campus_map_in(campus_map) or None,
        sync_every=sync_every,
        push_expires=push_expires,
    )


Options = Annotated[ConnectorOptions, From(_options)]
