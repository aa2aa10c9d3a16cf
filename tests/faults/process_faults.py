"""The faults of workers and servers."""

import random
import signal
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import psycopg

from tests.faults.api import is_up
from tests.faults.processes import Process
from tests.faults.rig import LEASE, Rig
from tests.faults.waiting import wait_for
from tests.support.fake_nanomdm import FakeNanoMdm

_WRONG_KEY = "B" * 43 + "="
_BUSY = """
    SELECT application_name FROM pg_stat_activity
    WHERE application_name = ANY (%s) AND backend_xid IS NOT NULL"""
_LEFT_TO_OTHERS = "SELECT 1 FROM bulkjobs.targets WHERE cause = 'key_elsewhere' AND due_at > %s"
_PATIENCE = 10.0  # seconds for which a fault that costs two restarts waits to be met


def kill_worker(rig: Rig, chance: random.Random) -> bool:
    worker = _caught_writing(rig, rig.workers, chance)
    worker.kill_and_restart()
    return True


def kill_server(rig: Rig, chance: random.Random) -> bool:
    server = _caught_writing(rig, rig.servers, chance)
    server.kill_and_restart()
    return is_up(server)


def restart_server(rig: Rig, chance: random.Random) -> bool:
    server = _caught_writing(rig, rig.servers, chance)
    server.restart()
    return is_up(server)


def give_server_wrong_key(rig: Rig, chance: random.Random) -> bool:
    """It is sent an unlock token, which is a secret to be sealed."""
    server = chance.choice(rig.servers)
    with server.misconfigured(BULKJOBS_SECRET_KEY=_WRONG_KEY):
        for district in rig.districts:
            if isinstance(district.mdm, FakeNanoMdm):
                district.renew_unlock_token(chance.choice(district.ipads), rig.api, server)
        time.sleep(chance.uniform(0, 1))
    rig.look()
    return is_up(server)


def give_worker_wrong_key(rig: Rig, chance: random.Random) -> bool:
    """It is met once the worker has come to a command that needs a secret."""
    worker = chance.choice(rig.workers)

    def is_met() -> bool:
        for district in rig.districts:
            district.lock(chance.choice(district.devices))
        return rig.finds(_LEFT_TO_OTHERS, since)

    worker.wait_until_it_works()
    with worker.misconfigured(BULKJOBS_SECRET_KEY=_WRONG_KEY):
        since = datetime.now(UTC) + timedelta(seconds=5)  # for which it leaves one to the others
        worker.wait_until_it_works()
        was_met = wait_for(is_met, _PATIENCE, every=0.4)
    rig.look()
    return was_met


def freeze_worker(rig: Rig, chance: random.Random) -> bool:
    worker = _caught_writing(rig, rig.workers, chance)
    worker.signal(signal.SIGSTOP)
    time.sleep(LEASE + chance.uniform(0.2, 1.5))
    worker.signal(signal.SIGCONT)
    return True


def _caught_writing(rig: Rig, processes: list[Process], chance: random.Random) -> Process:
    """One that is writing now, or was a moment ago and may be sending; failing that, any."""
    by_name = {process.name: process for process in processes}
    victim, delay = chance.choice(processes), chance.choice((0, 0, 0.01, 0.04))
    with suppress(psycopg.OperationalError), rig.superuser() as connection:
        give_up = time.monotonic() + 1
        while time.monotonic() < give_up:
            if busy := connection.execute(_BUSY, [list(by_name)]).fetchone():
                time.sleep(delay)
                return by_name[busy[0]]
            time.sleep(0.005)
    return victim
