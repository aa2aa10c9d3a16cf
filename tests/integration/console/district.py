"""A small district, served on loopback, and the steps that the console's tests share."""

from contextlib import contextmanager
from datetime import UTC, datetime

import bulkjobs
from tests.integration.http.support import client_of

NORTH = [f"C02N{number:03}" for number in range(1, 121)]
SOUTH = ["C02S001", "C02S002"]
MACS = [f"MAC{number:02}" for number in range(1, 13)]


class District:
    """`lead` may do everything. `tech` may only change records, on the North campus."""

    def __init__(self, app, fleet, url):
        self.app, self.fleet, self.url = app, fleet, url
        app.init("lincoln", "lead")
        self.admin = app.admin("lincoln")
        self.admin.configure(limits={"creations_per_minute": 100})
        self.lead, self.tech = (app.acting_as("lincoln", name) for name in ("lead", "tech"))
        self.first_import = self.lead.import_devices(
            bulkjobs.InventoryRow(serial, f"Laptop {serial[3:]}", campus, room, f"T-{serial[3:]}")
            for campus, room, serials in (("North", "Library", NORTH), ("South", "Annex", SOUTH))
            for serial in serials
        ).id
        self.admin.add_user(
            "tech", email="tech@lincoln.example", grant=["device.manage"], campuses=["North"]
        )

    def enrol_macs(self, *moods):
        """The first Macs take the moods, and the rest are well. An offline one was never seen."""
        moods = dict(zip(MACS, map(bulkjobs.Mood, moods), strict=False))
        for serial in MACS:
            mood = moods.get(serial, bulkjobs.Mood.WELL)
            seen = None if mood is bulkjobs.Mood.OFFLINE else datetime.now(UTC)
            platform = bulkjobs.Platform.MACOS
            mac = bulkjobs.SimulatedDevice(serial, serial, "North", serial, platform, seen, mood)
            self.fleet.add(mac)
        self.admin.add_connector("mdm", kind="simulated", url="http://127.0.0.1", key_env="KEY")
        self.admin.sync_connector("mdm")

    def connect(self, name, serials, writes=(), like=None, **cells):
        """A vendor that has synced these devices. Each record's id is `name-serial`."""
        simulated = bulkjobs.SimulatedVendor
        vendor = simulated.like(like) if like else simulated(title=name.title())
        self.fleet.vendors[name] = vendor
        cells = {"campus": "North", "last_seen": datetime.now(UTC)} | cells
        vendor.add(*(bulkjobs.InventoryRow(s, udid=f"{name}-{s}", **cells) for s in serials))
        self.admin.add_connector(name, kind=name, key_env="KEY", writes=writes, sync_every="never")
        self.admin.sync_connector(name)
        return vendor

    def put_in(self, location, serials):
        return self.lead.run(self.lead.submit(bulkjobs.SetLocation(location), serials).id)

    def link(self, user, tenant="lincoln", url=None):
        token = self.app.admin(tenant).create_link(user).token
        return f"{url or self.url}/sign-in/link?token={token}"

    @contextmanager
    def client(self, user=None, tenant="lincoln"):
        with client_of(self.url) as client:
            if user:
                client.get(self.link(user, tenant), follow_redirects=True)
            else:  # the one form that a stranger is shown, and with it a CSRF token
                client.get("/sign-in/link?token=none", headers={"Sec-Fetch-Site": "cross-site"})
            yield client


def csrf_token(client):
    (token,) = (text for name, text in client.cookies.items() if name.startswith("bulkjobs_csrf"))
    return token


def post(client, path, **fields):
    return client.post(path, data={"csrf": csrf_token(client), **fields})


def press(page, name):
    """The one button or link with exactly this name."""
    button, link = (page.get_by_role(role, name=name, exact=True) for role in ("button", "link"))
    button.or_(link).click()


def upload(page, content, button="Preview"):
    page.locator("#file").set_input_files({"name": "cart", "mimeType": "x/y", "buffer": content})
    press(page, button)


def rows(page, caption):
    return page.get_by_role("table", name=caption).locator("tbody tr")


def downloaded(page, name):
    with page.expect_download() as download:
        press(page, name)
    return download.value.path().read_bytes()
