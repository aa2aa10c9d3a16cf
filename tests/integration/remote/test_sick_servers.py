"""An MDM server that hangs, is down, or has let its push certificate expire."""

from datetime import timedelta

import pytest

from bulkjobs import Refusal, Restart, SetLocation, SettableClock
from tests.integration.remote.wiring import codes, enrol, flush, serials_of
from tests.support.apple_devices import Behaviour, make_devices
from tests.support.fake_mdm import Fault
from tests.support.school import eventually


def test_a_server_that_hangs_delays_neither_local_jobs_nor_other_tenants(school, kind):
    stalled = [f"stalled-{number}" for number in range(3)]  # more than the worker sends at once
    devices, neighbour = make_devices(20), school.found("neighbour")
    servers = []
    for tenant in stalled:
        me = school.found(tenant)
        servers.append(mdm := enrol(school, kind(make_devices(20)), tenant))
        mdm.fault_rates = {Fault.STALL_AFTER: 1}
        me.submit(Restart(), serials_of(devices))
    enrol(school, kind(devices), "neighbour")
    # With this lease, a request is given up only after 20 seconds.
    school.start("worker", "--concurrency", "2", "--interval", "0.1")
    eventually(lambda: all(mdm.commands for mdm in servers))

    local = me.submit(SetLocation("Lab"), serials_of(devices))
    neighbour.submit(Restart(), serials_of(devices))
    assert school.finished(local, me).counts.succeeded == 20
    eventually(lambda: all(device.ran for device in devices))
    outcomes = "SELECT DISTINCT outcome FROM bulkjobs.attempts WHERE tenant_id = ANY (%s)"
    assert school.sql(outcomes, stalled) == [(None,)], "they waited for the stalled requests"


def test_a_server_that_is_down_fails_its_own_targets_until_a_retry(school, kind):
    devices, clock = make_devices(20), SettableClock()
    mdm = enrol(school, kind(devices))
    school.app = school.connect(clock=clock)
    mdm.go_down()
    job = school.me.submit(Restart(), serials_of(devices))
    local = school.me.submit(SetLocation("Lab"), serials_of(devices))
    school.app.run_until_idle()
    assert school.me.job(local.id).counts.succeeded == 20

    for _ in range(2):
        clock.advance(seconds=13)
        school.app.run_until_idle()
    assert {(each.status, each.attempts) for each in school.me.targets(job.id)} == {("failed", 3)}
    assert codes(school.me.diagnose(job.id)) == ["server_unreachable"]

    mdm.come_up()
    assert school.me.retry(job.id).released == 20
    school.app.run_until_idle()
    assert all(device.ran == {"RestartDevice": 1} for device in devices)


def test_the_certificates_date_feeds_warnings_refusals_and_the_diagnosis(school, kind):
    [waiting, other], clock = make_devices(2, behaviour=Behaviour.OFFLINE), SettableClock()
    mdm = enrol(school, kind([waiting, other]))
    school.app = school.connect(clock=clock)
    me = school.me
    mdm.push_expires = clock.now() + timedelta(days=3)
    mdm.enrol(other)  # NanoMDM tells the date only to someone who has the topic from a check-in
    flush(school, mdm)
    clock.advance(hours=2)
    school.app.run_until_idle()

    job = me.submit(Restart(), [waiting.serial])
    assert f"expires on {mdm.push_expires:%Y-%m-%d}" in job.warnings[0]
    school.app.run_until_idle()
    clock.advance(days=4)
    diagnosis = me.diagnose(job.id)
    webhook = ["no_receipts"] if kind.kind == "nanomdm" else []
    assert codes(diagnosis) == ["push_certificate_expired", *webhook, "offline"]
    assert "must renew" in diagnosis.next_step
    for refused in (lambda: me.retry(job.id), lambda: me.submit(Restart(), [other.serial])):
        with pytest.raises(Refusal) as refusal:
            refused()
        assert refusal.value.code == "push_certificate_expired"

    mdm.push_expires += timedelta(days=365)
    school.app.run_until_idle()
    assert "push_certificate_expired" not in codes(me.diagnose(job.id))
    assert not me.submit(Restart(), [other.serial]).warnings
