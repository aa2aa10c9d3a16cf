"""The work whose cost must follow its batch. Each path prepares, yields the work, and checks it."""

from collections.abc import Callable
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import NamedTuple
from unittest.mock import patch

import bulkjobs
from bulkjobs.application.inventory import importing, read_devices
from tests.integration.cost.estate import BATCH
from tests.support.fake_nanomdm import webhook_body
from tests.support.school import TENANT
from tests.support.webhook_sender import signed


class HotPath(NamedTuple):
    scene: Callable
    rows: int
    statements: int


HOT_PATHS = {}


def at_most(rows, statements):
    def add(scene):
        HOT_PATHS[scene.__name__] = HotPath(contextmanager(scene), rows, statements)

    return add


def _slice(estate, job):
    pending = estate.boss.job(job.id).counts.pending
    with estate.unpaused(job):
        yield estate.app.worker().sweep
    assert estate.boss.job(job.id).counts.pending == pending - BATCH
    estate.answer({each.serial for each in estate.boss.targets(job.id, status="running")})


def _page(read, size=BATCH):
    pages = []
    yield lambda: pages.append(read(limit=size))
    assert len(pages[0].items) == size


@at_most(rows=60, statements=15)
def local_slice(estate):
    yield from _slice(estate, estate.local)


@at_most(rows=120, statements=30)
def remote_slice(estate):
    yield from _slice(estate, estate.query)


@at_most(rows=160, statements=65)  # claimed and recorded twice, eight at a time
def remote_slice_guarded_across_jobs(estate):
    yield from _slice(estate, estate.restart)


@at_most(rows=25, statements=21)
def receipt(estate):
    target = estate.boss.targets(estate.sent.id, status="running", limit=1).items[0]
    command = estate.mdm.commands[target.commands[-1].command_id]
    answer = estate.mdm.devices[command.udid].answer(command.id, command.body)
    webhook = signed(webhook_body(answer), estate.mdm.webhooks.secret)
    before = estate.boss.job(estate.sent.id).counts.succeeded
    yield lambda: estate.app.receive_webhook(TENANT, "mdm", *webhook)
    assert estate.boss.job(estate.sent.id).counts.succeeded == before + 1


@at_most(rows=60, statements=15)
def submission(estate):
    clerk, jobs = estate.tech, []
    serials = estate.serials[::4][:BATCH]
    yield lambda: jobs.append(clerk.submit(bulkjobs.SetLocation("Gym"), serials))
    assert clerk.cancel(jobs[0].id).stopped == BATCH


@at_most(rows=100, statements=25)
def submission_guarded_across_jobs(estate):
    jobs = []
    yield lambda: jobs.append(estate.sender.submit(bulkjobs.Restart(), estate.serials[:BATCH]))
    assert estate.sender.cancel(jobs[0].id).stopped == BATCH


@at_most(rows=30, statements=7)
def page_of_targets(estate):
    yield from _page(lambda limit: estate.me.targets(estate.finished.id, limit=limit))


@at_most(rows=60, statements=10)
def page_of_remote_targets(estate):
    yield from _page(lambda limit: estate.me.targets(estate.sent.id, limit=limit))


@at_most(rows=120, statements=12)
def page_of_one_receipt_column(estate):
    def read(limit):
        return estate.me.targets(estate.sent.id, column="offline", limit=limit)

    yield from _page(read, size=5)


@at_most(rows=30, statements=6)
def page_of_devices(estate):
    yield from _page(estate.me.devices)


@at_most(rows=30, statements=6)
def page_of_devices_in_the_readers_campus(estate):
    yield from _page(estate.tech.devices)


@at_most(rows=10, statements=5)
def page_of_jobs(estate):
    yield from _page(estate.me.jobs, size=4)


@at_most(rows=10, statements=5)
def page_of_everyones_jobs(estate):
    yield from _page(partial(estate.head.jobs, all=True), size=4)


@at_most(rows=20, statements=5)
def page_of_everyones_paused_jobs(estate):
    yield from _page(partial(estate.head.jobs, all=True, status="paused"), size=3)


@at_most(rows=20, statements=5)
def page_of_everyones_failed_jobs(estate):
    yield from _page(lambda limit: estate.head.jobs(all=True, status="failed", limit=BATCH), size=0)


