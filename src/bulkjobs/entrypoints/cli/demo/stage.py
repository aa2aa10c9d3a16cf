"""The demo's tenant, and its narrator."""

from itertools import count

from bulkjobs.api import App, SimulatedFleet
from bulkjobs.domain.access.tenants import DEMO
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.entrypoints.cli.output import Output
from bulkjobs.entrypoints.cli.screen import BOLD, DIM, GREEN, Styled

# Its first user's name is what tells our tenant from one that somebody happened to call "demo".
TECHNICIAN = "sample.technician"
SIMULATED = "simulated"
SCHOOLS = ("Lincoln High", "Maple Middle", "Oak Elementary")
PATIENCE = 120.0  # seconds


class Stage:
    def __init__(self, app: App, out: Output, fleet: SimulatedFleet) -> None:
        _rebuild_tenant(app)
        self.app, self.out, self.fleet = app, out, fleet
        self.admin, self.me = app.admin(DEMO), app.acting_as(DEMO, TECHNICIAN)
        self.admin.configure(limits={"creations_per_minute": 60})  # room for trying things
        self._scenes = count(1)

    def title(self, text: str) -> None:
        self.out.screen.say(f"bulkjobs demo: {text}", BOLD)

    def scene(self, text: str, command: str | None = None) -> None:
        """`command` is what a person would type for it."""
        self.out.screen.line()
        self.out.screen.say(f"{next(self._scenes)}. {text}", BOLD)
        if command:
            self.out.screen.line(Styled(f"$ bulkjobs {command}", DIM))

    def moral(self, text: str) -> None:
        self.out.screen.line()
        self.out.screen.say(text, f"{BOLD};{GREEN}")


def _rebuild_tenant(app: App) -> None:
    app.upgrade()
    if earlier := next((each for each in app.tenants() if each.slug == DEMO), None):
        admin = app.admin(DEMO)
        # With a real MDM server it may hold the PINs of real devices.
        is_in_use = not all(each.kind.startswith(SIMULATED) for each in admin.connectors())
        if earlier.first_user != TECHNICIAN or is_in_use:
            raise Refusal(
                Code.CONFLICT,
                f"The tenant '{DEMO}' holds records of your own, so the demo leaves it alone. "
                "Run the demo elsewhere: add --database memory:// or another database's URL.",
            )
        admin.delete(confirm=DEMO, force=True)
    app.init(DEMO, TECHNICIAN)
