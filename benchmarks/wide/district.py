"""Sources, several fields at once, stocktakes, vendors, administration and notices."""

import itertools
import json
import uuid

import bulkjobs
from benchmarks.wide.ways import EVERY_WAY, SAME, TENFOLD, Features, Request, Ways, form
from benchmarks.wide.world import BOSS, TECH, VENDOR

FEATURES = Features()
_numbers = itertools.count()


def hand_out(world):
    room = world.room()
    return {
        serial: {"location": f"{room}-{n // 27}", "assigned_to": f"Élève {n}"}
        for n, serial in enumerate(world.serials)
    }


def finish(world, user=TECH):
    me = getattr(world, user)
    [job] = me.jobs(limit=1)
    assert me.wait(job.id).counts.succeeded == world.size


@FEATURES.add("submit a hand-out of rooms and pupils", TENFOLD, EVERY_WAY)
def _(world):
    rows = hand_out(world)
    lines = ["serial,location,assigned_to"]
    lines += (",".join((serial, *values.values())) for serial, values in rows.items())
    entries = [{"serial": serial, "value": values} for serial, values in rows.items()]
    confirmed = {"step": "confirm", "submission": uuid.uuid4().hex, "expect": world.size}
    previewed = json.dumps(list(rows.items()))
    yield Ways(
        lambda: world.tech.submit(bulkjobs.SetFields(), rows),
        ["set", "--rows", world.file(lines), "--detach"],
        Request("/jobs", {"json": {"operation": "device.setFields", "serials": entries}}),
        form(world, "/new/fields", choice="rows", previewed=previewed, **confirmed),
    )
    finish(world)


@FEATURES.add("run that hand-out", TENFOLD, "python")
def _(world):
    job = world.tech.submit(bulkjobs.SetFields(), hand_out(world))
    yield Ways(world.app.run_until_idle)
    assert world.tech.job(job.id).counts.succeeded == world.size


@FEATURES.add("stocktake", TENFOLD, EVERY_WAY)
def _(world):
    room, scans = world.finished_job().input["location"], world.serials[:-3]
    yield Ways(
        lambda: world.tech.stocktake(room, scans),
        ["stocktake", room, "--file", world.file(scans)],
        Request("/devices/stocktake", {"json": {"location": room, "serials": scans}}),
        form(world, "/new/stocktake", step="record", location=room, list="\n".join(scans)),
        shows=world.serials[-1],
    )


@FEATURES.add("list disagreements, once the indexes have caught up", SAME, EVERY_WAY)
def _(world):
    world.admin.prune()
    yield Ways(
        lambda: world.boss.devices(disagree=True, limit=100),
        ["devices", "list", "--disagree", "--limit=100", "--json"],
        Request("/devices?disagree=true"),
        Request("/disagreements"),
        shows="VMWARE",
        user=BOSS,
    )


@FEATURES.add("sync from Google", TENFOLD, EVERY_WAY)
def _(world):
    before = world.admin.connectors()[0].health.last_sync
    yield Ways(
        lambda: world.admin.sync_connector(VENDOR),
        ["connectors", "sync", VENDOR],
        Request(f"/admin/connectors/{VENDOR}/sync", {}),
        form(world, f"/admin/connectors/{VENDOR}/sync", BOSS, sure="1"),
        user=BOSS,
    )
    assert world.admin.connectors()[0].health.last_sync > before


@FEATURES.add("preview a write-back", TENFOLD, EVERY_WAY)
def _(world):
    serials = world.vendor.serials()
    yield Ways(
        lambda: world.boss.preview_write_back(serials),
        ["write-back", "--file", world.file(serials), "--dry-run", "--json"],
        Request("/write-backs/preview", {"json": {"serials": serials}}),
        form(world, "/new/fields", BOSS, choice="write-back", list="\n".join(serials)),
        shows=serials[0],
        user=BOSS,
    )


@FEATURES.add("write back, to a Google with no delay or quota", TENFOLD, "python")
def _(world):
    [job] = world.boss.write_back(world.vendor.serials())
    yield Ways(lambda: world.boss.wait(job.id))
    finish(world, BOSS)


@FEATURES.add("add a user", SAME, EVERY_WAY)
def _(world):
    name = f"user{next(_numbers)}"
    yield Ways(
        lambda: world.admin.add_user(name, all_campuses=True),
        ["users", "add", name, "--all-campuses"],
        Request("/admin/users", {"json": {"name": name, "all_campuses": True}}),
        form(world, "/admin/users/new", BOSS, name=name, all_campuses="on"),
        user=BOSS,
    )
    assert name in [user.name for user in world.admin.users()]


@FEATURES.add("rename the largest campus", TENFOLD, EVERY_WAY)
def _(world):
    names = {"old": "Main", "new": f"Main {next(_numbers)}"}
    yield Ways(
        lambda: world.admin.rename_campus(**names),
        ["campuses", "rename", *names.values()],
        Request("/admin/campuses/rename", {"json": names}),
        form(world, "/admin/campuses/rename", BOSS, **names),
        user=BOSS,
    )
    world.admin.rename_campus(names["new"], "Main")


@FEATURES.add("send a test notice by mail", SAME, EVERY_WAY)
def _(world):
    before = len(world.mail.received)
    yield Ways(
        lambda: world.admin.test_destination("mail"),
        ["notices", "test", "mail"],
        Request("/admin/notices/mail/test", {}),
        form(world, "/admin/notices/test", BOSS, name="mail"),
        user=BOSS,
    )
    assert len(world.mail.received) == before + 1
