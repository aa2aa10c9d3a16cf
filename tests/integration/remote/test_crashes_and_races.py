"""Real processes that die, or race, while a state transition is on its way."""

import signal
from functools import partial

import pytest

from bulkjobs import Code, Erase, JobView, Lock, Refusal, SettableClock
from tests.integration.remote.wiring import enrol, flush, serve
from tests.support.apple_devices import make_devices
from tests.support.fake_mdm import Fault
from tests.support.fake_nanomdm import FakeNanoMdm
from tests.support.school import TENANT, at_once, eventually


def test_an_erase_whose_worker_was_killed_is_uncertain_and_never_sent_again(school, kind):
    [mac] = make_devices(1)
    mdm = enrol(school, kind([mac]))
    mdm.answer_pushes, mdm.replica_lag = False, 1_000  # and no look-up can find it
    mdm.next_faults.append(Fault.STALL_AFTER)
    job = school.me.submit(Erase(queue_offline=True), [mac.serial], expect=1)
    worker = school.start("worker")
    eventually(lambda: mac.queued)
    worker.signal(signal.SIGKILL)
    [target] = school.me.targets(job.id)
    assert [attempt.outcome for attempt in target.commands] == ["sending"]

    clock = SettableClock()
    school.app = school.connect(clock=clock)
    for days in (1, 8, 30):
        clock.advance(days=days)
        school.app.run_until_idle()
        [target] = school.me.targets(job.id)
        assert (target.status, target.error.code) == ("uncertain", "outcome_unknown")
        assert school.me.retry(job.id, [mac.serial]).released == 0
        with pytest.raises(Refusal, match="already had this command"):
            school.me.submit(Erase(), [mac.serial], expect=1, again=True)

    mdm.replica_lag = 0
    mdm.check_in(mac)
    flush(school, mdm)
    clock.advance(days=1)
    school.app.run_until_idle()
    assert school.me.job(job.id).counts.succeeded == 1
    assert mac.queued == mac.ran == {"EraseDevice": 1}


def test_a_worker_frozen_past_its_lease_does_not_overwrite_the_receipt(school):
    [mac] = make_devices(1)
    mdm = enrol(school, FakeNanoMdm([mac]))
    mdm.next_faults.append(Fault.STALL_AFTER)
    job = school.me.submit(Lock(), [mac.serial])
    frozen = school.start("worker", "--lease", "3")
    eventually(lambda: mac.queued)
    frozen.signal(signal.SIGSTOP)

    with school.working():
        eventually(lambda: school.me.job(job.id).counts.uncertain)
    mdm.check_in(mac)
    flush(school, mdm)
    frozen.signal(signal.SIGCONT)
    assert frozen.stops_when_asked()
    assert school.me.job(job.id).receipts.acknowledged == 1
    assert mac.queued == {"DeviceLock": 1}


def test_three_simultaneous_locks_on_one_mac_make_one_command_and_one_pin(school, kind):
    macs = make_devices(10)
    mdm = enrol(school, kind(macs))
    serve(school, mdm)
    people = [school.connect().acting_as(TENANT) for _ in range(3)]
    jobs = []
    with school.working(), school.working():
        for mac in macs:
            outcomes = at_once([partial(me.submit, Lock(), [mac.serial]) for me in people])
            assert outcomes.count(Code.COMMAND_CONFLICT) == 2
            jobs += [each for each in outcomes if isinstance(each, JobView)]
        assert [school.finished(job).counts.succeeded for job in jobs] == [1] * 10

    for mac in macs:
        [command], [kept] = mac.received, school.me.pins(mac.serial)
        assert (mac.queued, command["PIN"]) == ({"DeviceLock": 1}, kept.pin)
