"""Jobs and targets in memory."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from bulkjobs.adapters.memory.tables import Store, within
from bulkjobs.domain.access.grants import Campuses
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.jobs.breakdown import Group
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.job_filters import JobFilter, Sight
from bulkjobs.domain.jobs.targets import PENDING, Target, TargetChange, TargetStatus
from bulkjobs.domain.operations.write_back import WriteBack


class MemoryJobs(Store):
    def add(self, job: Job) -> None:
        self._journal.put(self._tables.jobs, job.id, job)
        self._journal.put(self._tables.targets, job.id, {})

    def save(self, job: Job) -> None:
        for stored in self.get([job.id]):
            changed = stored._replace(state=job.state, tally=job.tally)
            self._journal.put(self._tables.jobs, job.id, changed)

    def get(self, ids: Collection[str]) -> list[Job]:
        return [job for job_id in sorted(ids) if (job := self._tables.jobs.get(job_id))]

    lock = get

    def try_lock(self, job_id: str) -> Job | None:
        return self._tables.jobs.get(job_id)

    def starting_with(self, prefix: str, sight: Sight) -> list[Job]:
        return [job for job in self._seen(sight) if job.id.startswith(prefix)][:2]

    def with_key(self, creator: str, key: str) -> Job | None:
        return next((job for job in self._oldest_first(creator) if job.key == key), None)

    def unfinished(self) -> list[Job]:
        return [job for job in self._oldest_first() if job.state.finished_at is None]

    def unresolved(self) -> list[Job]:
        return [job for job in self._oldest_first() if job.tally.unfinished or job.tally.uncertain]

    def creation_times(self, creator: str, since: datetime) -> list[datetime]:
        jobs = self._oldest_first(creator)
        return [job.created_at for job in jobs if job.created_at > since and not job.follows]

    def write_backs(self, connector: str, since: datetime) -> list[Job]:
        jobs = (
            j for j in self._oldest_first() if (j.operation, j.via) == (WriteBack.name, connector)
        )
        return [job for job in jobs if not job.state.finished_at or job.state.finished_at > since]

    def created_since(self, creator: str, operation: str, since: datetime) -> list[Job]:
        jobs = self._oldest_first(creator)
        return [job for job in jobs if job.operation == operation and job.created_at > since]

    def page(
        self, sight: Sight, before: Job | None, limit: int, only: JobFilter | None = None
    ) -> list[Job]:
        jobs = (job for job in reversed(self._seen(sight)) if not only or only.matches(job))
        return [job for job in jobs if before is None or _age(job) < _age(before)][:limit]

    def wholly_in(self, ids: Collection[str], campuses: frozenset[str]) -> set[str]:
        targets = {job.id: self._tables.targets[job.id].values() for job in self.get(ids)}
        return {job for job, its in targets.items() if all(t.campus in campuses for t in its)}

    def decided_by(self, user: str, limit: int) -> list[Job]:
        return [job for job in reversed(self._oldest_first()) if _decider(job) == user][:limit]

    def finished_before(self, time: datetime, after_id: str | None, limit: int) -> list[Job]:
        later = self.get([job_id for job_id in self._tables.jobs if job_id > (after_id or "")])
        return [job for job in later if (job.state.finished_at or time) < time][:limit]

    def remove(self, ids: Collection[str]) -> None:
        for job_id in ids:
            self._journal.drop(self._tables.jobs, job_id)
            self._journal.drop(self._tables.targets, job_id)
        for attempt in list(self._tables.attempts.values()):
            if attempt.job_id in ids:
                self._journal.drop(self._tables.attempts, attempt.id)

    def _seen(self, sight: Sight) -> list[Job]:
        return [
            job
            for job in self._oldest_first()
            if job.creator == sight.user
            or sight.supervised is None
            or any(t.campus in sight.supervised for t in self._tables.targets[job.id].values())
        ]

    def _oldest_first(self, creator: str | None = None) -> list[Job]:
        jobs = self._tables.jobs.values()
        return sorted((job for job in jobs if creator in (None, job.creator)), key=_age)


def _decider(job: Job) -> str | None:
    cancel = job.state.cancel
    return cancel.by if cancel and cancel.reason is Cause.REJECTED else job.state.approver


def _age(job: Job) -> tuple[datetime, str]:
    return job.created_at, job.id


class MemoryTargets(Store):
    def add(self, job_id: str, targets: Sequence[Target]) -> None:
        for target in targets:
            self._journal.put(self._tables.targets[job_id], target.position, target)

    def save(self, job: Job, changes: Sequence[TargetChange]) -> None:
        for targets, state, result in changes:
            stored = self.at(job.id, [target.position for target in targets])
            self.add(job.id, [target.moved(state, result) for target in stored])

    def at(self, job_id: str, positions: Collection[int]) -> list[Target]:
        targets = self._tables.targets.get(job_id, {})
        return [targets[position] for position in sorted(set(positions)) if position in targets]

    def untried(self, job_id: str, positions: range) -> list[Target]:
        targets = self.at(job_id, positions)
        return [each for each in targets if each.state.status is PENDING and not each.state.due_at]

    def due(
        self, job_id: str, statuses: Collection[TargetStatus], now: datetime, limit: int
    ) -> list[Target]:
        return [target for at, target in self._scheduled(job_id, statuses) if at <= now][:limit]

    def next_due(self, job_id: str, statuses: Collection[TargetStatus]) -> datetime | None:
        return next((at for at, _ in self._scheduled(job_id, statuses)), None)

    def page(
        self,
        job_id: str,
        statuses: Collection[TargetStatus] | None = None,
        campuses: Campuses = None,
        after: int = 0,
        limit: int | None = None,
    ) -> list[Target]:
        return [
            target
            for position, target in sorted(self._tables.targets.get(job_id, {}).items())
            if position > after
            and (statuses is None or target.state.status in statuses)
            and within(campuses, target.campus)
        ][:limit]

    def of_devices(
        self,
        serials: Collection[str],
        statuses: Collection[TargetStatus] | None = None,
        job_ids: Collection[str] | None = None,
    ) -> list[tuple[str, Target]]:
        wanted = set(serials)
        return [
            (job_id, target)
            for job_id in (self._tables.targets if wanted else ())
            if job_ids is None or job_id in job_ids
            for target in self.page(job_id, statuses)
            if target.serial in wanted
        ]

    def jobs_waiting_for(self, serials: Collection[str]) -> set[str]:
        found = self.of_devices(serials)
        return {job_id for job_id, each in found if each.state.cause is Cause.EARLIER_COMMAND}

    def count(
        self, job_ids: Collection[str], campuses: Campuses
    ) -> dict[str, dict[TargetStatus, int]]:
        pages = {job_id: self.page(job_id, campuses=campuses) for job_id in job_ids}
        return {
            job_id: Counter(target.state.status for target in targets)
            for job_id, targets in pages.items()
            if targets
        }

    def breakdown(self, job_id: str, campuses: Campuses, seen_since: datetime) -> list[Group]:
        groups: dict[Any, list[datetime | None]] = defaultdict(list)
        for target in self.page(job_id, campuses=campuses):
            state, seen = target.state, self._tables.devices[target.serial].last_seen
            lately = state.awaits_device and seen is not None and seen >= seen_since
            alike = (state.status, state.cause, state.receipt, state.asking, lately)
            groups[alike].append(state.receipt_at)
        return [
            Group._make((*alike, len(times), min(filter(None, times), default=None)))
            for alike, times in groups.items()
        ]

    def move(self, campuses: Mapping[str, str]) -> None:
        for job_id, target in self.of_devices(campuses):
            self.add(job_id, [target._replace(campus=campuses[target.serial])])

    def _scheduled(
        self, job_id: str, statuses: Collection[TargetStatus]
    ) -> Iterator[tuple[datetime, Target]]:
        timed = [(at, each) for each in self.page(job_id, statuses) if (at := each.state.due_at)]
        return iter(sorted(timed, key=lambda pair: pair[0]))
