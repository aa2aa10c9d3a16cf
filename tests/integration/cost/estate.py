"""A tenant that starts tiny and grows in every direction, under connections that stay open."""

from contextlib import ExitStack, contextmanager

import psycopg
import pytest

import bulkjobs
from tests.support.apple_devices import make_devices
from tests.support.fake_nanomdm import FakeNanoMdm
from tests.support.postgres import OWNER
from tests.support.school import SECRET_KEY, TENANT

BATCH = 10  # a slice, a submission and a page
_LIMITS = {"creations_per_minute": 10_000, "max_targets": 100_000, "sweep_targets": BATCH}


class Estate(ExitStack):
    """The server logs what `app` and its sessions do. `boss` goes past it, as a superuser."""

    def __init__(self):
        super().__init__()
        self.serials, self._open = [], []

    def found(self, server, endpoint):
        name = self.enter_context(server.database(OWNER))
        self.mdm = self.enter_context(FakeNanoMdm())
        self.mdm.answer_pushes = False
        patch = self.enter_context(pytest.MonkeyPatch.context())
        for variable, value in (self.mdm.environ | {"BULKJOBS_SECRET_KEY": SECRET_KEY}).items():
            patch.setenv(variable, value)
        self.app = self.enter_context(bulkjobs.connect(endpoint.url(name, OWNER)))
        self._sql = self.enter_context(psycopg.connect(server.url(name), autocommit=True))
        self._unlogged = self.enter_context(bulkjobs.connect(server.url(name)))
        self.app.init(TENANT, "boss")
        self._unlogged.upgrade()
        self._admin, self.boss = self._unlogged.admin(TENANT), self._unlogged.acting_as(TENANT)
        self._admin.configure(limits=_LIMITS)
        self._admin.add_campuses("North", "South")
        self._admin.add_user("tech", grant=["device.manage"], campuses=["North"])
        self._admin.add_user("sender", grant=["device.command"], all_campuses=True)
        oversight = ["audit.read", "job.supervise"]
        self._admin.add_user("head", grant=oversight, all_campuses=True)
        self._admin.add_user("lead", grant=oversight, campuses=["North"])
        self.boss.import_devices([bulkjobs.InventoryRow("W1", None, "West", "Lodge")])
        self._admin.add_user("warden", campuses=["West"])
        key, secret = self.mdm.environ
        self._admin.add_connector(
            "mdm", kind="nanomdm", url=self.mdm.url, key_env=key, webhook_secret_env=secret
        )
        users = ("boss", "tech", "sender")
        self.me, self.tech, self.sender = (self.app.acting_as(TENANT, user) for user in users)
        self.head, self.lead = (self.app.acting_as(TENANT, user) for user in ("head", "lead"))
        self.warden = self.app.acting_as(TENANT, "warden")
        self._grow(devices=200, commands=BATCH, jobs=1, neighbours=1)
        self.first = self.finished

    def grow(self):
        self._grow(devices=4_000, commands=1_000, jobs=100, neighbours=150)

    def analyse(self):
        self._sql.execute("VACUUM ANALYZE")

    def catch_up(self):
        self._admin.prune()

    @contextmanager
    def unpaused(self, job):
        self.boss.resume(job.id)
        yield
        self.boss.pause(job.id)

    def answer(self, serials):
        for device in self.mdm.devices.values():
            if device.serial in serials:
                self.mdm.check_in(device)
        for webhook in self.mdm.webhooks.take():
            self._unlogged.receive_webhook(TENANT, "mdm", *webhook)

    def _grow(self, devices, commands, jobs, neighbours):
        """The first devices get the long history."""
        for job in self._open:
            self.boss.cancel(job.id)
        self.answer(set(self.serials))
        self._enrol(make_devices(devices, first=len(self.serials)))
        self.add_neighbours(neighbours)
        self._admin.configure(limits={"sweep_targets": 1_000})
        for number in range(jobs):
            self.boss.submit(bulkjobs.SetLocation(f"Room {number}"), self.serials[:BATCH])
            if number % 5 == 0:
                self.boss.submit(bulkjobs.Query(), self.serials[:BATCH])
                self._unlogged.run_until_idle()
                self.answer(self.serials[:BATCH])
        self._unlogged.run_until_idle()
        self.boss.submit(bulkjobs.SetLocation("Yard"), self.serials)
        self._unlogged.run_until_idle()
        self.finished = self.boss.submit(bulkjobs.SetLocation("Hall"), self.serials)
        self.sent = self.boss.submit(bulkjobs.Query(), self.serials[-commands:])
        self._unlogged.run_until_idle()
        self._admin.configure(limits=_LIMITS)
        self.local, self.query, self.restart = self._open = [
            self.boss.submit(bulkjobs.SetLocation("Lab"), self.serials),
            self.boss.submit(bulkjobs.Query(), self.serials),
            self.boss.submit(bulkjobs.Restart(), self.serials[BATCH - devices :]),
        ]
        for job in self._open:
            self.boss.pause(job.id)

    def _enrol(self, devices):
        self.mdm.devices |= {each.udid: each for each in devices}
        self.serials += [each.serial for each in devices]
        rows = [
            bulkjobs.InventoryRow(
                each.serial,
                None,
                "South" if n % 4 else "North",
                udid=each.udid,
                platform="macos",
                assigned_to=f"Pupil {each.serial}",
            )
            for n, each in enumerate(devices)
        ]
        self._admin.mirror_devices(rows, connector="mdm")

    def add_neighbours(self, count):
        """Tenants with the same user, campus and serials as ours, and nothing to do."""
        self._sql.execute(
            """WITH new AS (
                INSERT INTO bulkjobs.tenants
                SELECT 'neighbour-' || gen_random_uuid(), 'boss', true, '{}', 0
                FROM generate_series(1, %s) RETURNING tenant_id
            ), users AS (
                INSERT INTO bulkjobs.users SELECT tenant_id, 'boss', NULL, true, '{}', NULL FROM new
            )
            INSERT INTO bulkjobs.devices (tenant_id, serial, campus)
            SELECT tenant_id, serial, 'North' FROM new, unnest(%s::text[]) AS serial""",
            [count, self.serials[: 2 * BATCH]],
        )
