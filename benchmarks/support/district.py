"""Tenants and devices to work on, and the check that a job's work was really done."""

import itertools
from contextlib import contextmanager

import psycopg

import bulkjobs

USER = "tech"
JOB_SIZE = 500
_rooms = (f"Room {number}" for number in itertools.count(1))

_DONE = """
    SELECT count(*), count(DISTINCT serial) FROM bulkjobs.targets
    JOIN bulkjobs.devices USING (tenant_id, serial)
    JOIN bulkjobs.audit USING (tenant_id, serial, job_id)
    WHERE job_id = %(job)s AND targets.status = 'succeeded' AND attempts = 1
    AND location = %(room)s AND location_manual AND location_stamp_job = job_id
    AND audit.after = location AND result ->> 'after' = location
    AND audit.before = result ->> 'before' AND audit.before <> location"""


class District:
    def __init__(self, url):
        self.url = url
        self.app = bulkjobs.connect(url)
        self.sizes = {}
        self._offsets = itertools.count()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.app.close()

    def add(self, tenant, devices):
        self.app.init(tenant, USER)
        admin = self.app.admin(tenant)
        admin.configure(limits={"creations_per_minute": 10_000, "max_targets": 100_000})
        for start in range(0, devices, 250_000):
            admin.mirror_devices(rows(range(start, min(devices, start + 250_000))))
        self.sizes[tenant] = devices

    def tidy(self):
        """What autovacuum would do in the middle of somebody's round."""
        with psycopg.connect(self.url, autocommit=True) as connection:
            tables = "SELECT 'bulkjobs.' || tablename FROM pg_tables WHERE schemaname = 'bulkjobs'"
            names = ", ".join(name for (name,) in connection.execute(tables))
            connection.execute(f"VACUUM ANALYZE {names}")

    def serials(self, tenant, size=JOB_SIZE):
        """Spread evenly over the tenant's devices, and others than the last time where it can."""
        step = self.sizes[tenant] // size
        offset = next(self._offsets) * 7 % step
        return [serial(offset + index * step) for index in range(size)]

    def submit(self, tenant, serials=None, **options):
        me = self.app.acting_as(tenant, USER)
        operation = bulkjobs.SetLocation(next(_rooms))
        return tenant, me.submit(operation, serials or self.serials(tenant), **options)

    @contextmanager
    def jobs(self, tenants, size=JOB_SIZE, **options):
        """One job for each tenant, verified when the block ends."""
        jobs = [self.submit(each, self.serials(each, size), **options) for each in tenants]
        yield jobs
        self.verify(jobs)

    def verify(self, jobs):
        with psycopg.connect(self.url) as connection:
            for tenant, job in jobs:
                connection.execute("SELECT set_config('bulkjobs.tenant', %s, true)", [tenant])
                connection.execute("SET LOCAL bulkjobs.all_campuses = on")
                connection.execute("SET LOCAL cpu_index_tuple_cost = 10")
                facts = {"job": job.id, "room": job.input["location"]}
                done = connection.execute(_DONE, facts, prepare=False).fetchone()
                assert done == (job.counts.total, job.counts.total)


def serial(number):
    return f"C02{number * 2_654_435_761 % 16**9:09X}"


def rows(numbers):
    return [
        bulkjobs.InventoryRow(serial(n), f"Laptop {n}", f"Campus {n // 7 % 10}", "Store")
        for n in numbers
    ]