@at_most(rows=20, statements=5)
def page_of_own_unfinished_jobs(estate):
    yield from _page(partial(estate.me.jobs, status="unfinished"), size=3)


@at_most(rows=60, statements=7)
def page_of_jobs_in_a_supervisors_campus(estate):
    yield from _page(partial(estate.lead.jobs, all=True), size=2)


@at_most(rows=10, statements=5)
def one_job(estate):
    yield lambda: estate.me.job(estate.finished.id[:8])


@at_most(rows=10, statements=6)
def history_of_a_busy_device(estate):
    yield from _page(lambda limit: estate.me.history(estate.serials[0], limit=limit), size=2)


@at_most(rows=10, statements=6)
def history_of_a_quiet_device(estate):
    yield lambda: estate.me.history(estate.serials[150], limit=BATCH)


@at_most(rows=20, statements=5)
def page_of_the_audit_trail(estate):
    yield from _page(estate.me.audit)


# What these ask for is old or rare, so a walk from the newest entry would read the whole trail.
@at_most(rows=30, statements=5)
def audit_of_a_time_range(estate):
    until = estate.first.created_at
    yield from _page(partial(estate.me.audit, since=until - timedelta(days=1), until=until))


@at_most(rows=30, statements=6)
def audit_from_an_old_cursor(estate):
    cursor = estate.boss.audit(until=estate.first.created_at, limit=1).next_cursor
    yield from _page(partial(estate.me.audit, cursor=cursor))


@at_most(rows=30, statements=5)
def audit_of_a_person(estate):
    yield from _page(partial(estate.me.audit, actor="@operator"), size=5)


@at_most(rows=30, statements=5)
def audit_of_an_action(estate):
    yield from _page(partial(estate.me.audit, action="user.add"), size=4)


@at_most(rows=30, statements=6)
def audit_of_a_job(estate):
    yield from _page(partial(estate.me.audit, job_id=estate.first.id[:8]))


@at_most(rows=40, statements=7)
def audit_of_a_campus(estate):
    yield from _page(partial(estate.me.audit, campus="North"))


@at_most(rows=40, statements=7)
def audit_in_the_readers_campus(estate):
    yield from _page(estate.lead.audit)


@at_most(rows=30, statements=5)
def audit_without_imports_rows(estate):
    yield from _page(partial(estate.me.audit, import_rows=False))


@at_most(rows=5 + 2, statements=3)  # a first sweep also reads each open remote job
def idle_sweep(estate):
    yield estate.app.worker().sweep


def _import(estate, serials, **options):
    rows = [bulkjobs.InventoryRow(serial, model="iPad") for serial in serials]
    return lambda: estate.me.import_devices(rows, source="jamf", **options)


@at_most(rows=2 * BATCH + 15, statements=15)  # a glance at each device, and its source's record
def import_that_repeats_itself(estate):
    (load := _import(estate, estate.serials[100 : 100 + BATCH]))()
    yield load


@at_most(rows=25, statements=22)
def import_of_new_devices(estate):
    serials = [f"NEW{number}" for number in range(BATCH)]
    yield _import(estate, serials, campus=estate.boss.campuses()[0])
    estate.boss.delete_devices(serials)


