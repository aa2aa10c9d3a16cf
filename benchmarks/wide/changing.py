"""Making, running and controlling jobs, and bringing devices in."""

import itertools

import pytest

import bulkjobs
from benchmarks.wide.ways import EVERY_WAY, TENFOLD, Features, Request, Ways, form
from benchmarks.wide.world import BOSS
from bulkjobs.entrypoints.files.importing import import_file

FEATURES = Features()
_batches = itertools.count(1)


def setting_location(world, serials, room):
    body = {"operation": "device.setLocation", "input": {"location": room}, "serials": serials}
    return ["set-location", room, "--file", world.file(serials)], {"json": body}


def previewing(world, serials, room):
    return form(world, "/new/location", choice="one", location=room, list="\n".join(serials))


def controlling(world, action, job, *options):
    return Ways(
        lambda: getattr(world.tech, action)(job.id),
        ["jobs", action, job.id, *options],
        Request(f"/jobs/{job.id}/{action}", {}),
    )


def finish_newest_job(world):
    [job] = world.tech.jobs(limit=1)
    assert job.finished_at is None
    assert world.tech.run(job.id).counts.succeeded == world.size


@FEATURES.add("preview", TENFOLD, "python cli laptop api console")
def _(world):
    cli, post = setting_location(world, world.serials, "Lab")
    yield Ways(
        lambda: world.tech.preview(bulkjobs.SetLocation("Lab"), world.serials),
        [*cli, "--dry-run", "--json"],
        Request("/jobs/preview", post),
        previewing(world, world.serials, "Lab"),
        shows=world.serials[-1],
    )


@FEATURES.add("preview by asset tag", TENFOLD, "python")
def _(world):
    tags = [f"t{8 * number}" for number in range(world.size)]
    yield Ways(
        lambda: world.tech.preview(bulkjobs.SetLocation("Lab"), tags, by_asset_tag=True),
        shows=world.serials[-1],
    )


@FEATURES.add("preview, one serial in ten mistyped", TENFOLD, "python console")
def _(world):
    typed = [each if n % 10 else f"{each}X" for n, each in enumerate(world.serials)]

    def suggestions():
        with pytest.raises(bulkjobs.Refusal) as refused:
            world.tech.preview(bulkjobs.SetLocation("Lab"), typed)
        return refused.value.details

    yield Ways(suggestions, console=previewing(world, typed, "Lab"), shows=typed[0])


