"""NanoMDM posts each receipt once, whatever state `serve` and its database are in."""

import os
import socket
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest

from bulkjobs import Restart
from tests.faults.servers import ACTIVATED
from tests.integration.remote.wiring import enrol, serials_of
from tests.support.apple_devices import make_devices
from tests.support.fake_nanomdm import FakeNanoMdm
from tests.support.postgres import PostgresServer
from tests.support.school import TENANT, School, eventually

_SERVE = (sys.executable, "-m", "bulkjobs", "serve")


@pytest.fixture(scope="module")
def server():
    with PostgresServer(settings={"fsync": "off"}) as server:
        yield server


@pytest.fixture
def site(server, tmp_path):
    """200 Macs that have yet to answer a restart, and a socket that outlives every `serve`."""
    with School(server, server.url(server.create_database()), tmp_path) as school:
        school.found()
        *macs, spare = make_devices(201)
        mdm = enrol(school, FakeNanoMdm([*macs, spare]))
        mdm.answer_pushes = False
        job = school.me.submit(Restart(), serials_of(macs))
        school.app.run_until_idle()
        listener = school.enter_context(socket.create_server(("127.0.0.1", 0)))
        mdm.webhooks.url = f"http://127.0.0.1:{listener.getsockname()[1]}/webhooks/{TENANT}/mdm"
        mdm.webhooks.concurrency = 20
        environ = os.environ | school.environ | {"BULKJOBS_SPOOL": str(tmp_path / "spool")}

        def serve():
            command, pipe = [*ACTIVATED, *_SERVE], subprocess.PIPE
            process = subprocess.Popen(command, env=environ, stdin=listener, stdout=pipe)
            school.enter_context(process)
            school.callback(process.kill)
            assert process.stdout.readline()
            return process

        def answer(macs):
            mdm.check_in(*macs)
            mdm.webhooks.drain()

        def check_none_is_lost():
            assert set(mdm.webhooks.statuses) == {200}
            assert school.finished(job).counts.succeeded == 200

        yield SimpleNamespace(
            school=school, mdm=mdm, macs=macs, spare=spare, job=job,
            serve=serve, answer=answer, check_none_is_lost=check_none_is_lost,
        )  # fmt: skip


def test_none_is_lost_in_an_outage_that_outlasts_the_process(site, server, tmp_path):
    first = site.serve()
    server.stop(immediate=True)
    site.answer(site.macs[:100])
    first.kill()
    site.serve()
    site.answer(site.macs[100:])
    assert len(files := list((tmp_path / "spool").glob("*.receipt"))) == 400
    assert not any(site.macs[0].udid in each.read_text() for each in files)
    server.start()
    site.check_none_is_lost()
    eventually(lambda: not list((tmp_path / "spool").glob("*.receipt")))


def test_none_is_lost_by_a_first_start_in_an_outage(site, server):
    server.stop(immediate=True)
    first = site.serve()
    site.answer(site.macs)
    assert set(site.mdm.webhooks.statuses) - {200} == {503}
    first.kill()
    server.start()
    site.serve()
    assert site.school.finished(site.job).counts.succeeded == 200


def test_none_is_lost_while_it_drains_and_restarts(site, monkeypatch):
    first, sending, may_reply = site.serve(), threading.Event(), threading.Event()
    site.mdm.latency = 1
    monkeypatch.setattr(site.mdm, "stall", lambda _: sending.set() or may_reply.wait(60))
    site.school.me.submit(Restart(), [site.spare.serial])
    assert sending.wait(60)
    first.terminate()
    site.answer(site.macs[:50])
    assert first.poll() is None

    may_reply.set()
    for mac in site.macs[50:]:  # through the moment when it stops, and after
        site.mdm.check_in(mac)
        time.sleep(0.01)
    assert first.wait(60) == 0
    site.serve()
    site.mdm.webhooks.drain()
    site.check_none_is_lost()
