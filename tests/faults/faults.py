"""The faults. Each repairs what it broke, and returns whether anything was there to meet it."""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime

from tests.faults import full_disk
from tests.faults.process_faults import (
    freeze_worker,
    give_server_wrong_key,
    give_worker_wrong_key,
    kill_server,
    kill_worker,
    restart_server,
)
from tests.faults.proxy import CuttingProxy, Fate
from tests.faults.rig import LEASE, Rig
from tests.faults.waiting import wait_for
from tests.support.fake_mdm import FakeMdm
from tests.support.fake_mdm import Fault as MdmFault
from tests.support.fake_nanomdm import FakeNanoMdm
from tests.support.postgres import OWNER
from tests.support.vendors.traffic import Call
from tests.support.vendors.traffic import Fault as VendorFault

Injection = Callable[[Rig, random.Random], bool]

_PATIENCE = 3.0  # seconds for which a fault waits to be met
_TERMINATE = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE usename = %s AND (state <> 'idle' OR random() < %s)"""
_UNREACHED = "SELECT 1 FROM bulkjobs.attempts WHERE outcome = 'unreached' AND claimed_at > %s"
_VENDOR_MISHAPS = [each for each in VendorFault if each is not VendorFault.THROTTLED]
_LOCKS = (
    """SELECT FROM bulkjobs.devices WHERE tenant_id = '{tenant}' AND random() < 0.03
       FOR NO KEY UPDATE SKIP LOCKED""",
    "LOCK TABLE bulkjobs.devices IN SHARE MODE",
)


def crash_database(rig: Rig, chance: random.Random) -> bool:
    rig.crash_database()
    time.sleep(chance.uniform(0, 1))
    rig.postgres.start()
    return True


def terminate_backends(rig: Rig, chance: random.Random) -> bool:
    with rig.superuser() as connection:
        return bool(connection.execute(_TERMINATE, [OWNER, chance.random()]).fetchall())


def cut_worker_commits(rig: Rig, chance: random.Random) -> bool:
    return _cut_commits(rig.worker_proxy, chance)


def cut_server_commits(rig: Rig, chance: random.Random) -> bool:
    return _cut_commits(rig.server_proxy, chance)


def _cut_commits(proxy: CuttingProxy, chance: random.Random) -> bool:
    before = proxy.cuts
    proxy.coming.extend(chance.choices(list(Fate), k=4))
    wait_for(lambda: not proxy.coming, _PATIENCE)
    proxy.coming.clear()
    return proxy.cuts > before


def time_out_locks(rig: Rig, chance: random.Random) -> bool:
    # It takes many for a worker to narrow its slice down to one target, and charge that.
    timeouts = chance.choice((3, 40))
    with rig.superuser() as connection, connection.transaction():
        lock = chance.choice(_LOCKS)
        for district in rig.districts:  # Citus locks rows in one tenant at a time
            connection.execute(lock.format(tenant=district.slug))
        return _until_more(lambda: rig.postgres.log().count("due to lock timeout"), timeouts)


def exhaust_connections(rig: Rig, chance: random.Random) -> bool:
    with rig.superuser() as connection:
        connection.execute(f"ALTER ROLE {OWNER} CONNECTION LIMIT {chance.randrange(4)}")
        connection.execute(_TERMINATE, [OWNER, 1])
        was_met = _until_more(lambda: rig.postgres.log().count("too many connections"), 10)
        connection.execute(f"ALTER ROLE {OWNER} CONNECTION LIMIT -1")
    return was_met


def fill_database_disk(rig: Rig, chance: random.Random) -> bool:
    """Receipts must go to the spool. It is met once a client is told that the disk is full."""
    tenants = [district.slug for district in rig.districts]
    with rig.superuser() as connection, full_disk.filled(connection, tenants):
        for district in rig.districts:
            district.mdm.check_in(*chance.sample(district.devices, 2))
        time.sleep(chance.uniform(0.2, 1))
        return _until_more(lambda: rig.api.told_of_full_disk, 1)


def fill_every_disk(rig: Rig, chance: random.Random) -> bool:
    """The spool's too, so receipts must wait in memory."""
    with ExitStack() as stack:
        for server in rig.servers:
            stack.enter_context(server.unable_to_write())
        return fill_database_disk(rig, chance)


