"""A worker that freezes between claiming a command and sending it."""

import time
from contextlib import contextmanager
from dataclasses import replace

from bulkjobs import App, Lock
from bulkjobs.ports.storage import Gate

LEASE = 120


class FreezesAfterClaim:
    """A storage whose user stands still after each claim, for as long as `meanwhile` runs."""

    def __init__(self, storage, meanwhile):
        self._storage, self._meanwhile = storage, meanwhile

    def __getattr__(self, name):
        return getattr(self._storage, name)

    @contextmanager
    def begin(self, tenant, gate):
        with self._storage.begin(tenant, gate) as uow:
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
        school.tech.retry(job.id)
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
