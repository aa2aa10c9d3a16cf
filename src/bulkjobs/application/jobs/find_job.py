"""Finding a job by its id, or the start of it."""

import re
from collections.abc import Sequence

from bulkjobs.application.context import no_such
from bulkjobs.domain.access.grants import Grant
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.job_filters import Sight
from bulkjobs.domain.refusals import invalid
from bulkjobs.domain.text import quoted
from bulkjobs.ports.storage import UnitOfWork

_ID_PREFIX = re.compile("[0-9a-f-]{1,36}")
_AN_ID = "00000000-0000-0000-0000-000000000000"


def find_job(uow: UnitOfWork, job_id: str, grant: Grant) -> Job:
    """By its id or a unique prefix. It exists only for its creator and for supervisors."""
    prefix = id_prefix(job_id)
    jobs = uow.jobs.starting_with(prefix, Sight.of(grant)) if prefix else []
    return the_one(jobs, str(job_id).strip())


def id_prefix(text: str) -> str | None:
    """None unless an id could begin so."""
    prefix = str(text).strip().lower()
    is_id = _ID_PREFIX.fullmatch(prefix) and _AN_ID.startswith(re.sub("[^-]", "0", prefix))
    return prefix if is_id else None


def lock_job(uow: UnitOfWork, job_id: str, grant: Grant) -> Job:
    return the_one(uow.jobs.lock([find_job(uow, job_id, grant).id]), job_id)


def the_one(jobs: Sequence[Job], prefix: str, listed_by: str = "jobs") -> Job:
    if len(jobs) > 1:
        raise invalid(f"Several jobs begin with {quoted(prefix)}. Give more of the id.")
    if not jobs:
        raise no_such("job", prefix, listed_by)
    return jobs[0]
