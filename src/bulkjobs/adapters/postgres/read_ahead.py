"""All that a local slice usually reads, sent along with its gate to spare four round trips.

The answers are left with the transaction, so the slice asks its usual questions, and reaches the
server only with one that was not foreseen. The devices are not locked: the gate keeps out all who
write these fields, and a row that is held all the same makes the slice start again without this.
"""

from collections.abc import Sequence
from datetime import datetime
from functools import cache

from bulkjobs.adapters.postgres import device_rows, jobs
from bulkjobs.adapters.postgres.pipeline import Opening, Row
from bulkjobs.adapters.postgres.transaction import Transaction
from bulkjobs.domain.access.tenants import Limits
from bulkjobs.domain.inventory.fields import FieldName
from bulkjobs.domain.jobs.targets import Target
from bulkjobs.ports.storage import DueJob

GRANT = """SELECT active, permissions, campuses FROM bulkjobs.users
    WHERE tenant_id = %(tenant)s AND name = %(user)s"""
_ITS_JOB = "FROM bulkjobs.jobs WHERE tenant_id = %(tenant)s AND id = %(id)s"
_ACTORS_GRANT = GRANT.replace("%(user)s", f"(SELECT coalesce(sponsor, creator) {_ITS_JOB})")


def queries(due: DueJob) -> Opening:
    its = {"tenant": due.tenant, "id": due.id}
    return [(query, its) for query in (jobs.TRY_LOCK, _ACTORS_GRANT, _next_targets(due.sets))]


def leave_answers(
    sql: Transaction, due: DueJob, answers: Sequence[list[Row]], limits: Limits, now: datetime
) -> None:
    locked, granted, rows = answers
    for job in map(jobs.job_in, locked):
        positions = job.next_untried(limits.sweep_targets, now)
        rows = [row for row in rows if row[0] in positions]
        fields = {row[1]: device_rows.fields_in(due.sets, row[4:]) for row in rows}
        sql.foresee(job, "job", due.id)
        sql.foresee(granted, "grant", job.actor())
        sql.foresee([Target(*row[:4]) for row in rows], "untried", due.id, positions)
        sql.foresee(fields, "fields", due.sets, *fields)


@cache
def _next_targets(names: tuple[FieldName, ...]) -> str:
    most = f"coalesce((limits ->> 'sweep_targets')::int, {Limits().sweep_targets})"
    return f"""
        SELECT found.* FROM (SELECT reached {_ITS_JOB} AND untried > 0) AS job, (
            SELECT {most} AS most FROM bulkjobs.tenants WHERE tenant_id = %(tenant)s OFFSET 0
        ) AS share, LATERAL (
            SELECT position, serial, campus, argument, device.* FROM bulkjobs.targets, LATERAL (
                SELECT {device_rows.columns_of(names)} FROM bulkjobs.devices
                WHERE serial = targets.serial AND tenant_id = %(tenant)s OFFSET 0
            ) AS device
            WHERE tenant_id = %(tenant)s AND job_id = %(id)s
            AND position BETWEEN reached + 1 AND reached + most
            AND targets.status = 'pending' AND due_at IS NULL ORDER BY position
        ) AS found"""
