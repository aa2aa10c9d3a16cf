"""Attempts, links and PINs in memory."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from datetime import datetime

from bulkjobs.adapters.memory.tables import Store
from bulkjobs.domain.operations.commands import Erase
from bulkjobs.domain.remote.attempts import Attempt, commands_sent
from bulkjobs.domain.remote.links import NO_CONNECTOR, Link
from bulkjobs.domain.remote.ordering import LateRun
from bulkjobs.domain.remote.pins import Pin


class MemoryAttempts(Store):
    def save(self, attempts: Sequence[Attempt]) -> None:
        for attempt in attempts:
            self._journal.put(self._tables.attempts, attempt.id, attempt)

    def get(self, ids: Collection[str]) -> list[Attempt]:
        found = filter(None, map(self._tables.attempts.get, ids))
        return sorted(found, key=lambda attempt: attempt.sequence)

    def of_targets(self, job_id: str, positions: Collection[int]) -> list[Attempt]:
        wanted = set(positions)
        return self._where(lambda each: each.job_id == job_id and each.position in wanted)

    def of_devices(self, serials: Collection[str], operation: str | None = None) -> list[Attempt]:
        wanted = set(serials)
        return self._where(
            lambda each: each.serial in wanted and operation in (None, each.operation)
        )

    def about(self, serials: Collection[str], subject: str) -> list[Attempt]:
        return [each for each in self.of_devices(serials) if each.subject == subject]

    def unanswered(self, serials: Collection[str]) -> list[Attempt]:
        attempts = self.of_devices(serials)
        return [each for each in attempts if each.may_have_left and not each.is_answered]

    def first_lease_end(self, job_id: str) -> datetime | None:
        its = (each for each in self._tables.attempts.values() if each.job_id == job_id)
        return min((each.lease_until for each in its if each.outcome is None), default=None)

    def erase_times(self, connector: str, since: datetime) -> list[datetime]:
        erases = self._where(
            lambda each: (each.connector, each.operation) == (connector, Erase.name)
        )
        sent = (each.claimed_at for each in commands_sent(erases))
        return sorted(at for at in sent if at > since)

    def remove(self, ids: Collection[str]) -> None:
        for command_id in ids:
            self._journal.drop(self._tables.attempts, command_id)

    def _where(self, matches: Callable[[Attempt], bool]) -> list[Attempt]:
        return self.get([each.id for each in self._tables.attempts.values() if matches(each)])


class MemoryLinks(Store):
    def save(self, links: Sequence[Link]) -> None:
        for link in links:
            self._journal.put(self._tables.links, (link.connector, link.record_id.lower()), link)

    def get(self, connector: str, record_ids: Collection[str]) -> dict[str, Link]:
        links = self._tables.links
        return {each: link for each in record_ids if (link := links.get((connector, each.lower())))}

    def of_devices(self, serials: Collection[str]) -> list[Link]:
        wanted = set(serials)
        return [
            link for link in self._tables.links.values() if link.active and link.serial in wanted
        ]

    def active(self, connector: str, serials: Collection[str]) -> dict[str, Link]:
        links = self.of_devices(serials)
        return {link.serial: link for link in links if link.serial and link.connector == connector}

    def serials(self, connector: str) -> list[str]:
        return [link.serial for link in self._of(connector) if link.active and link.serial]

    def with_tokens(self) -> list[Link]:
        return [link for link in self._tables.links.values() if link.sealed_unlock_token]

    def adopt(self, connector: str) -> None:
        self.save([replace(link, connector=connector) for link in self._of(NO_CONNECTOR)])
        self.remove(NO_CONNECTOR)

    def remove(self, connector: str) -> None:
        for link in self._of(connector):
            self._journal.drop(self._tables.links, (connector, link.record_id.lower()))

    def _of(self, connector: str) -> list[Link]:
        return [link for link in self._tables.links.values() if link.connector == connector]


class MemoryPins(Store):
    def save(self, pins: Sequence[Pin]) -> None:
        for pin in pins:
            self._journal.put(self._tables.pins, (pin.serial, pin.job_id), pin)

    def of_devices(self, serials: Collection[str]) -> list[Pin]:
        pins = [pin for pin in self._tables.pins.values() if pin.serial in serials]
        return sorted(pins, key=lambda pin: pin.created_at, reverse=True)

    def of_jobs(self, ids: Collection[str]) -> list[Pin]:
        return [pin for pin in self._tables.pins.values() if pin.job_id in ids]

    def all(self) -> list[Pin]:
        return list(self._tables.pins.values())


class MemoryLateRuns(Store):
    def save(self, runs: Sequence[LateRun]) -> None:
        for run in runs:
            self._journal.put(self._tables.late_runs, (run.serial, run.subject), run)

    def of_devices(self, serials: Collection[str]) -> list[LateRun]:
        return [run for run in self._tables.late_runs.values() if run.serial in serials]

    def of_job(self, job_id: str) -> list[LateRun]:
        return [run for run in self._tables.late_runs.values() if run.concerns(job_id)]

    def remove(self, serials: Collection[str], subject: str | None = None) -> None:
        for run in self.of_devices(serials):
            if subject in (None, run.subject):
                self._journal.drop(self._tables.late_runs, (run.serial, run.subject))
