"""The evidence of a device's final state, and the check that it must pass to retire."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from bulkjobs.domain.inventory.devices import Device
from bulkjobs.domain.jobs.answers import Answer
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.targets import FAILED, SUCCEEDED, Target
from bulkjobs.domain.operations.commands import TRANSITIONS, WIPES, Query
from bulkjobs.domain.refusals import Code, Hint, Refusal, about_devices
from bulkjobs.domain.remote.attempts import Attempt
from bulkjobs.domain.remote.links import Link, same_id
from bulkjobs.domain.text import counted, listing

QUERY_IS_FRESH = timedelta(days=30)


class FinalCheck(StrEnum):
    ERASED = "erased"  # it acknowledged an erase since it last enrolled
    QUERIED = "queried"  # it answered a query in the last 30 days
    NOT_POSSIBLE = "not_possible"  # no connector can query it
    UNCHECKED = "unchecked"  # a person retired it without one


@dataclass(frozen=True, slots=True)
class Evidence:
    serial: str
    retired_at: datetime
    check: FinalCheck
    note: str | None
    last_erase: str | None  # `succeeded` or `failed`
    last_erase_at: datetime | None
    last_transition: str | None
    last_transition_at: datetime | None
    last_query: Mapping[str, Any] | None
    last_seen: datetime | None

    @property
    def objection(self) -> str | None:
        if self.last_erase == FAILED:
            return "its last erase failed"
        if self.check is FinalCheck.UNCHECKED:
            return "it has acknowledged no erase since it enrolled, and no query in 30 days"
        return None

    def as_detail(self) -> dict[str, Any]:
        """For the audit trail, which keeps it."""
        facts = {name: getattr(self, name) for name in _DETAILS}
        return {k: v.isoformat() if isinstance(v, datetime) else v for k, v in facts.items()}

    @classmethod
    def from_detail(cls, serial: str, at: datetime, detail: Mapping[str, Any]) -> "Evidence":
        facts: dict[str, Any] = {name: detail.get(name) for name in _DETAILS}
        for name in ("last_erase_at", "last_transition_at", "last_seen"):
            facts[name] = facts[name] and datetime.fromisoformat(facts[name])
        facts["check"] = FinalCheck(facts["check"] or FinalCheck.UNCHECKED)
        return cls(serial, at, **facts)


_DETAILS = [each.name for each in fields(Evidence) if each.name not in ("serial", "retired_at")]


@dataclass(frozen=True, slots=True)
class DeviceRecord:
    """All that jobs have done to a device. It has a link here only if it can be queried."""

    device: Device
    link: Link | None
    targets: Sequence[tuple[Job, Target]]
    attempts: Sequence[Attempt]

    def evidence(self, note: str | None, now: datetime) -> Evidence:
        transitions = [each for each in self._acknowledged if each.operation in TRANSITIONS]
        last = max(transitions, key=lambda each: each.answered_at or now, default=None)
        erases = [target.state for target in self._finished(WIPES, now)]
        erase = erases[-1] if erases else None
        return Evidence(
            serial=self.device.serial,
            retired_at=now,
            check=FinalCheck.UNCHECKED if erase and erase.status is FAILED else self._check(now),
            note=note,
            last_erase=erase.status if erase else None,
            last_erase_at=erase.finished_at if erase else None,
            last_transition=last.operation if last else None,
            last_transition_at=last.answered_at if last else None,
            last_query=self._last_query(now),
            last_seen=self.device.last_seen,
        )

    @property
    def _acknowledged(self) -> list[Attempt]:
        acted = (attempt for attempt in self.attempts if not attempt.question)
        return [attempt for attempt in acted if attempt.answer is Answer.ACKNOWLEDGED]

    def _finished(self, operations: Set[str], now: datetime) -> list[Target]:
        """Oldest first. A cancelled one was never sent, and says nothing of the device."""
        targets = (target for job, target in self.targets if job.operation in operations)
        ended = [target for target in targets if target.state.status in (SUCCEEDED, FAILED)]
        return sorted(ended, key=lambda target: target.state.finished_at or now)

    def _check(self, now: datetime) -> FinalCheck:
        if (link := self.link) is None:
            return FinalCheck.NOT_POSSIBLE
        check = FinalCheck.UNCHECKED
        for attempt in self._acknowledged:
            at = attempt.answered_at or now
            is_since_enrolling = at >= (link.changed_at or at)
            if attempt.operation in WIPES:
                if is_since_enrolling and same_id(attempt.record_id, link.record_id):
                    return FinalCheck.ERASED
            elif attempt.operation == Query.name and at > now - QUERY_IS_FRESH:
                check = FinalCheck.QUERIED
        return check

    def _last_query(self, now: datetime) -> dict[str, Any] | None:
        results = [target.result for target in self._finished({Query.name}, now) if target.result]
        if not results:
            return None
        values = {name: value for result in results for name, value in result["values"].items()}
        return {"values": values, "as_of": results[-1]["as_of"]}


def require_final_check(evidence: Sequence[Evidence]) -> None:
    if objections := {each.serial: each.objection for each in evidence if each.objection}:
        raise Refusal(
            Code.CONFLICT,
            f"{counted(len(objections), 'device')} did not pass a final check: "
            f"{listing(objections)}. Nothing was changed. Erase or query them first, or retire "
            "them unchecked, with a note.",
            Hint(option="unchecked"),
            **about_devices(objections),
        )
