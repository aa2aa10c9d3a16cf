"""Connectors: their kinds, their settings and their health."""

from collections.abc import Iterator, Sequence

from bulkjobs.application.remote.connector_states import ConnectorState
from bulkjobs.application.remote.connectors import ConnectorStatus, ConnectorView, KindView
from bulkjobs.domain.operations.write_back import WriteBack
from bulkjobs.domain.remote.kinds import Setting
from bulkjobs.entrypoints.assignments import as_assignments
from bulkjobs.entrypoints.cli.output import Columns, Output
from bulkjobs.entrypoints.cli.screen import BOLD, DIM, GREEN, RED, YELLOW, Styled, text_of
from bulkjobs.entrypoints.cli.show.words import command_name, span


def _fields(names: Sequence[str]) -> list[str]:
    return [name.replace("_", "-") for name in names]


def _health(connector: ConnectorView) -> Styled:
    health = connector.health
    troubles = [each.sentence for each in health.failures]
    if health.paused_until:
        troubles.insert(0, f"Paused by a rate limit until {text_of(health.paused_until)}.")
    if troubles:
        return Styled(" ".join(troubles), RED if health.failures else YELLOW)
    return Styled("ok", GREEN) if health.last_sync else Styled("no failure so far", DIM)


def _secret(variable: str | None, is_stored: bool) -> str | None:
    return "stored, encrypted" if is_stored else variable and f"in {variable}"


CONNECTORS: Columns[ConnectorView] = {
    "Name": lambda connector: connector.name,
    "Kind": lambda connector: connector.kind,
    "URL": lambda connector: connector.url,
    "Key": lambda connector: _secret(connector.key_env, connector.key_stored),
    "Writes": lambda connector: _fields(connector.writes),
    "Push certificate until": lambda connector: connector.push_expires,
    "Last sync": lambda connector: connector.health.last_sync,
    "Health": _health,
}
STATES: Columns[ConnectorState] = {
    "Name": lambda state: state.name,
    "Writes": lambda state: _fields(state.writes),
    "Last sync": lambda state: state.last_sync,
    "Paused until": lambda state: Styled(state.paused_until, YELLOW),
    "Trouble": lambda state: Styled(" ".join(state.troubles), RED),
}


def show_connector(out: Output, connector: ConnectorView) -> None:
    no_key = Styled("none, since a new URL discards it; give it again with --key-file", YELLOW)
    every = connector.sync_seconds
    out.screen.facts(
        {title: cell(connector) for title, cell in CONNECTORS.items()}
        | {
            "Key": CONNECTORS["Key"](connector) or no_key,
            "Webhook secret": _secret(
                connector.webhook_secret_env, connector.webhook_secret_stored
            ),
            "Settings": list(map("=".join, connector.settings.items())),
            "Campus": connector.campus,
            "Campus map": as_assignments(connector.campus_map).splitlines(),
            "Syncs": f"every {span(every)}" if every else "only when asked",
        }
    )


def show_status(out: Output, status: ConnectorStatus) -> None:
    outcome = "answers, and takes the key." if status.ok else "answers, but does not work."
    if status.missing:
        outcome = "takes the key, but the key lacks privileges."
    out.screen.line(Styled(status.name, BOLD), outcome)
    out.screen.table(
        (), [(Styled(name, DIM), fact) for name, fact in _facts(status) if text_of(fact)], "  "
    )


def _facts(status: ConnectorStatus) -> Iterator[tuple[str, object]]:
    yield "Version", status.version
    if status.has_push_certificate:
        unknown = "not known; record it with `connectors set --push-expires`"
        yield "Push certificate until", status.push_expires or unknown
    yield "Warning", Styled(status.warning, YELLOW)
    yield "Receipts", Styled(status.webhook_warning, YELLOW)
    yield from (("Missing", Styled(privilege, RED)) for privilege in status.missing)
    yield from (("Failing", Styled(each, YELLOW if status.ok else RED)) for each in status.failures)
    yield from (("Note", note) for note in status.notes)


def show_kinds(out: Output, kinds: Sequence[KindView]) -> None:
    for kind in kinds:
        if kind is not kinds[0]:
            out.screen.line()
        out.screen.line(Styled(kind.name, BOLD), Styled("·", DIM), kind.title)
        out.screen.facts(
            {
                "Usual URL": kind.default_url,
                "Lists devices": kind.lists_devices,
                "Can write": _fields(kind.stores),
                "Sends": [command_name(each) for each in kind.commands if each != WriteBack.name],
                **{f"Setting {name}": _about(each) for name, each in kind.settings.items()},
            }
        )


def _about(setting: Setting) -> str:
    usual = f" (by default {setting.default})" if setting.default else ""
    return setting.about + (" (required)" if setting.required else usual)
