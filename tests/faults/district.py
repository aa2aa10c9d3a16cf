"""One tenant: its people, devices, MDM server and vendors.

All tenants use the same serials, UDIDs and user names, so anything that crosses over lands.
"""

import itertools
import json
import re
import threading
import uuid
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from operator import attrgetter

import bulkjobs
from bulkjobs.application.app import Session
from tests.faults.api import Api
from tests.faults.checker.evidence import Advice, Queued, Submission, Witness
from tests.faults.servers import Server
from tests.faults.vendors import Vendor
from tests.support.apple_devices import Device
from tests.support.fake_mdm import FakeMdm
from tests.support.fake_nanomdm import webhook_body
from tests.support.orders import profile
from tests.support.vendors.records import Mood
from tests.support.webhook_sender import signed

CAMPUSES = ("North", "South", "East", "West")
USERS = {"lead": None, "tech": CAMPUSES[:2]}  # and their campuses; None is all
PERMISSIONS = ("device.manage", "device.command", "device.lock", "device.erase")
SECRET_KEY = "A" * 43 + "="
_CONNECTOR = "mdm"
_TO_RETRY = re.compile(r"([Tt]hen retry|Retry it|before you retry)\.$")


class District:
    def __init__(
        self, app: bulkjobs.App, slug: str, mdm: FakeMdm, vendors: Sequence[Vendor], slice_size: int
    ) -> None:
        self.slug, self.mdm, self.vendors, self.witness = slug, mdm, vendors, Witness(SECRET_KEY)
        self.devices = list(mdm.devices.values())
        # Only these are deleted, since a deletion takes the evidence of its targets with it.
        self.loaners = [device.serial for device in self.devices[::11]]
        self.ipads = self.devices[3::5]
        for device in self.ipads:
            device.platform = "ios"
        self._platforms = {device.serial: device.platform for device in self.devices}
        self.managed = {vendor.kind: self._stock(vendor) for vendor in vendors}
        # These have several links: one takes their commands, and the others their rooms and tags.
        shared = self.managed | {_CONNECTOR: [device.serial for device in self.devices[1::11]]}
        for vendor in vendors:
            for serial in (serial for kind in vendor.holds for serial in shared.get(kind, ())):
                vendor.add(serial)
        self.written = sorted({r.serial for v in vendors if v.writes for r in v.records.values()})
        self.homes = {serial: CAMPUSES[n % 4] for n, serial in enumerate(self._platforms)}
        self._outbox, self._hook = deque(), f"/webhooks/{slug}/{_CONNECTOR}"

        app.init(slug, "owner")
        self.admin, self.owner = app.admin(slug), app.acting_as(slug, "owner")
        self.admin.configure(limits={"creations_per_minute": 10_000, "sweep_targets": slice_size})
        self.admin.add_campuses(*CAMPUSES)
        for name in ("wifi", "staff wifi"):
            self.admin.add_profile(name, profile("com.apple.wifi.managed"))
        variables = dict(zip(("key_env", "webhook_secret_env"), mdm.environ, strict=False))
        self.admin.add_connector(_CONNECTOR, kind=mdm.kind, url=mdm.url, **variables)
        self.import_devices(list(self.homes), "Store")
        for vendor in vendors:
            options = vendor.options | {"key_env": None, "key": vendor.key, "sync_every": "never"}
            self.admin.add_connector(vendor.kind, **options, writes=vendor.writes)
            self.admin.set_source(vendor.kind, fields=vendor.writes or ["model"])
            self.admin.sync_connector(vendor.kind)
        self.users, self.tokens = {user: app.acting_as(slug, user) for user in USERS}, {}
        for user, campuses in USERS.items():
            self.admin.add_user(
                user, grant=PERMISSIONS, campuses=campuses or (), all_campuses=not campuses
            )
            self.renew_token(user)

    def _stock(self, vendor: Vendor) -> list[str]:
        """The serials of the devices that it alone commands. One of them fails every command."""
        each = max(len(self.devices) // 30, 2)
        records = [vendor.add(platform=platform) for platform in vendor.manages * each]
        for record in records[-1:]:
            record.mood = Mood.FAILS
        self._platforms |= {record.serial: record.platform for record in records}
        return [record.serial for record in records]

    def renew_token(self, user: str) -> None:
        self.tokens[user] = self.admin.create_token(user).token

    def import_devices(self, serials: list[str], location: str) -> None:
        """It also brings back those that were deleted."""
        udids = {device.serial: device.udid for device in self.devices}
        rows = [
            bulkjobs.InventoryRow(
                serial,
                campus=self.homes[serial],
                location=location,
                udid=udids.get(serial),
                platform=bulkjobs.Platform(self._platforms[serial]),
            )
            for serial in serials
        ]
        self.owner.import_devices(rows, connector=_CONNECTOR)

    def post_webhooks(self, api: Api, stop: threading.Event) -> None:
        """Each once, as NanoMDM does, noting the receipts that must not be lost."""
        servers = itertools.cycle(api.servers)
        while not stop.is_set():
            self._outbox.extend(self.mdm.webhooks.take())
            try:
                body, headers = self._outbox.popleft()
            except IndexError:
                stop.wait(0.03)
                continue
            is_kept = api.post_webhook(next(servers), self._hook, body, headers)
            event = json.loads(body).get("acknowledge_event", {})
            if is_kept and "command_uuid" in event:
                self.witness.receipts.add((event["command_uuid"], event["status"]))

    def renew_unlock_token(self, device: Device, api: Api, server: Server) -> None:
        body = webhook_body(device.check_in_message("TokenUpdate"), self.mdm.now().isoformat())
        api.post_webhook(server, self._hook, *signed(body, self.mdm.webhooks.secret))

    def lock(self, device: Device) -> None:
        key = f"lock-{uuid.uuid4()}"
        submission = self.witness.submissions[key] = Submission({}, [device.serial])
        with suppress(bulkjobs.Refusal):
            job = self.users["lead"].submit(bulkjobs.Lock(), [device.serial], key=key, again=True)
            submission.job_ids.add(job.id)

    def clear_the_way_to(self, serial: str) -> None:
        """As advised for a command that waits: resolve what the device's page shows ahead of it."""
        for waiting in self.owner.device(serial).waiting:
            if waiting.resolvable:
                try:
                    self.owner.resolve([serial], ran=False, note="I looked.", job_id=waiting.job_id)
                except bulkjobs.Refusal as refusal:
                    is_unchanged = waiting in self.owner.device(serial).waiting
                    if is_unchanged and "right now" not in refusal.message:
                        self.witness.refused_steps.append(refusal.message)

    def ask_for_advice(self) -> None:
        for user, campuses in USERS.items():
            me = self.users[user]
            for job in (job for job in me.jobs() if job.remote):
                self.witness.advice[job.id] = _advice(me, job.id, set(campuses or CAMPUSES))

    def testify(self) -> Witness:
        self.witness.queued = {
            command.id: Queued(
                command.udid,
                command.result and command.result["Status"],
                command.answered_at,
                command.body["RequestType"],
                command.body.get("PIN"),
            )
            for command in list(self.mdm.commands.values())
        }
        self.witness.enqueues = Counter({each.udid: each.queued.total() for each in self.devices})
        self.witness.records = {k: r for vendor in self.vendors for k, r in vendor.held().items()}
        received = (got for vendor in self.vendors for got in vendor.received())
        self.witness.received = sorted(received, key=attrgetter("at"))
        self.witness.shown = [shown for vendor in self.vendors for shown in vendor.shown]
        return self.witness


def _advice(me: Session, job_id: str, campuses: set[str]) -> Advice:
    findings = me.diagnose(job_id).findings
    failed = {t.serial: t.error.code for t in me.targets(job_id) if t.status == "failed"}
    retried = {each.serial for each in me.retry(job_id, dry_run=True).retried}
    told = [each for each in findings if each.code in failed.values()]
    return Advice(
        campuses,
        {each.code for each in findings},
        sum(each.count for each in told if _TO_RETRY.search(each.advice)),
        len(retried & failed.keys()),
    )