@FEATURES.add("preview a retry", TENFOLD, "python api console")
def _(world):
    job = world.failed.id
    yield Ways(
        lambda: world.tech.retry(job, dry_run=True),
        api=Request(f"/jobs/{job}/retry/preview", {}),
        console=Request(f"/jobs/{job}/retry"),
        shows=world.serials[world.size // 2],
    )


@FEATURES.add("preview an undo", TENFOLD, "python api console")
def _(world):
    job = world.done.id
    yield Ways(
        lambda: world.tech.preview_undo(job),
        api=Request(f"/jobs/{job}/undo/preview", {}),
        console=Request(f"/jobs/{job}/undo"),
        shows=world.serials[0],
    )


@FEATURES.add("submit", TENFOLD, "python cli laptop api")
def _(world):
    cli, post = setting_location(world, world.serials, room := world.room())
    yield Ways(
        lambda: world.tech.submit(bulkjobs.SetLocation(room), world.serials),
        [*cli, "--detach"],
        Request("/jobs", post),
    )
    finish_newest_job(world)


@FEATURES.add("run", TENFOLD, "python cli")
def _(world):
    job = world.queued_job()
    yield Ways(world.app.run_until_idle, ["worker", "--until-idle"])
    assert world.tech.job(job.id).counts.succeeded == world.size


@FEATURES.add("retry", TENFOLD, "python cli laptop api")
def _(world):
    yield controlling(world, "retry", world.half_failed_job(), "--detach")
    finish_newest_job(world)


@FEATURES.add("cancel", TENFOLD, "python cli laptop api")
def _(world):
    yield controlling(world, "cancel", job := world.queued_job())
    assert world.tech.job(job.id).counts.cancelled == world.size


@FEATURES.add("undo", TENFOLD, "python cli laptop api")
def _(world):
    yield controlling(world, "undo", world.finished_job(), "--detach")
    finish_newest_job(world)


@FEATURES.add("preview a restart", TENFOLD, "python")
def _(world):
    yield Ways(lambda: world.tech.preview(bulkjobs.Restart(), world.macs), shows=world.macs[-1])


@FEATURES.add("dispatch", TENFOLD, "python")
def _(world):
    world.tech.submit(bulkjobs.Query(), world.idle_macs[: world.size // 2])
    yield Ways(world.app.run_until_idle)
    assert len(world.mdm.take_commands()[0]) == world.size // 2


@FEATURES.add("receipts", TENFOLD, "api")
def _(world):
    job = world.sent_job(world.idle_macs[-(world.size // 2) :])
    world.mdm.write_answers()
    yield Ways(api=lambda: world.mdm.post_answers(world.webhook_url))
    assert world.tech.job(job.id).counts.succeeded == world.size // 2


@FEATURES.add("move devices with their targets", TENFOLD, "python api")
def _(world):
    serials = world.serials[50:][: world.size // 5]
    campus = "Main" if world.boss.device(serials[0]).campus != "Main" else "École annexe 0"
    yield Ways(
        lambda: world.boss.move_devices(serials, campus),
        api=Request("/devices/move", {"json": {"serials": serials, "campus": campus}}),
        user=BOSS,
    )
    assert world.boss.device(serials[-1]).campus == campus


@FEATURES.add("bring the indexes up to date after a job", TENFOLD, "python")
def _(world):
    world.admin.prune()
    world.finished_job()
    yield Ways(world.admin.prune)


@FEATURES.add("prune", TENFOLD, "python cli")
def _(world):
    world.admin.configure(limits={"retention_days": 1})
    age = "UPDATE bulkjobs.jobs SET finished_at = now() - interval '2 days' WHERE id = %s"
    world.sql.execute(age, [(job := world.finished_job()).id])
    yield Ways(world.admin.prune, ["prune"])
    assert job.id not in [each.id for each in world.tech.jobs(limit=5)]


def importing(world, rows, source=None):
    lines = (f"{row.serial},{row.name},{row.campus},{row.location},{row.asset_tag}" for row in rows)
    path = world.file(["serial,name,campus,location,asset_tag", *lines])
    data, query = path.read_bytes(), f"?source={source}" if source else ""
    report = import_file(world.boss, data, source=source, dry_run=True)
    confirmed = {"step": "import", "source": source or "", "confirm": report.confirmation}
    yield Ways(
        lambda: import_file(world.boss, data, source=source),
        ["devices", "import", path, *(["--source", source] if source else [])],
        Request(f"/devices/import{query}", {"content": data}),
        form(world, "/devices/import", BOSS, {"file": ("given.csv", data)}, **confirmed),
        user=BOSS,
    )
    device = world.boss.device(rows[-1].serial)
    said = device.sources[source]["location"] if source else device.synced_location
    assert said == rows[-1].location


@FEATURES.add("re-import, nothing changed", TENFOLD, EVERY_WAY)
def _(world):
    world.admin.mirror_devices(rows := world.rows(range(world.devices)))
    yield from importing(world, rows)


@FEATURES.add("re-import, every location changed", TENFOLD, "python")
def _(world):
    yield from importing(world, world.rows(range(world.devices), world.room()))


@FEATURES.add("import", TENFOLD, EVERY_WAY)
def _(world):
    first = next(_batches) * 1_000_000
    yield from importing(world, world.rows(range(first, first + world.devices // 2)))


@FEATURES.add("import from a source that disagrees", TENFOLD, EVERY_WAY)
def _(world):
    yield from importing(world, world.rows(range(world.size), world.room()), "snipe-it")
