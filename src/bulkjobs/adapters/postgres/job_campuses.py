"""How many of a job's targets each campus has, so that a reader of some need not count them."""

from collections.abc import Collection, Iterable

from bulkjobs.adapters.postgres.records import OWN_TENANT
from bulkjobs.adapters.postgres.transaction import Transaction, array

_ADD = """
    INSERT INTO bulkjobs.job_campuses (tenant_id, job_id, campus, targets) {}
    ON CONFLICT (job_id, tenant_id, campus)
    DO UPDATE SET targets = job_campuses.targets + excluded.targets"""
_ADD_GIVEN = _ADD.format(f"""SELECT own, new.* FROM {OWN_TENANT},
    unnest(%(jobs)s::uuid[], %(campuses)s::text[], %(counts)s::int[]) AS new""")
_ADD_OF_DEVICES = _ADD.format("""SELECT tenant_id, job_id, campus, count(*) * %(sign)s::int
    FROM unnest(%(serials)s::text[]) AS wanted (serial) JOIN bulkjobs.targets USING (serial)
    WHERE tenant_id = %(tenant)s GROUP BY 1, 2, 3""")
_TAKE = """DELETE FROM bulkjobs.job_campuses WHERE tenant_id = %(tenant)s AND campus = %(campus)s
    RETURNING job_id, targets"""

# For a statement on jobs. A campus that all of a job's targets have left keeps its row.
OF_THE_JOB = """FROM bulkjobs.job_campuses
    WHERE tenant_id = %(tenant)s AND job_id = jobs.id AND targets > 0"""


class JobCampuses:
    def __init__(self, transaction: Transaction) -> None:
        self._sql = transaction

    def add(self, counts: Iterable[tuple[str, str, int]]) -> None:
        """Each is a job, a campus, and how many more targets it has there."""
        if columns := list(zip(*counts, strict=True)):
            jobs, campuses, many = map(array, columns)
            self._sql.write(_ADD_GIVEN, jobs=jobs, campuses=campuses, counts=many)

    def count_in(self, serials: Collection[str]) -> None:
        """These devices' targets, in every job."""
        self._sql.write(_ADD_OF_DEVICES, serials=array(serials), sign=1)

    def count_out(self, serials: Collection[str]) -> None:
        self._sql.write(_ADD_OF_DEVICES, serials=array(serials), sign=-1)

    def rename(self, old: str, new: str) -> None:
        self.add((job, new, many) for job, many in self._sql.rows(_TAKE, campus=old))
