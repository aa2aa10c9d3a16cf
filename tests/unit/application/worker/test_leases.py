"""A worker that freezes between claiming a command and sending it."""

import time
from contextlib import contextmanager
from dataclasses import replace

import pytest

from bulkjobs import App, Erase, Lock, Mood, Restart
from bulkjobs.ports.storage import Gate

LEASE = 120


class FreezesAfterClaim:
    """A storage whose user stands still after each claim, for as long as `meanwhile` runs."""

    def __init__(self, storage, meanwhile):
        self._storage, self._meanwhile = storage, meanwhile

    def __getattr__(self, name):
        return getattr(self._storage, name)

    @contextmanager
    def begin(self, tenant, gate, *ahead):
        with self._storage.begin(tenant, gate, *ahead) as uow:
            yield uow
        if gate is Gate.CLAIM:
            self._meanwhile()


def sweep_with_a_freeze(school, monkeypatch, seconds, meanwhile=lambda: None):
    def freeze():
        # A worker times its lease by its own clock, since it may not reach the database's.
        monotonic = time.monotonic
        monkeypatch.setattr(time, "monotonic", lambda: monotonic() + seconds)
        school.wait(seconds=seconds)
        meanwhile()

    context = school.admin.context
    storage = FreezesAfterClaim(context.storage, freeze)
    App(replace(context, storage=storage)).worker(lease=LEASE).sweep()


def test_a_worker_that_wakes_past_its_lease_does_not_repeat_what_a_retry_sent(school, monkeypatch):
    job = school.tech.submit(Lock(), ["N1"])

    def resolve_and_retry():
        school.tech.resolve(["N1"], ran=False, note="It is unlocked on my desk")
        school.tech.retry(job.id, again=True)
        school.work()

    sweep_with_a_freeze(school, monkeypatch, LEASE + 1, resolve_and_retry)
    school.settle()
    assert (school.outcomes(job), school.sent_to("N1")) == (["succeeded"], ["device.lock"])


def test_a_request_that_could_outlast_its_lease_is_put_off_at_no_cost(school, monkeypatch):
    job = school.tech.submit(Lock(), ["N1"])
    sweep_with_a_freeze(school, monkeypatch, LEASE - 10)
    assert (school.outcomes(job), school.sent_to("N1")) == (["pending"], [])
    school.settle()
    assert (school.target(job).attempts, school.sent_to("N1")) == (1, ["device.lock"])


def die_after_claiming(school):
    def die():
        raise ChildProcessError

    context = school.admin.context
    with pytest.raises(ChildProcessError):
        App(replace(context, storage=FreezesAfterClaim(context.storage, die))).worker().sweep()


def has_a_lease_out(school, job):
    with school.admin.context.storage.begin(school.admin.tenant, Gate.READ) as uow:
        return uow.attempts.first_lease_end(job.id) is not None


def test_a_dead_workers_question_is_not_awaited_after_a_cancel(school):
    job = school.tech.submit(Erase(), ["N1"], expect=1)
    die_after_claiming(school)
    assert has_a_lease_out(school, job)
    school.tech.cancel(job.id)
    assert (school.target(job).status, has_a_lease_out(school, job)) == ("cancelled", False)


def test_a_dead_workers_second_attempt_is_not_awaited_once_the_first_has_succeeded(school):
    school.set_mood(Mood.ERROR, "N1")
    job = school.tech.submit(Lock(), ["N1"])
    school.settle()
    [first] = school.target(job).commands
    school.tech.retry(job.id)
    die_after_claiming(school)
    assert has_a_lease_out(school, job)
    school.answer("N1", command_id=first.command_id)
    assert (school.outcomes(job), has_a_lease_out(school, job)) == (["succeeded"], False)


def test_a_rest_from_polling_does_not_outlast_a_dead_workers_lease(school, monkeypatch):
    def die():
        raise RuntimeError("killed")

    cart = ["G1", "G2", "G3"]
    google = school.vendor("google", cart, polls_per_second=0.001)
    monkeypatch.setattr(google, "poll", lambda attempts: [])
    school.limit(sweep_targets=2)
    job = school.tech.submit(Restart(), cart)
    school.app.worker().sweep()
    context = school.admin.context
    with pytest.raises(RuntimeError, match="killed"):
        App(replace(context, storage=FreezesAfterClaim(context.storage, die))).worker().sweep()
    for seconds in (5, LEASE):
        school.wait(seconds=seconds)
    assert school.outcomes(job) == ["running", "running", "uncertain: outcome_unknown"]
