from dataclasses import replace
from datetime import UTC, datetime

import pytest

from bulkjobs import App, Query, Refusal, Restart
from bulkjobs.adapters.spool import FolderSpool
from bulkjobs.adapters.vault import FernetVault, GivenKeys
from bulkjobs.application.remote import webhooks
from bulkjobs.application.remote.draining import drain
from bulkjobs.domain.jobs.answers import Answer
from bulkjobs.domain.remote.messages import CheckedOut, Heartbeat, Receipt, TokenUpdated
from bulkjobs.ports.spool import Content, Queue, Webhook
from bulkjobs.ports.storage import Gate
from tests.integration.remote.wiring import enrol
from tests.support.apple_devices import make_devices
from tests.support.fake_nanomdm import FakeNanoMdm
from tests.support.orders import profile
from tests.support.school import SECRET_KEY, TENANT, eventually

QUEUE = Queue(TENANT, "mdm", Content.RECEIPTS)
VAULT = FernetVault(GivenKeys(SECRET_KEY))
WRONG = FernetVault(GivenKeys("B" * 43 + "="))


@pytest.fixture
def mdm(school, monkeypatch):
    """Its one Mac has answered a restart, and its webhooks wait to be taken."""
    [mac] = make_devices(1)
    mdm = enrol(school, FakeNanoMdm([mac]))
    school.me.run(school.me.submit(Restart(), [mac.serial]).id)
    mdm.check_in()
    monkeypatch.setattr(webhooks, "SPOOL_AFTER", 0.2)
    return mdm


def test_events_come_back_as_they_were_and_in_order(tmp_path):
    at = datetime(2027, 1, 5, 9, 30, 0, 123456, UTC)
    events = [
        Receipt("udid", "id", Answer.ACKNOWLEDGED, at, {"Name": "É", "Battery": 0.5, "On": True}),
        TokenUpdated("udid", at, bytes(range(256))),
        Heartbeat("udid", at),
        CheckedOut("udid", at),
        Webhook(bytes(range(256)), {"x-hmac-signature": "é"}),
    ]
    for event in events:
        FolderSpool(tmp_path, VAULT).keep(QUEUE, [event])
    spool = FolderSpool(tmp_path, VAULT)
    assert [spool.read(name) for name in spool.waiting()[QUEUE]] == [[each] for each in events]


def test_a_busy_tenants_webhooks_wait_on_disk_and_a_damaged_one_holds_none_back(school, mdm):
    app, context = school.app, school.admin.context
    [job] = school.me.jobs()
    with app.spooling():
        with context.storage.begin(TENANT, Gate.INVENTORY):  # as an import does
            kept = mdm.webhooks.take()
            mdm.check_out(*mdm.devices.values())
            app.receive_webhook(TENANT, "mdm", *mdm.webhooks.take()[0])
            assert app.spooled() == 1
        eventually(lambda: not app.spooled())
        with context.storage.begin(TENANT, Gate.EXCLUSIVE):
            for webhook in kept:
                app.receive_webhook(TENANT, "mdm", *webhook)
            with pytest.raises(Refusal, match="signature"):
                app.receive_webhook(TENANT, "mdm", kept[0][0], {})
            assert app.spooled() == len(kept)
            (context.spool._folder / f"1-0.{TENANT}.mdm.receipt").write_text("damaged")
        eventually(lambda: app.spooled() == 1)
    assert school.me.job(job.id).all_succeeded


def test_a_full_spool_says_where_it_is(school, mdm, tmp_path, monkeypatch):
    monkeypatch.setattr(webhooks, "PATIENCE", 0)
    context = replace(school.admin.context, spool=FolderSpool(tmp_path, VAULT, max_bytes=5_000))
    app, receipt = App(context), mdm.webhooks.take()[-1]
    with app.spooling(), context.storage.begin(TENANT, Gate.EXCLUSIVE):
        app.receive_webhook(TENANT, "mdm", *receipt)
        with pytest.raises(Refusal, match=f"{tmp_path} is full"):
            app.receive_webhook(TENANT, "mdm", *receipt)


def test_what_is_unchecked_leaves_half_the_room_to_what_is_signed(tmp_path):
    spool, unchecked = (
        FolderSpool(tmp_path, VAULT, 9_000),
        QUEUE._replace(content=Content.UNCHECKED),
    )
    spool.keep(unchecked, [Webhook(b"{}", {})])
    with pytest.raises(Refusal, match="is full"):
        spool.keep(unchecked, [Webhook(b"{}", {})])
    spool.keep(QUEUE, [Heartbeat("udid")])


@pytest.fixture
def wrong(school, mdm, tmp_path):
    """A process with another secret key than the database's."""
    school.admin.add_profile("wifi", profile("com.apple.wifi.managed"))
    spool = FolderSpool(school.admin.context.spool._folder, WRONG)
    return App(replace(school.admin.context, vault=WRONG, spool=spool))


def test_the_wrong_key_spools_for_the_right_one(school, mdm, wrong):
    [job], ipad = school.me.jobs(), make_devices(2, platform="ios")[1]
    with school.app.spooling():
        receipts = mdm.webhooks.take()
    with wrong.spooling():
        with school.admin.context.storage.begin(TENANT, Gate.EXCLUSIVE):
            for webhook in receipts:
                wrong.receive_webhook(TENANT, "mdm", *webhook)
        mdm.enrol(ipad)
        for webhook in mdm.webhooks.take():
            wrong.receive_webhook(TENANT, "mdm", *webhook)
    with school.app.spooling():
        eventually(lambda: not school.app.spooled())
    assert school.me.job(job.id).all_succeeded
    with school.admin.transaction() as uow:
        [link] = uow.links.with_tokens()
    assert VAULT.open(link.sealed_unlock_token) == ipad.unlock_token


def test_the_wrong_key_spools_nothing_that_the_right_one_could_not_read(
    school, mdm, wrong, monkeypatch
):
    monkeypatch.setattr(webhooks, "PATIENCE", 0.2)
    storage = school.admin.context.storage
    with wrong.spooling(), storage.begin(TENANT, Gate.EXCLUSIVE), pytest.raises(Refusal):
        wrong.receive_webhook(TENANT, "mdm", *mdm.webhooks.take()[-1])
    assert wrong.spooled() == 0


def test_a_process_without_the_webhook_secret_keeps_webhooks_for_one_with_it(school, mdm):
    [job], [connector], app = school.me.jobs(), school.admin.connectors(), school.app
    signed, variable = mdm.webhooks.take(), connector.webhook_secret_env
    secret = school.environ.pop(variable)
    mdm.webhooks.secret = "a stranger's"
    mdm.check_out(*mdm.devices.values())
    with app.spooling():
        for webhook in (*mdm.webhooks.take(), *signed):
            with pytest.raises(Refusal, match="signature"):
                app.receive_webhook(TENANT, "mdm", *webhook)
        with pytest.raises(Refusal, match=f"Set {variable}"):
            drain(school.admin.context, print)
        assert app.spooled() == len(signed) + 1
        school.environ[variable] = secret
        eventually(lambda: not app.spooled())
    assert school.me.job(job.id).all_succeeded
    assert school.me.preview(Query(), [*(each.serial for each in mdm.devices.values())]).items