def stop_mdm(rig: Rig, chance: random.Random) -> bool:
    since = datetime.now(UTC)
    for mdm in _servers(rig):
        mdm.go_down()
    was_met = wait_for(lambda: rig.finds(_UNREACHED, since), _PATIENCE, every=0.4)
    for mdm in _servers(rig):
        mdm.come_up()
    return was_met


def slow_mdm(rig: Rig, chance: random.Random) -> bool:
    # On both sides of the third of its lease that a worker gives to a request.
    with _set(_servers(rig), latency=chance.uniform(0.2, LEASE / 2)):
        return _until_enqueued(_servers(rig))


def drop_mdm_replies(rig: Rig, chance: random.Random) -> bool:
    mishaps = [MdmFault.REPLY_LOST, *chance.sample(list(MdmFault), 3)]
    with _set(_servers(rig), fault_rates=dict.fromkeys(mishaps, 0.2)):
        return _until_enqueued(_servers(rig))


def lose_receipts(rig: Rig, chance: random.Random) -> bool:
    return _garble_receipts(rig, lose=0.5)


def repeat_receipts(rig: Rig, chance: random.Random) -> bool:
    return _garble_receipts(rig, repeat=1.0)


def reorder_receipts(rig: Rig, chance: random.Random) -> bool:
    return _garble_receipts(rig, reorder=0.7)


def _garble_receipts(rig: Rig, **shares: float) -> bool:
    servers = [mdm for mdm in _servers(rig) if isinstance(mdm, FakeNanoMdm)]
    with _set([mdm.webhooks for mdm in servers], **shares):
        return _until_enqueued(servers)


def throttle_vendor(rig: Rig, chance: random.Random) -> bool:
    return _foul_vendors(rig, [VendorFault.THROTTLED])


def drop_vendor_replies(rig: Rig, chance: random.Random) -> bool:
    return _foul_vendors(rig, [VendorFault.REPLY_LOST, *chance.sample(_VENDOR_MISHAPS, 2)])


def expire_vendor_tokens(rig: Rig, chance: random.Random) -> bool:
    for vendor in rig.vendors:
        vendor.expire_tokens()
    return _until_more(lambda: sum(vendor.requests[Call.TOKEN] for vendor in rig.vendors), 4)


def _foul_vendors(rig: Rig, mishaps: list[VendorFault]) -> bool:
    """Some sorts of call are rare, so a mishap waits until one comes."""
    calls = (Call.WRITE, Call.READ, Call.POLL, Call.COMMAND)
    queues = [vendor.faults[call] for vendor in rig.vendors for call in calls]
    for queue in queues:
        if not queue:
            queue.extend([*mishaps, None, None])
    return _until_more(lambda: -sum(map(len, queues)), 12)


def _servers(rig: Rig) -> list[FakeMdm]:
    return [district.mdm for district in rig.districts]


def _until_enqueued(servers: list[FakeMdm]) -> bool:
    return _until_more(lambda: sum(mdm.requests["enqueue"] for mdm in servers), 8)


def _until_more(count: Callable[[], int], enough: int) -> bool:
    before = count()
    wait_for(lambda: count() >= before + enough, _PATIENCE)
    return count() > before


@contextmanager
def _set(things: list, **values: object) -> Iterator[None]:
    before = {name: getattr(things[0], name) for name in values}
    for thing in things:
        vars(thing).update(values)
    yield
    for thing in things:
        vars(thing).update(before)


# The families run side by side, so faults of different families overlap.
FAMILIES: dict[str, tuple[Injection, ...]] = {
    "workers": (kill_worker, freeze_worker, give_worker_wrong_key),
    "servers": (kill_server, restart_server, give_server_wrong_key),
    "database": (
        crash_database,
        terminate_backends,
        cut_worker_commits,
        cut_server_commits,
        time_out_locks,
        exhaust_connections,
        fill_database_disk,
        fill_every_disk,
    ),
    "mdm": (stop_mdm, slow_mdm, drop_mdm_replies, lose_receipts, repeat_receipts, reorder_receipts),
    "vendor": (throttle_vendor, drop_vendor_replies, expire_vendor_tokens),
}
