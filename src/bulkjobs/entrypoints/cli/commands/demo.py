"""The demo's options. Its stories are in `cli.demo`."""

import os
from copy import copy
from types import ModuleType
from typing import Annotated

from bulkjobs.api import App, SimulatedFleet, connect
from bulkjobs.domain.access.tenants import DEMO
from bulkjobs.entrypoints.cli.demo import moving, restarting, writing_back
from bulkjobs.entrypoints.cli.demo.stage import TECHNICIAN, Stage
from bulkjobs.entrypoints.cli.exits import Misuse
from bulkjobs.entrypoints.cli.framework import Group
from bulkjobs.entrypoints.cli.links import (
    DEFAULT_HOST,
    DEFAULT_PORT,
    Host,
    Port,
    PublicUrl,
    sign_in_link,
)
from bulkjobs.entrypoints.cli.output import Output
from bulkjobs.entrypoints.cli.parameters import Option
from bulkjobs.entrypoints.cli.screen import BOLD, CYAN, DIM, Styled
from bulkjobs.entrypoints.cli.shared import Database, Out
from bulkjobs.entrypoints.cli.start_up import collect_as_usual

commands = Group()

_STORIES = {
    moving: ("Move 500 laptops", "demo"),
    writing_back: ("Write rooms to Google and Jamf Pro", "demo --district"),
    restarting: ("Restart 600 devices", "demo --remote"),
}


@commands.add("demo")
def demo(
    out: Out,
    district: Annotated[
        bool, Option("--district", help="Work through a simulated Google and Jamf Pro instead.")
    ] = False,
    remote: Annotated[
        bool, Option("--remote", help="Send a command to 600 simulated devices instead.")
    ] = False,
    serve: Annotated[bool, Option("--serve", help="Then open the console on it.")] = False,
    host: Host = DEFAULT_HOST,
    port: Port = DEFAULT_PORT,
    public_url: PublicUrl = None,
    database: Database = None,
) -> None:
    """Watch a bulk job run, fail in places and be retried.

    It lives in a tenant of its own, "demo", which each run builds afresh.

    $ bulkjobs demo
    $ bulkjobs demo --district
    $ bulkjobs demo --remote
    $ bulkjobs demo --serve
    """
    if district and remote:
        raise Misuse("Choose one story: --district or --remote.")
    story = writing_back if district else restarting if remote else moving
    fleet = SimulatedFleet()
    with connect(database, fleet=fleet) as app:
        stage = Stage(app, out, fleet)
        job = story.play(stage)
        out.show(job, lambda *_: None)
        if serve:
            _serve(app, out, host, port, public_url)
        else:
            _say_what_next(app, out, story.steps(job), story)


def _say_what_next(app: App, out: Output, steps: dict[str, str], story: ModuleType) -> None:
    inside = copy(out)
    inside.selectors = list(out.selectors)
    if len(app.tenants()) > 1 or os.environ.get("BULKJOBS_TENANT"):
        inside.selectors += ["--tenant", DEMO]
    if os.environ.get("BULKJOBS_USER"):
        inside.selectors += ["--as", TECHNICIAN]
    inside.suggest(steps, "Try these next")
    out.suggest(
        {
            **dict(words for other, words in _STORIES.items() if other is not story),
            "Look around the web console": "demo --serve",
            "Start on your own devices": "init my-school --user me",
        },
        "Or",
    )


def _serve(app: App, out: Output, host: str, port: int, public_url: str | None) -> None:
    from bulkjobs.entrypoints.http.server import serve
    from bulkjobs.entrypoints.logs import configure_logging

    def announce(url: str) -> None:
        link = sign_in_link(app.admin(DEMO), TECHNICIAN, public_url or url)
        out.screen.line()
        out.screen.say("The console is running. This link signs you in, once:", BOLD)
        out.screen.line(Styled(link.url, CYAN))
        out.screen.say("Ctrl-C stops it.", DIM)

    configure_logging("warning")
    collect_as_usual()
    serve(app, host=host, port=port, public_url=public_url, worker_settings={}, on_ready=announce)
