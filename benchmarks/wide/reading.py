"""Lists, filters, exports and pages."""

from datetime import UTC, datetime
from urllib.parse import urlencode

from benchmarks.wide.ways import EVERY_WAY, SAME, TENFOLD, Features, Request, Ways, written
from benchmarks.wide.world import BOSS, TECH, serial
from bulkjobs.entrypoints.files import reports

FEATURES = Features()
PAGE = 100
_OURS = "VMWARE"


def both(path, **query):
    """The API and the console have it at the same path."""
    request = Request(f"{path}?{urlencode(query)}")
    return {"api": request, "console": request}


def flags(filters):
    return [word for name, value in filters.items() for word in (f"--{name}", value)]


def devices(name, work, user, shows=_OURS, **filters):
    def ways(world):
        return Ways(
            lambda: getattr(world, user).devices(limit=PAGE, **filters),
            ["devices", "list", "--json", f"--limit={PAGE}", *flags(filters)],
            **both("/devices", **filters),
            shows=shows,
            user=user,
        )

    FEATURES.add_read(name, work, EVERY_WAY, ways)


def targets(name, job, shows, **filters):
    def ways(world):
        job_id = getattr(world, job).id
        return Ways(
            lambda: world.tech.targets(job_id, limit=PAGE, **filters),
            api=both(f"/jobs/{job_id}/targets", **filters)["api"],
            console=both(f"/jobs/{job_id}", **filters)["console"],
            shows=shows,
        )

    FEATURES.add_read(name, SAME, "python api console", ways)


def export(name, job, shows, interfaces=EVERY_WAY, file_format="csv", **filters):
    def ways(world):
        job_id = getattr(world, job).id
        return Ways(
            lambda: written(
                reports.export_job(world.tech, job_id, **filters), reports.Format(file_format)
            ),
            ["jobs", "export", job_id, *flags(filters)],
            **both(f"/jobs/{job_id}/export", format=file_format, **filters),
            shows=shows,
        )

    FEATURES.add_read(name, TENFOLD, interfaces, ways)


def page(path, shows, work=SAME, user=TECH):
    def ways(world):
        return Ways(console=Request(path.format(**vars(world))), shows=shows, user=user)

    FEATURES.add_read(f"page `{path.replace('.id', '')}`", work, "console", ways)


devices("list devices", SAME, BOSS, shows="C02F")
devices("list devices, of some campuses", SAME, TECH, shows="C02F")
devices("filter devices by campus", SAME, BOSS, campus="École annexe 3")
devices("filter devices by a rare location", SAME, BOSS, location="store 299")
devices("search for one device", SAME, BOSS, search="élève 4999", shows=serial(4_999))
targets("list targets", "done", _OURS)
targets("filter targets to the failures", "failed", _OURS, status="failed")
targets("list remote targets", "sent", "C02F")
targets("filter remote targets by column", "sent", "C02F", column="offline")
export("export a job", "failed", _OURS)
export("export a job as XLSX", "failed", "sheet1", "python api", "xlsx")
export("export a remote job's column", "sent", "C02F", "python api console", column="offline")
page("/new/location", "Bulk location")
page("/new/command", "Send a command")
page("/devices/import", "Import", user=BOSS)
page("/", "Home", user=BOSS)
page("/admin/users", "tech", user=BOSS)
page("/approvals", "Approvals", user=BOSS)
page("/resolve?job={sent.id}", "Resolve", TENFOLD)
page("/locations?containing=room", "Room", TENFOLD)
page("/jobs/{sent.id}/cancel", "cannot be recalled", TENFOLD)


@FEATURES.add("list jobs", SAME, EVERY_WAY)
def _(world):
    cli = ["jobs", "list", "--limit=20"]
    yield Ways(lambda: world.tech.jobs(limit=20), cli, **both("/jobs"), shows=world.done.id[:8])


@FEATURES.add("show a remote job that waits for every device", SAME, "python cli laptop api")
def _(world):
    job = world.sent.id
    yield Ways(
        lambda: world.tech.job(job), ["jobs", "show", job], Request(f"/jobs/{job}"), shows=job[:8]
    )


@FEATURES.add("diagnose", TENFOLD, "python cli laptop api")
def _(world):
    job = world.sent.id
    yield Ways(
        lambda: world.tech.diagnose(job),
        ["jobs", "diagnose", job, "--json"],
        Request(f"/jobs/{job}/diagnosis"),
        shows="advice",
    )


@FEATURES.add("a page of a long history", SAME, "python api console")
def _(world):
    busy = world.serials[0]
    yield Ways(
        lambda: world.tech.history(busy, limit=PAGE),
        api=Request(f"/devices/{busy}/history"),
        console=Request(f"/devices/{busy}"),
        shows="Room",
    )


@FEATURES.add("list the audit trail", SAME, EVERY_WAY)
def _(world):
    cli = ["audit", "list", f"--limit={PAGE}"]
    yield Ways(lambda: world.tech.audit(limit=PAGE), cli, **both("/audit"), shows="C02F")


@FEATURES.add("list the audit trail's newest entry", SAME, "python api")
def _(world):
    since, room = datetime.now(UTC), world.finished_job(world.serials[:1]).input["location"]
    yield Ways(
        lambda: world.tech.audit(since=since, limit=PAGE),
        **both("/audit", since=since.isoformat()),
        shows=room,
    )


@FEATURES.add("export devices", TENFOLD, EVERY_WAY)
def _(world):
    yield Ways(
        lambda: written(reports.export_devices(world.boss)),
        ["devices", "export"],
        **both("/devices/export"),
        shows=world.serials[-1],
        user=BOSS,
    )


@FEATURES.add("export the audit trail", TENFOLD, "python api")
def _(world):
    yield Ways(
        lambda: written(reports.export_audit(world.tech)),
        **both("/audit/export"),
        shows=world.serials[-1],
    )
