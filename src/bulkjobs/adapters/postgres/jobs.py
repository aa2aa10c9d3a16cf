"""Jobs in PostgreSQL. A job's guardrails, state and tally are columns of its row."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from bulkjobs.adapters.postgres.job_campuses import OF_THE_JOB
from bulkjobs.adapters.postgres.pipeline import Row
from bulkjobs.adapters.postgres.records import (
    FIRST_ID,
    LAST_ID,
    OWN_TENANT,
    Shape,
    ids_starting_with,
)
from bulkjobs.adapters.postgres.transaction import Transaction, array, as_json
from bulkjobs.domain.jobs.guardrails import Guardrails
from bulkjobs.domain.jobs.job import Hold, Job, JobState
from bulkjobs.domain.jobs.job_filters import JobFilter, Sight
from bulkjobs.domain.jobs.tally import Tally

_GUARDRAILS, _STATE, _TALLY = Shape(Guardrails), Shape(JobState), Shape(Tally)
_OWN = Shape(Job, without=("guardrails", "state", "tally"))
_CHANGING = f"{_STATE.columns}, {_TALLY.columns}"
_COLUMNS = f"{_GUARDRAILS.columns}, {_CHANGING}, {_OWN.columns}"
_SELECT = f"SELECT {_COLUMNS} FROM bulkjobs.jobs WHERE tenant_id = %(tenant)s"
_WANTED = """FROM unnest(%(ids)s::uuid[]) AS wanted (id) JOIN bulkjobs.jobs USING (id)
    WHERE tenant_id = %(tenant)s"""
_BY_IDS = f"SELECT {_COLUMNS} {_WANTED} ORDER BY id"
_ADD = f"""
    INSERT INTO bulkjobs.jobs (tenant_id, {_COLUMNS})
    SELECT own, {_COLUMNS} FROM {OWN_TENANT}, json_populate_record(NULL::bulkjobs.jobs, %(job)s)"""
_SAVE = f"""
    UPDATE bulkjobs.jobs SET ({_CHANGING}) = (
        SELECT {_CHANGING} FROM json_populate_record(NULL::bulkjobs.jobs, %(job)s)
    ) WHERE tenant_id = %(tenant)s AND id = %(id)s"""
TRY_LOCK = _SELECT + " AND id = %(id)s FOR NO KEY UPDATE SKIP LOCKED"
# All but "completed" imply the condition of the index of jobs that are out of the ordinary.
_FILTERS: dict[JobFilter | None, str] = {
    **{each: f"finished_at IS NULL AND hold = '{each}'" for each in map(JobFilter, Hold)},
    JobFilter.PENDING: "finished_at IS NULL AND status = 'pending'",
    JobFilter.RUNNING: "finished_at IS NULL AND status = 'running'",
    JobFilter.COMPLETED: "status = 'completed'",
    JobFilter.CANCELLED: "status = 'cancelled'",
    JobFilter.UNFINISHED: "finished_at IS NULL",
    JobFilter.FAILED: "failed > 0 OR uncertain > 0",
}
_SUPERVISED = f"EXISTS (SELECT {OF_THE_JOB} AND campus = ANY (%(supervised)s::text[]) OFFSET 0)"


class PostgresJobs:
    def __init__(self, transaction: Transaction) -> None:
        self._sql = transaction

    def add(self, job: Job) -> None:
        row = _OWN.row(job) | _GUARDRAILS.row(job.guardrails) | _changing(job)
        self._sql.write(_ADD, job=as_json(row))

    def save(self, job: Job) -> None:
        self._sql.write(_SAVE, id=job.id, job=as_json(_changing(job)))

    def get(self, ids: Collection[str]) -> list[Job]:
        return self._jobs(_BY_IDS, ids=array(ids)) if ids else []

    def lock(self, ids: Collection[str]) -> list[Job]:
        return self._jobs(_BY_IDS + " FOR NO KEY UPDATE OF jobs", ids=array(ids)) if ids else []

    def try_lock(self, job_id: str) -> Job | None:
        foreseen: Job | None = self._sql.recall("job", job_id)
        return foreseen or next(iter(self._jobs(TRY_LOCK, id=job_id)), None)

    def starting_with(self, prefix: str, sight: Sight) -> list[Job]:
        # The creator is compared in a way that no index serves, so that the id's index is used.
        return self._jobs(
            f"""{_SELECT} AND id BETWEEN %(first)s AND %(last)s
                AND coalesce({_in_sight(sight)}, true) LIMIT 2""",
            **ids_starting_with(prefix),
            user=sight.user,
            supervised=array(sight.supervised or ()),
        )

    def with_key(self, creator: str, key: str) -> Job | None:
        query = _SELECT + " AND creator = %(creator)s AND key = %(key)s"
        return next(iter(self._jobs(query, creator=creator, key=key)), None)

    def unfinished(self) -> list[Job]:
        return self._jobs(_SELECT + " AND finished_at IS NULL ORDER BY created_at, id")

    def unresolved(self) -> list[Job]:
        query = _SELECT + " AND (finished_at IS NULL OR uncertain > 0) ORDER BY created_at, id"
        return self._jobs(query)

    def write_backs(self, connector: str, since: datetime) -> list[Job]:
        query = f"{_SELECT} AND operation = 'device.writeBack' AND via = %(via)s AND finished_at"
        both = f"{query} IS NULL UNION ALL {query} > %(since)s"
        return self._jobs(both, via=connector, since=since)

    def creation_times(self, creator: str, since: datetime) -> list[datetime]:
        query = """SELECT created_at FROM bulkjobs.jobs WHERE tenant_id = %(tenant)s
                   AND creator = %(creator)s AND created_at > %(since)s AND follows IS NULL
                   ORDER BY created_at"""
        return [time for (time,) in self._sql.rows(query, creator=creator, since=since)]

    def created_since(self, creator: str, operation: str, since: datetime) -> list[Job]:
        return self._jobs(
            _SELECT + " AND creator = %(creator)s AND created_at > %(since)s"
            " AND operation = %(operation)s",
            creator=creator,
            operation=operation,
            since=since,
        )

    def page(
        self, sight: Sight, before: Job | None, limit: int, only: JobFilter | None = None
    ) -> list[Job]:
        # These conditions are always true. Each admits an index that no other query may use.
        index = "true" if sight.supervised == frozenset() else "size > 0"
        index = index if only in (None, JobFilter.COMPLETED) else "operation <> ''"
        return self._jobs(
            f"""{_SELECT} AND {index} AND ({_in_sight(sight)}) AND ({_FILTERS.get(only, "true")})
                AND (created_at, id) < (%(at)s::timestamptz, %(id)s::uuid)
                ORDER BY created_at DESC, id DESC LIMIT %(limit)s""",
            user=sight.user,
            supervised=array(sight.supervised or ()),
            at=before.created_at if before else "infinity",
            id=before.id if before else LAST_ID,
            limit=limit,
        )

    def wholly_in(self, ids: Collection[str], campuses: frozenset[str]) -> set[str]:
        query = f"SELECT id, ARRAY(SELECT campus {OF_THE_JOB}) {_WANTED}"
        rows = self._sql.rows(query, ids=array(ids))
        return {job_id for job_id, reached in rows if campuses.issuperset(reached)}

    def decided_by(self, user: str, limit: int) -> list[Job]:
        return self._jobs(
            _SELECT + " AND (approver IS NOT NULL OR cancel ->> 'reason' = 'rejected')"
            " AND coalesce(approver, cancel ->> 'by') = %(user)s"
            " ORDER BY created_at DESC, id DESC LIMIT %(limit)s",
            user=user,
            limit=limit,
        )

    def finished_before(self, time: datetime, after_id: str | None, limit: int) -> list[Job]:
        query = (
            _SELECT + " AND id > %(after)s AND finished_at < %(time)s ORDER BY id LIMIT %(limit)s"
        )
        return self._jobs(query, after=after_id or FIRST_ID, time=time, limit=limit)

    def remove(self, ids: Collection[str]) -> None:
        self._sql.write(
            """DELETE FROM bulkjobs.jobs USING unnest(%(ids)s::uuid[]) AS gone (id)
               WHERE tenant_id = %(tenant)s AND jobs.id = gone.id""",
            ids=array(ids),
        )

    def _jobs(self, query: str, **parameters: Any) -> list[Job]:
        return list(map(job_in, self._sql.rows(query, **parameters)))


def _in_sight(sight: Sight) -> str:
    if sight.supervised is None:
        return "true"
    return f"creator = %(user)s OR {_SUPERVISED}" if sight.supervised else "creator = %(user)s"


def _changing(job: Job) -> dict[str, Any]:
    return _STATE.row(job.state) | _TALLY.row(job.tally)


def job_in(row: Row) -> Job:
    cells = iter(row)
    guardrails, state, tally = (part.record(cells) for part in (_GUARDRAILS, _STATE, _TALLY))
    return _OWN.record(cells, guardrails=guardrails, state=state, tally=tally)
