"""Targets in PostgreSQL.

An index on their status would cost each target's one usual update a write to every index. So only
the others, which are neither untried nor plainly successful, repeat it in `notable`, which has one.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import repeat
from typing import Any

from bulkjobs.adapters.postgres.job_campuses import JobCampuses
from bulkjobs.adapters.postgres.pipeline import Row
from bulkjobs.adapters.postgres.records import Shape, batches
from bulkjobs.adapters.postgres.target_counts import groups_of
from bulkjobs.adapters.postgres.transaction import IN_CAMPUSES, Transaction, any_of, array, as_json
from bulkjobs.domain.access.grants import Campuses
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.jobs.answers import Answer
from bulkjobs.domain.jobs.breakdown import Group
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.targets import SUCCEEDED, Target, TargetChange, TargetState, TargetStatus

_STATE_SHAPE = Shape(TargetState)
_STATE = _STATE_SHAPE.columns
_GIVEN_STATE = ", ".join(f"%({name})s" for name in TargetState._fields)
_NEW_STATE = ", ".join(f"new.{name}" for name in TargetState._fields)
_COLUMNS = f"position, serial, campus, argument, result, {_STATE}"
_OF_JOB = "FROM bulkjobs.targets WHERE tenant_id = %(tenant)s AND job_id = %(job)s"
_IN_STATUSES = "coalesce(status = ANY (%(statuses)s::text[]), true)"
# The job's id comes from the batch too, so that the whole key is looked up for each position.
AT_POSITIONS = """(
    SELECT %(job)s::uuid AS job_id, unnest(%(positions)s::int[]) AS position OFFSET 0
) AS wanted"""
_OF_DEVICES = "unnest(%(serials)s::text[]) AS wanted (serial) JOIN bulkjobs.targets USING (serial)"
# BETWEEN, since with = the planner may read the whole job for each serial.
_IN_JOBS = """(
    SELECT * FROM unnest(%(serials)s::text[]) AS device, unnest(%(jobs)s::uuid[]) AS job OFFSET 0
) AS wanted JOIN bulkjobs.targets ON serial = device AND job_id BETWEEN job AND job"""

_ADD = """
    INSERT INTO bulkjobs.targets (tenant_id, job_id, position, serial, campus, argument)
    SELECT tenant_id, id, new.* FROM bulkjobs.jobs, unnest(
        %(positions)s::int[], %(serials)s::text[], %(campuses)s::text[], %(arguments)s::text[]
    ) AS new WHERE tenant_id = %(tenant)s AND id = %(job)s"""
_MOVE = """
    UPDATE bulkjobs.targets SET campus = new.campus
    FROM unnest(%(serials)s::text[], %(campuses)s::text[]) AS new (serial, campus)
    WHERE tenant_id = %(tenant)s AND targets.serial = new.serial"""
_UNTRIED = f"""
    SELECT position, serial, campus, argument {_OF_JOB}
    AND position BETWEEN %(first)s AND %(last)s AND status = 'pending' AND due_at IS NULL
    ORDER BY position"""
# Most of a slice ends in one state, which is sent once, and a run of neighbours is one look-up.
_SAVE_ALIKE = f"""
    UPDATE bulkjobs.targets
    SET ({_STATE}) = ({_GIVEN_STATE}), notable = %(notable)s, result = run.result
    FROM (
        SELECT %(job)s::uuid AS job_id, unnest(%(firsts)s::int[]) AS first,
               unnest(%(lasts)s::int[]) AS last, json_array_elements(%(results)s) AS result OFFSET 0
    ) AS run
    WHERE tenant_id = %(tenant)s AND targets.job_id = run.job_id
    AND position BETWEEN first AND last"""
_SAVE_EACH = f"""
    UPDATE bulkjobs.targets
    SET ({_STATE}, notable, result) = ({_NEW_STATE}, new.notable, new.result)
    FROM json_populate_recordset(NULL::bulkjobs.targets, %(targets)s) AS new
    WHERE targets.tenant_id = %(tenant)s AND targets.job_id = new.job_id
    AND targets.position = new.position"""
_ITS_JOB = "FROM bulkjobs.jobs WHERE tenant_id = %(tenant)s AND id = %(job)s"
_FIRST = "ORDER BY position LIMIT %(limit)s"
_PAGE = f"""
    SELECT {_COLUMNS} {_OF_JOB} AND position > %(after)s::int
    AND {_IN_STATUSES} AND {IN_CAMPUSES} {_FIRST}"""
_PAGE_WITHOUT_SUCCESSES = f"""
    SELECT found.* FROM unnest(%(statuses)s::text[]) AS wanted (name), LATERAL (
        SELECT {_COLUMNS} {_OF_JOB} AND notable = wanted.name AND position > %(after)s::int
        AND {IN_CAMPUSES} {_FIRST}
    ) AS found
    UNION ALL
    SELECT found.* FROM (
        SELECT greatest(reached, %(after)s::int) AS passed {_ITS_JOB}
        AND untried > 0 AND 'pending' = ANY (%(statuses)s::text[]) OFFSET 0
    ) AS job, LATERAL (
        SELECT {_COLUMNS} {_OF_JOB} AND position > passed
        AND status = 'pending' AND notable IS NULL AND {IN_CAMPUSES} {_FIRST}
    ) AS found {_FIRST}"""


class PostgresTargets:
    def __init__(self, transaction: Transaction) -> None:
        self._sql, self._campuses = transaction, JobCampuses(transaction)

    def add(self, job_id: str, targets: Sequence[Target]) -> None:
        self._sql.write(
            _ADD,
            job=job_id,
            positions=array([target.position for target in targets]),
            serials=array([target.serial for target in targets]),
            campuses=array([target.campus for target in targets]),
            arguments=array([target.argument for target in targets]),
        )
        counts = Counter(target.campus for target in targets)
        self._campuses.add((job_id, campus, many) for campus, many in counts.items())

    def save(self, job: Job, changes: Sequence[TargetChange]) -> None:
        if not changes:
            return
        states = [change.state for change in changes]
        if states.count(states[0]) == len(states):
            firsts, lasts, results = zip(*_runs(changes), strict=True)
            self._sql.write(
                _SAVE_ALIKE,
                job=job.id,
                firsts=array(firsts),
                lasts=array(lasts),
                results=as_json(results) if any(results) else "[]",
                **_cells(job, states[0]),
            )
        else:
            rows = [
                _cells(job, state) | {"job_id": job.id, "position": t.position, "result": result}
                for group, state, result in changes
                for t in group
            ]
            self._sql.write(_SAVE_EACH, targets=as_json(rows))

    def at(self, job_id: str, positions: Collection[int]) -> list[Target]:
        query = f"""SELECT {_COLUMNS} FROM {AT_POSITIONS} JOIN bulkjobs.targets
                    USING (job_id, position) WHERE tenant_id = %(tenant)s ORDER BY position"""
        return self._targets(query, job=job_id, positions=array(set(positions)))

    def untried(self, job_id: str, positions: range) -> list[Target]:
        if foreseen := self._sql.recall("untried", job_id, positions):
            return list(foreseen)
        rows = self._sql.rows(_UNTRIED, job=job_id, first=positions.start, last=positions.stop - 1)
        return [Target(*row) for row in rows]

    def due(
        self, job_id: str, statuses: Collection[TargetStatus], now: datetime, limit: int
    ) -> list[Target]:
        query = f"""SELECT {_COLUMNS} {_OF_JOB} AND due_at <= %(now)s AND {_IN_STATUSES}
                    ORDER BY due_at LIMIT %(limit)s"""
        return self._targets(query, job=job_id, statuses=array(statuses), now=now, limit=limit)

    def next_due(self, job_id: str, statuses: Collection[TargetStatus]) -> datetime | None:
        query = f"""SELECT due_at {_OF_JOB} AND due_at IS NOT NULL AND {_IN_STATUSES}
                    ORDER BY due_at LIMIT 1"""
        rows = self._sql.rows(query, job=job_id, statuses=array(statuses))
        return rows[0][0] if rows else None

    def page(
        self,
        job_id: str,
        statuses: Collection[TargetStatus] | None = None,
        campuses: Campuses = None,
        after: int = 0,
        limit: int | None = None,
    ) -> list[Target]:
        return self._targets(
            _PAGE if statuses is None or SUCCEEDED in statuses else _PAGE_WITHOUT_SUCCESSES,
            job=job_id,
            statuses=any_of(statuses),
            campuses=any_of(campuses),
            after=after,
            limit=limit,
        )

    def of_devices(
        self,
        serials: Collection[str],
        statuses: Collection[TargetStatus] | None = None,
        job_ids: Collection[str] | None = None,
    ) -> list[tuple[str, Target]]:
        if not serials or not (job_ids is None or job_ids):
            return []
        rows = self._sql.rows(
            f"""SELECT job_id, {_COLUMNS} FROM {_OF_DEVICES if job_ids is None else _IN_JOBS}
                WHERE tenant_id = %(tenant)s AND {_IN_STATUSES}""",
            serials=array(serials),
            jobs=any_of(job_ids),
            statuses=any_of(statuses),
        )
        return [(row[0], _target(row[1:])) for row in rows]

    def jobs_waiting_for(self, serials: Collection[str]) -> set[str]:
        query = f"""SELECT job_id FROM {_OF_DEVICES}
                    WHERE tenant_id = %(tenant)s AND cause = '{Cause.EARLIER_COMMAND}'"""
        rows = self._sql.rows(query, serials=array(serials)) if serials else []
        return {job_id for (job_id,) in rows}

    def count(
        self, job_ids: Collection[str], campuses: Campuses
    ) -> dict[str, dict[TargetStatus, int]]:
        counts: dict[str, dict[TargetStatus, int]] = defaultdict(dict)
        for job_id, group in groups_of(self._sql, job_ids, campuses):
            counts[job_id][group.status] = counts[job_id].get(group.status, 0) + group.many
        return dict(counts)

    def breakdown(self, job_id: str, campuses: Campuses, seen_since: datetime) -> list[Group]:
        return [group for _, group in groups_of(self._sql, [job_id], campuses, seen_since)]

    def move(self, campuses: Mapping[str, str]) -> None:
        for batch in batches(list(campuses)):
            self._campuses.count_out(batch)
            self._sql.write(_MOVE, serials=array(batch), campuses=array(map(campuses.get, batch)))
            self._campuses.count_in(batch)

    def _targets(self, query: str, **parameters: Any) -> list[Target]:
        return list(map(_target, self._sql.rows(query, **parameters)))


def _runs(changes: Sequence[TargetChange]) -> Iterator[tuple[int, int, object]]:
    """The first and last of each stretch of positions with one result."""
    for targets, _, result in changes:
        positions = {target.position for target in targets}
        firsts = sorted(each for each in positions if each - 1 not in positions)
        lasts = sorted(each for each in positions if each + 1 not in positions)
        yield from zip(firsts, lasts, repeat(result))


def _cells(job: Job, state: TargetState) -> dict[str, Any]:
    is_plain = state.status is SUCCEEDED and (
        state.receipt is Answer.ACKNOWLEDGED or not job.remote
    )
    return state._asdict() | {"notable": None if is_plain else state.status}


def _target(row: Row) -> Target:
    position, serial, campus, argument, result, *state = row
    return Target(position, serial, campus, argument, _state(*state), result)


@lru_cache(maxsize=256)
def _state(*columns: Any) -> TargetState:
    return _STATE_SHAPE.record(columns)