@at_most(rows=35, statements=40)
def import_whose_batches_all_give_one_tag(estate):
    rows = [bulkjobs.InventoryRow(f"NEW{number}", asset_tag="No tag") for number in range(BATCH)]
    with patch.object(importing, "_AT_ONCE", BATCH // 5):
        yield partial(estate.me.import_devices, rows, campus=estate.boss.campuses()[0])
    estate.boss.delete_devices([row.serial for row in rows])


def _found(estate, **wanted):
    last = estate.serials[-1]
    row = bulkjobs.InventoryRow(last, f"Zed {last}", asset_tag=f"T-{last}", model=f"M-{last}")
    estate.boss.import_devices([row])
    wanted = {name: text.format(last) for name, text in wanted.items()}
    yield from _page(lambda limit: estate.me.devices(limit=BATCH, **wanted), size=1)


@at_most(rows=15, statements=7)
def devices_of_a_rare_model(estate):
    yield from _found(estate, model="m-{}")


@at_most(rows=15, statements=7)
def device_with_a_name(estate):
    yield from _found(estate, name="zed {}")


@at_most(rows=15, statements=7)
def device_with_a_tag(estate):
    yield from _found(estate, asset_tag="t-{}")


@at_most(rows=3 * BATCH, statements=20)
def search_by_the_start_of_a_name(estate):
    with patch.object(read_devices, "SEARCHED_AT_ONCE", BATCH):
        yield from _found(estate, search="zed {}")


@at_most(rows=3 * BATCH, statements=20)
def search_by_a_serial(estate):
    with patch.object(read_devices, "SEARCHED_AT_ONCE", BATCH):
        yield from _found(estate, search="{}")


@at_most(rows=10, statements=6)
def page_of_retired_devices(estate):
    yield from _page(lambda limit: estate.me.devices(retired=True, limit=BATCH), size=0)


@at_most(rows=10, statements=7)
def targets_that_did_not_succeed(estate):
    read = partial(estate.me.targets, estate.finished.id, unfinished=True)
    yield from _page(lambda limit: read(limit=BATCH), size=0)


@at_most(rows=40, statements=7)
def targets_that_are_pending(estate):
    yield from _page(partial(estate.me.targets, estate.local.id, status="pending"))


@at_most(rows=10, statements=5)
def remote_job_that_has_yet_to_send(estate):
    yield lambda: estate.me.job(estate.restart.id)


@at_most(rows=10, statements=5)
def job_of_a_user_with_one_campus(estate):
    job = estate.tech.submit(bulkjobs.SetLocation("Gym"), estate.serials[::4])
    yield lambda: estate.tech.job(job.id)
    estate.tech.cancel(job.id)


def _move(estate, serials, room):
    estate.boss.run(estate.boss.submit(bulkjobs.SetLocation(room), serials).id)


def _disagreements(estate, me, **wanted):
    """The last devices disagree. The indexes know of one, and have yet to learn of the other."""
    known, recent = serials = ["ZY1", "ZY2"]
    rows = [bulkjobs.InventoryRow(serial, None, "North", "Attic") for serial in serials]
    estate.boss.import_devices(rows, source="jamf")
    _move(estate, [known], "Hall")
    estate.catch_up()
    _move(estate, [recent], "Hall")
    yield from _page(lambda limit: me.devices(disagree=True, limit=BATCH, **wanted), size=2)
    estate.boss.delete_devices(serials)


@at_most(rows=25, statements=8)
def page_of_disagreements(estate):
    yield from _disagreements(estate, estate.me)


@at_most(rows=25, statements=8)
def page_of_disagreements_in_the_readers_campus(estate):
    yield from _disagreements(estate, estate.tech, field="location")


@at_most(rows=10, statements=7)
def devices_in_a_room_that_all_have_left(estate):
    yield from _page(lambda limit: estate.me.devices(location="Yard", limit=BATCH), size=0)


@at_most(rows=50, statements=5)  # one device for each list of 250
def rooms(estate):
    found = []
    yield lambda: found.extend(estate.me.locations("all"))
    assert found == ["Hall"]


@at_most(rows=10, statements=5)
def rooms_of_a_small_campus(estate):
    found = []
    yield lambda: found.extend(estate.warden.locations())
    assert found == ["Lodge"]


@at_most(rows=400, statements=15)  # with each device's history
def indexes_catching_up(estate):
    _move(estate, estate.serials[100 : 100 + BATCH], "Porch")
    yield estate.app.admin(TENANT).prune
    _move(estate, estate.serials[100 : 100 + BATCH], "Hall")


@at_most(rows=60, statements=30)
def deletion(estate):
    serials = ["AA1", "ZZ1"]  # with every other between them
    rows = [bulkjobs.InventoryRow(each, None, "North", "Hall", assigned_to="Z") for each in serials]
    estate.boss.import_devices(rows)
    yield lambda: estate.me.delete_devices(serials)


@at_most(rows=15, statements=6)
def finished_job_of_which_the_reader_sees_a_part(estate):
    seen = []
    yield lambda: seen.append(estate.lead.job(estate.finished.id).counts)
    assert seen[0].succeeded == seen[0].total == len(estate.serials) // 4


@at_most(rows=600, statements=30)  # every job, but only its own devices and targets
def renaming_a_small_campus(estate):
    yield lambda: estate.app.admin(TENANT).rename_campus("West", "Far West")
    estate.app.admin(TENANT).rename_campus("Far West", "West")
