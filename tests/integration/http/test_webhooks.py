import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bulkjobs import InventoryRow, Platform
from bulkjobs.ports.gateway import MAX_WEBHOOK_BYTES
from tests.integration.http.support import District, ok, refusal, wait_until
from tests.support.apple_devices import make_devices
from tests.support.fake_nanomdm import FakeNanoMdm
from tests.support.webhook_sender import signed

HOOK = "/webhooks/lincoln/mdm"


def connect(district, mdm):
    names = {"key_env": "NANOMDM_KEY", "webhook_secret_env": "NANOMDM_WEBHOOK_SECRET"}
    district.admin.add_connector("mdm", kind="nanomdm", url=mdm.url, **names)
    district.session.import_devices(
        InventoryRow(each.serial, campus="North", udid=each.udid, platform=Platform.MACOS)
        for each in mdm.devices.values()
    )


@pytest.fixture
def restarting(district, stack, monkeypatch):
    """Sends restarts to Macs that have yet to answer. Gives their server and the job."""

    def restarting(count):
        mdm = stack.enter_context(FakeNanoMdm(make_devices(count)))
        mdm.answer_pushes = False
        for name, value in mdm.environ.items():
            monkeypatch.setenv(name, value)
        connect(district, mdm)
        serials = [device.serial for device in mdm.devices.values()]
        return mdm, district.finished(district.boss, serials, {"operation": "device.restart"})

    return restarting


def post(client, path, webhook):
    body, headers = webhook
    return client.post(path, content=body, headers=headers)


def test_only_a_sound_webhook_changes_anything(district, restarting, stranger, site, stack):
    mdm, job = restarting(1)
    connect(District(site.app, site.url, stack, "rival"), mdm)
    mdm.check_in()
    body, headers = receipt = mdm.webhooks.take()[-1]
    before = district.boss.get(f"{job}/targets").text, district.session.devices()

    for path, webhook, status, code in [
        (HOOK, (body, {}), 401, "unauthenticated"),
        (HOOK, (body + b" ", headers), 401, "unauthenticated"),
        (HOOK, signed(body, "another secret"), 401, "unauthenticated"),
        ("/webhooks/lincoln/other", receipt, 401, "unauthenticated"),
        ("/webhooks/nobody/mdm", receipt, 401, "unauthenticated"),
        (HOOK, signed(body.ljust(MAX_WEBHOOK_BYTES + 1), mdm.webhooks.secret), 413, "too_large"),
        (HOOK, signed(body[:-20], mdm.webhooks.secret), 422, "invalid_input"),
        (HOOK, signed(b"[" * 100_000, mdm.webhooks.secret), 422, "invalid_input"),
    ]:
        refusal(post(stranger, path, webhook), status, code)
    assert post(stranger, "/webhooks/rival/mdm", receipt).status_code == 200
    assert (district.boss.get(f"{job}/targets").text, district.session.devices()) == before

    assert post(stranger, HOOK, receipt).status_code == 200
    assert ok(district.boss.get(job))["counts"]["succeeded"] == 1


def test_a_stranger_cannot_tell_which_connectors_exist(restarting, stranger):
    restarting(1)
    assert stranger.post(HOOK).text == stranger.post("/webhooks/nobody/mdm").text


def test_a_burst_loses_no_receipt_and_counts_each_once(district, restarting, site, stranger):
    def counted():
        return float(
            re.search(r'"remote",outcome="succeeded"} (.*)', stranger.get("/metrics").text)[1]
        )

    mdm, job = restarting(300)
    before = counted()
    mdm.webhooks.url, mdm.webhooks.concurrency = site.url + HOOK, 200
    mdm.check_in()
    mdm.webhooks.drain()
    assert mdm.webhooks.statuses == {200: 600}
    assert ok(district.boss.get(job))["counts"]["succeeded"] == counted() - before == 300


@pytest.mark.parametrize("stuck", ["receive_webhook", "authenticate"])
def test_one_tenants_stuck_requests_starve_nobody(
    district, site, stack, stranger, monkeypatch, stuck
):
    rival = District(site.app, site.url, stack, "rival")
    requests = {
        "receive_webhook": lambda: stranger.post(HOOK),
        "authenticate": lambda: district.boss.get("/me"),
    }
    released, waiting, real = threading.Event(), [], getattr(site.app, stuck)

    def held(first, *others):
        if "lincoln" in first:
            waiting.append(first)
            released.wait()
        return real(first, *others)

    monkeypatch.setattr(site.app, stuck, held)
    request = requests.pop(stuck)
    with ThreadPoolExecutor(60) as pool:
        try:
            answers = [pool.submit(request) for _ in range(60)]
            wait_until(lambda: len(waiting) >= 6)
            [other_kind] = requests.values()
            assert other_kind().status_code in (200, 401)
            ok(rival.boss.get("/me"))
            refusal(stranger.post("/webhooks/rival/mdm"), 401, "unauthenticated")
            ok(stranger.get("/readyz"))
        finally:
            released.set()
    assert {answer.result().status_code for answer in answers} in ({200}, {401})
