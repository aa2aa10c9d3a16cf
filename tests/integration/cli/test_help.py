import re
import shlex
from importlib.metadata import version
from pathlib import Path

import pytest

from bulkjobs.entrypoints.cli import main
from bulkjobs.entrypoints.cli.root import root
from bulkjobs.entrypoints.cli.values import REMOTE_COMMANDS
from tests.support.commands import COMMANDS

REFERENCE = (Path(__file__).parents[3] / "docs/reference/cli.md").read_text()


def test_the_reference_names_every_command_and_option_and_no_other():
    options = {
        name
        for command in (root(), *COMMANDS.values())
        for parameter in command.params
        for name in (*parameter.opts, *parameter.secondary_opts)
        if name.startswith("--")
    }
    assert set(re.findall(r"--[a-z][a-z-]+", REFERENCE)) == options | {"--help"}
    assert [name for name in [*COMMANDS, *REMOTE_COMMANDS] if f"`{name}" not in REFERENCE] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_examples_that_parse(name, capsys):
    assert main([*name.split(), "--help"]) == 0
    examples = capsys.readouterr().out.partition("Examples:\n")[2].splitlines()
    assert examples
    for example in examples:
        arguments = shlex.split(example.strip().removeprefix(f"bulkjobs {name}"))
        assert "as_json" in COMMANDS[name].make_context(name, arguments).params


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"bulkjobs {version('bulkjobs')}\n"


def test_a_group_alone_shows_its_commands(capsys):
    assert main(["jobs"]) == 2
    assert "retry" in capsys.readouterr().err
