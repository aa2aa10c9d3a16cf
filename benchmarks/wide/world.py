"""An awkward tenant: long serials, skewed campuses, many failures and long histories."""

import hashlib
import itertools
from contextlib import ExitStack, closing

import psycopg

import bulkjobs
from benchmarks.support.far_mdm import CONNECTOR, enrol
from benchmarks.support.far_vendor import far_vendor
from benchmarks.support.web import Visitor, serving
from tests.support.postgres import OWNER

TENANT, BOSS, TECH, VENDOR = "school", "boss", "tech", "google"
JOB, DEVICES, OLD_JOBS = 487, 5_113, 101  # the usual size, with a full page of jobs
_LIMITS = {"creations_per_minute": 10_000, "max_targets": 100_000}
_WINGS = [f"École annexe {number}" for number in range(4)]


def serial(number):
    """They differ only after a long prefix, as those of virtual machines do."""
    return "VMWARE-56-4D-00-00-00-00-" + hashlib.sha256(b"%d" % number).hexdigest()[:24].upper()


def campus(number):
    """Seven devices in eight are in one campus, which the technician does not see."""
    return "Main" if number % 8 else _WINGS[number // 8 % len(_WINGS)]


class World(ExitStack):
    """`boss` sees every campus. `tech` sees the small ones, and owns most of the jobs."""

    def __init__(self, server, mdm, mail, folder, scale):
        super().__init__()
        self.server, self.mdm, self.folder, self.scale = server, mdm, folder, scale
        self.mail = mail
        self.size, self.devices = JOB * scale, DEVICES * scale
        self.serials = [serial(8 * number) for number in range(self.size)]
        self._rooms = itertools.count()

    def build(self):
        name = self.enter_context(self.server.database(OWNER))
        self.url = self.server.url(name, OWNER)
        self.sql = self.enter_context(psycopg.connect(self.server.url(name), autocommit=True))
        self.app = self.enter_context(bulkjobs.connect(self.url))
        self.app.init(TENANT, BOSS)
        self.admin = self.app.admin(TENANT)
        self.admin.configure(limits=_LIMITS)
        self.admin.mirror_devices(self.rows(range(self.devices)))
        macs = enrol(self.admin, self.mdm, 2 * self.size, _WINGS[0])
        # A command would wait behind the unanswered one that each of the first half gets.
        self.macs, self.idle_macs = macs[: self.size], macs[self.size :]
        rights = ["device.manage", "device.command", "audit.read"]
        self.admin.add_user(TECH, grant=rights, campuses=_WINGS)
        self.boss, self.tech = (self.app.acting_as(TENANT, user) for user in (BOSS, TECH))
        self.connect_vendor()
        self.admin.add_destination("mail", url_env="MAIL_URL")
        for _ in range(OLD_JOBS * self.scale):
            self.finished_job(self.serials[:50])
        for number in range(100):  # a full page of history, at the usual size too
            self.boss.move_devices(self.serials[:1], _WINGS[1 - number % 2])
        self.failed, self.done = self.half_failed_job(), self.finished_job()
        self.sent = self.sent_job(self.macs)
        self.sql.execute("VACUUM ANALYZE")
        self.address = self.enter_context(serving(self.url))
        self.visitors = {
            user: self.enter_context(closing(Visitor(self.address, self.admin, user)))
            for user in (BOSS, TECH)
        }

    def connect_vendor(self):
        """Only notes are written there, so that no other job has a write-back."""
        self.vendor = self.enter_context(far_vendor(VENDOR, self.size))
        options, environ = self.vendor.access()
        key = environ[options.pop("key_env")]
        self.admin.add_connector(
            VENDOR, **options, key=key, writes=["notes"], campus="Main", sync_every="never"
        )
        self.admin.sync_connector(VENDOR)
        job = self.boss.submit(bulkjobs.SetFields({"notes": "Lent"}), self.vendor.serials())
        [write_back] = self.boss.wait(job.id).write_backs
        self.boss.cancel(write_back)

    def rows(self, numbers, location="Store"):
        rooms = 300 * self.scale
        return [
            bulkjobs.InventoryRow(
                serial(n), f"Élève {n}", campus(n), f"{location} {n % rooms}", f"T{n}"
            )
            for n in numbers
        ]

    def file(self, lines):
        path = self.folder / "given.csv"
        path.write_text("\n".join(lines))
        return path

    def room(self):
        return f"Room {next(self._rooms)}"

    def queued_job(self, serials=None, **options):
        return self.tech.submit(
            bulkjobs.SetLocation(self.room()), serials or self.serials, **options
        )

    def finished_job(self, serials=None):
        return self.tech.run(self.queued_job(serials).id)

    def half_failed_job(self):
        """Its second half met a revoked permission, which has since been given back."""
        job = self.queued_job()
        self.admin.configure(limits={"sweep_targets": self.size // 2})
        self.app.worker().sweep()
        self.admin.set_user(TECH, revoke=["device.manage"])
        self.app.run_until_idle()
        self.admin.set_user(TECH, grant=["device.manage"])
        self.admin.configure(limits={"sweep_targets": None})
        assert self.tech.job(job.id).counts.succeeded == self.size // 2
        return job

    def sent_job(self, serials):
        """Its commands are at the server, and no device has answered."""
        job = self.tech.submit(bulkjobs.Query(), serials)
        self.app.run_until_idle()
        assert len(self.mdm.take_commands()[0]) == len(serials)
        return job

    @property
    def webhook_url(self):
        return f"{self.address}/webhooks/{TENANT}/{CONNECTOR}"
