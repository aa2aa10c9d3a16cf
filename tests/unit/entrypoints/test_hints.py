"""The core says what to do next as a `Hint`, and only an entrypoint has words for it."""

import ast
import re
from pathlib import Path

import pytest

import bulkjobs
from bulkjobs import Admin, App, Hint, Session
from bulkjobs.entrypoints.cli.hints import command_for, flag_for, word_hint
from bulkjobs.entrypoints.console.hints import CONTROLS
from tests.support.commands import COMMANDS

SOURCE = Path(bulkjobs.__file__).parent
FLAGS = {flag for each in COMMANDS.values() for option in each.params for flag in option.opts}
# The helpers that make a hint, and the place of `call` among their arguments.
_CALL_AT = {"Hint": (0, "call"), "no_such": (2, "listed_by"), "the_one": (2, "listed_by")}


def nodes(*folders):
    for path in (path for folder in folders for path in (SOURCE / folder).rglob("*.py")):
        yield from ((path.name, node) for node in ast.walk(ast.parse(path.read_text())))


def texts(node):
    found = (each.value for each in ast.walk(node) if isinstance(each, ast.Constant))
    return [each for each in found if isinstance(each, str)]


def argument(call, position, name):
    given = [
        *call.args[position : position + 1],
        *(k.value for k in call.keywords if k.arg == name),
    ]
    return [text for each in given for text in texts(each)] or [None]


def hints_in_the_source():
    for _, node in nodes("."):
        if isinstance(node, ast.Call) and (name := ast.unparse(node.func)) in _CALL_AT:
            options = argument(node, 1, "option") if name == "Hint" else [None]
            calls = argument(node, *_CALL_AT[name])
            yield from (
                Hint(call, option) for call in calls for option in options if call or option
            )


def test_no_message_of_the_core_names_a_flag_or_a_command():
    flags = "|".join(flag for flag in FLAGS if flag.startswith("--"))
    grouped = "|".join(name for name in COMMANDS if " " in name)
    single = "|".join(name for name in COMMANDS if " " not in name)
    ours = re.compile(
        rf"({flags})(?![\w=-])|(`|bulkjobs )({grouped})\b|`(bulkjobs )?({single})[` ]"
    )
    everything = list(nodes("domain", "application", "ports", "adapters", "entrypoints/files"))
    docstrings = {node.value for _, node in everything if isinstance(node, ast.Expr)}
    found = [
        (file, node.value)
        for file, node in everything
        if isinstance(node, ast.Constant)
        and node not in docstrings
        and ours.search(str(node.value))
    ]
    assert found == []
    assert all(map(ours.search, ["Say so (--again).", "Use `users set`.", "Run `bulkjobs serve`."]))


def test_the_command_line_can_word_every_hint():
    hints = set(hints_in_the_source())
    assert {Hint("retry", "again"), Hint("profiles"), Hint(option="job_id")} <= hints
    with bulkjobs.connect("memory://") as app:
        use_cases = {*dir(app), *dir(Session), *dir(Admin), *dir(App)}
    for hint in hints:
        flags = FLAGS
        if hint.call:
            assert hint.call in use_cases, hint
            found = command_for(hint.call)
            assert found, hint
            flags = {flag for option in found[1].params for flag in option.opts}
        assert hint.option is None or flag_for(hint.option) in flags, hint


@pytest.mark.parametrize(
    ("hint", "words"),
    [
        (Hint(option="campus_map"), "--campus-map"),
        (Hint(option="columns", value="serial=#1"), "--column 'serial=#1'"),
        (Hint("users"), "bulkjobs users list"),
        (Hint("init"), "bulkjobs init SLUG --user NAME"),
        (Hint("configure", "limits", "x"), "bulkjobs tenants set SLUG --limit x=VALUE"),
        (Hint("upgrade"), "bulkjobs db upgrade"),
        (Hint("add_campuses"), "bulkjobs campuses add NAME..."),
        (Hint("test_connector", value="mdm"), "bulkjobs connectors test mdm"),
        (Hint("retry", "again"), "bulkjobs jobs retry ID --again"),
        (Hint("set_connector", "push_expires"), "bulkjobs connectors set NAME --push-expires DATE"),
    ],
)
def test_the_command_line_words_a_hint_by_rule(hint, words):
    assert word_hint(None, hint) == words


@pytest.mark.parametrize("page", CONTROLS)
def test_the_console_names_only_controls_that_it_has(page):
    template = (SOURCE / "entrypoints/console/templates" / f"{page}.html").read_text()
    for fold, labels in CONTROLS[page].items():
        inside = template.partition(f"<summary>{fold}</summary>")[2].partition("</details>")[0]
        assert [label for label in labels.values() if label not in inside] == []
