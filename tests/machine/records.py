"""All that is stored for a tenant, read through the ports, and what one step changed in it."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from bulkjobs.domain.audit import AuditFilter
from bulkjobs.domain.jobs.job_filters import Sight
from bulkjobs.domain.jobs.targets import UNTRIED
from bulkjobs.ports.storage import Gate

_ALL = 100_000


@dataclass(frozen=True)
class Records:
    jobs: dict  # by id, oldest first
    targets: dict  # by job id and serial
    commands: dict  # by id
    devices: dict  # by serial
    links: dict  # the active ones, by connector and serial
    pins: list
    late_runs: dict  # by serial and subject
    users: list
    audit: list  # oldest first

    @classmethod
    def read(cls, storage, tenant, serials):
        with storage.begin(tenant, Gate.READ) as uow:
            users = uow.users.all()
            jobs = [job for user in users for job in uow.jobs.page(Sight(user.name), None, _ALL)]
            return cls(
                {job.id: job for job in sorted(jobs, key=lambda job: job.created_at)},
                {(job_id, each.serial): each for job_id, each in uow.targets.of_devices(serials)},
                {each.id: each for each in uow.attempts.of_devices(serials)},
                uow.devices.get(serials),
                {(each.connector, each.serial): each for each in uow.links.of_devices(serials)},
                sorted(uow.pins.of_devices(serials), key=lambda pin: (pin.job_id, pin.serial)),
                {(run.serial, run.subject): run for run in uow.late_runs.of_devices(serials)},
                users,
                [entry for _, entry in reversed(uow.audit.page(AuditFilter(), limit=_ALL))],
            )

    def targets_of(self, job):
        return [target for (job_id, _), target in self.targets.items() if job_id == job.id]

    def attempts_on(self, job, serial):
        """The commands that carry the job's operation, rather than an erase's question."""
        return [
            each
            for each in self.commands.values()
            if (each.job_id, each.serial) == (job.id, serial) and not each.question
        ]

    def each_target(self, *, remote):
        for (job_id, _), target in self.targets.items():
            if self.jobs[job_id].remote is remote:
                yield self.jobs[job_id], target


@dataclass(frozen=True)
class Step:
    name: str
    before: Records
    after: Records
    began_at: datetime
    ended_at: datetime

    @cached_property
    def moves(self):
        """The job, the earlier state and the target, for each target that changed."""
        moves = []
        for key, target in self.after.targets.items():
            earlier = self.before.targets[key].state if key in self.before.targets else UNTRIED
            if earlier != target.state:
                moves.append((self.after.jobs[key[0]], earlier, target))
        return moves

    @property
    def new_jobs(self):
        return [job for job in self.after.jobs.values() if job.id not in self.before.jobs]

    @property
    def new_audit(self):
        return self.after.audit[len(self.before.audit) :]

    @cached_property
    def claims(self):
        """The job and the command, for each that a worker set out to send."""
        return [
            (self.after.jobs[each.job_id], each)
            for each in self.after.commands.values()
            if each.id not in self.before.commands and each.record_id
        ]
