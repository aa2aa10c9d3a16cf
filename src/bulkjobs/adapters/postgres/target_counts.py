"""Counting a job's targets, without reading those that plainly succeeded."""

from collections.abc import Collection, Iterator
from datetime import datetime

from bulkjobs.adapters.postgres.job_campuses import OF_THE_JOB
from bulkjobs.adapters.postgres.transaction import IN_CAMPUSES, Transaction, any_of, array
from bulkjobs.domain.access.grants import Campuses
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.jobs.answers import Answer
from bulkjobs.domain.jobs.breakdown import Group
from bulkjobs.domain.jobs.targets import TargetStatus

_ITS_TARGETS = f"""FROM bulkjobs.targets
    WHERE tenant_id = %(tenant)s AND job_id = jobs.id AND {IN_CAMPUSES}"""
_NOTABLE = f"""
    SELECT status, cause, receipt, asking,
           (status = 'running' OR asking) AND %(since)s::timestamptz IS NOT NULL AND coalesce((
               SELECT last_seen >= %(since)s FROM bulkjobs.devices
               WHERE tenant_id = %(tenant)s AND serial = targets.serial
           ), false),
           count(*) AS many, min(receipt_at)
    {_ITS_TARGETS} AND notable IS NOT NULL GROUP BY 1, 2, 3, 4, 5"""
# Those that are not notable are untried or have succeeded. One statement sees all at one moment.
_UNTRIED = f"""CASE WHEN untried = 0 THEN 0
    WHEN %(campuses)s::text[] IS NULL
    THEN pending - (SELECT coalesce(sum(many), 0) FROM noted WHERE status = 'pending')
    ELSE (
        SELECT count(*) {_ITS_TARGETS} AND position > reached
        AND status = 'pending' AND notable IS NULL
    ) END"""
_GROUPS = f"""
    SELECT id, counted.* FROM unnest(%(jobs)s::uuid[]) AS wanted (id)
    JOIN bulkjobs.jobs USING (id), LATERAL (
        WITH noted AS ({_NOTABLE})
        SELECT * FROM noted
        UNION ALL
        SELECT status, NULL, receipt, false, false, many::int, NULL FROM (
            SELECT {_UNTRIED} AS waiting,
                   (SELECT sum(targets) {OF_THE_JOB} AND {IN_CAMPUSES})
                   - (SELECT coalesce(sum(many), 0) FROM noted) AS plain OFFSET 0
        ) AS others, LATERAL (
            VALUES ('pending', NULL, waiting),
                   ('succeeded', CASE WHEN remote THEN 'acknowledged' END, plain - waiting)
        ) AS usual (status, receipt, many)
    ) AS counted WHERE tenant_id = %(tenant)s AND many > 0"""


def groups_of(
    sql: Transaction,
    job_ids: Collection[str],
    campuses: Campuses,
    seen_since: datetime | None = None,
) -> Iterator[tuple[str, Group]]:
    """Each with its job's id. With no time, it reads no devices, and none was seen lately."""
    rows = sql.rows(_GROUPS, jobs=array(job_ids), campuses=any_of(campuses), since=seen_since)
    for job_id, status, cause, receipt, *rest in rows:
        state = TargetStatus(status), cause and Cause(cause), receipt and Answer(receipt)
        yield job_id, Group(*state, *rest)
