import re
from pathlib import Path

import pytest

import bulkjobs
from bulkjobs.entrypoints.cli.commands.daemons import commands
from bulkjobs.entrypoints.console.oidc import Provider
from bulkjobs.entrypoints.metrics import Metrics

ROOT = Path(__file__).parents[2]
SOURCE = "\n".join(path.read_text() for path in (ROOT / "src").rglob("*.py"))
SETTINGS = (ROOT / "docs/reference/settings.md").read_text().partition("\n## The embedded")[0]
MONITORING = (ROOT / "docs/reference/monitoring.md").read_text()


def variables(text):
    return set(re.findall(r"\bBULKJOBS_[A-Z_]*[A-Z]\b", text))


class RecordingEnvironment(dict):
    def get(self, name, default=None):
        return self.setdefault(name, default)


def test_the_page_lists_exactly_the_variables_that_are_read():
    # The provider's names are put together at run time, so a search cannot find them.
    asked = RecordingEnvironment()
    Provider.from_settings(asked)

    assert variables(SETTINGS) == variables(SOURCE) | set(asked)


@pytest.mark.parametrize("daemon", ["serve", "worker"])
def test_the_page_lists_every_option(daemon):
    parameters = commands.commands[daemon].params
    options = {name for parameter in parameters for name in parameter.opts}

    assert "--interval" in options
    assert options <= set(re.findall(r"`(--[a-z-]+)`", SETTINGS))


def test_the_page_lists_every_metric():
    with bulkjobs.connect("memory://") as app:
        exposition = Metrics(app).render().decode()
    metrics = set(re.findall(r"^# TYPE (bulkjobs_\w+)(?<!_created) ", exposition, re.MULTILINE))

    assert metrics == set(re.findall(r"^\| `(bulkjobs_\w+)`", MONITORING, re.MULTILINE))
