"""The fake NanoMDM in a process of its own, so that it shares no interpreter with a contestant."""

import multiprocessing
from contextlib import contextmanager
from multiprocessing.managers import BaseManager

import pytest

import bulkjobs
from tests.support.apple_devices import make_devices
from tests.support.fake_nanomdm import FakeNanoMdm, webhook_body
from tests.support.school import SECRET_KEY

CONNECTOR = "mdm"
_WEBHOOKS_AT_ONCE = 64


class FarMdm:
    """Its devices answer only when told to."""

    def __init__(self, size):
        self._fake = FakeNanoMdm(make_devices(size))
        self._fake.answer_pushes = False
        self._fake.webhooks.concurrency = _WEBHOOKS_AT_ONCE
        self._fake.come_up()
        self._answers = []

    def settings(self):
        return self._fake.url, self._fake.environ

    def take_commands(self):
        """Those queued since the last call, and the number of pushes. Each gets an answer ready."""
        fake = self._fake
        commands, fake.commands = list(fake.commands.values()), {}
        self._answers = [fake.devices[c.udid].answer(c.id, c.body) for c in commands]
        return [(each.udid, each.id, each.raw) for each in commands], fake.requests.pop("push", 0)

    def write_answers(self):
        self._answers = [(webhook_body(each), each["UDID"]) for each in self._answers]

    def post_answers(self, url):
        """Each is posted once. Returns how many replies had each status."""
        webhooks = self._fake.webhooks
        webhooks.url = url
        webhooks.statuses.clear()
        for body, udid in self._answers:
            webhooks.send(body, udid)
        webhooks.drain()
        return dict(webhooks.statuses)


class _Manager(BaseManager):
    pass


_Manager.register("FarMdm", FarMdm)


@contextmanager
def far_mdm(size):
    """Its key and secret are in the environment meanwhile."""
    with (
        _Manager(ctx=multiprocessing.get_context("spawn")) as manager,
        pytest.MonkeyPatch.context() as patch,
    ):
        mdm = manager.FarMdm(size)
        for name, value in (mdm.settings()[1] | {"BULKJOBS_SECRET_KEY": SECRET_KEY}).items():
            patch.setenv(name, value)
        yield mdm


def enrol(admin, mdm, size, campus="North"):
    """Connect the tenant to the server, and return the serials of its first devices."""
    url, (key, secret) = mdm.settings()
    admin.add_connector(CONNECTOR, kind="nanomdm", url=url, key_env=key, webhook_secret_env=secret)
    rows = [
        bulkjobs.InventoryRow(each.serial, each.name, campus, udid=each.udid, platform="macos")
        for each in make_devices(size)
    ]
    admin.mirror_devices(rows, connector=CONNECTOR)
    return [row.serial for row in rows]
