"""The API and the console: little on top of the Python call, and no slower in a large tenant."""

from contextlib import closing, contextmanager
from functools import partial

import bulkjobs
from benchmarks.support.district import USER, District
from benchmarks.support.web import Visitor, serving

SIZES = {"large": 100_000, "small": 1_000}
PAGES = {
    "A page of targets from the API": "/api/v1/jobs/{job}/targets",
    "A page of devices from the API": "/api/v1/devices",
    "The console's devices": "/devices",
    "The console's page of a job over all of them": "/jobs/{job}",
}


def test_submission(race, url):
    @contextmanager
    def submission(submit):
        serials, ids = district.serials("school"), []
        room = f"Room for {len(me.jobs().items)}"
        yield lambda: ids.append(submit(room, serials))
        district.app.run_until_idle()
        district.verify([("school", me.job(ids[0]))])

    def by_http(room, serials):
        body = {"operation": "device.setLocation", "input": {"location": room}, "serials": serials}
        return visitor.post("/api/v1/jobs", json=body).json()["id"]

    def by_call(room, serials):
        return me.submit(bulkjobs.SetLocation(room), serials).id

    with District(url) as district:
        district.add("school", 5_000)
        me, admin = district.app.acting_as("school", USER), district.app.admin("school")
        with serving(url) as address, closing(Visitor(address, admin, USER)) as visitor:
            ways = {"http": partial(submission, by_http), "call": partial(submission, by_call)}
            seconds = race.run(ways, rounds=25)
    report(race, "Submitting 500 over HTTP, over the Python call", *seconds.values())


def test_pages(race, url):
    with District(url) as district:
        jobs = {}
        for tenant, size in SIZES.items():
            district.add(tenant, size)
            district.app.admin(tenant).configure(limits={"sweep_targets": 2_000})
            _, jobs[tenant] = district.submit(tenant, district.serials(tenant, size))
        district.app.run_until_idle()
        district.tidy()

        @contextmanager
        def visit(tenant, path):
            pages, path = [], path.format(job=jobs[tenant].id)
            yield lambda: pages.append(visitors[tenant].get(path))
            assert pages[0].text.count("C02") >= 50

        with serving(url) as address:
            visitors = {each: Visitor(address, district.app.admin(each), USER) for each in SIZES}
            visits = {
                (what, tenant): partial(visit, tenant, path)
                for what, path in PAGES.items()
                for tenant in SIZES
            }
            seconds = race.run(visits, rounds=25)
            for visitor in visitors.values():
                visitor.close()
    for what in PAGES:
        large, small = (seconds[what, tenant] for tenant in SIZES)
        report(race, f"{what}, with 100,000 devices over 1,000", large, small)


def report(race, what, ours, other):
    detail = f"{ours * 1000:.1f} and {other * 1000:.1f} ms"
    race.report_ratio(what, ours / other, detail, at_most=1.5)
