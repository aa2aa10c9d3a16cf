"""What one slice of a local job does. Most of its targets are alike, and get one decision."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from datetime import datetime
from typing import Any, NamedTuple

from bulkjobs.domain.access.grants import Authority
from bulkjobs.domain.audit import Act, AuditEntry
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.inventory.devices import Fields
from bulkjobs.domain.inventory.fields import Edit, FieldName
from bulkjobs.domain.jobs.job import Job
from bulkjobs.domain.jobs.targets import CANCELLED, FAILED, SUCCEEDED, Target, TargetChange
from bulkjobs.domain.operations.base import Edits, FieldOperation

Result = Mapping[str, Any]


class Applied(NamedTuple):
    changes: list[TargetChange]
    edits: dict[FieldName, dict[str, Edit]]  # then by serial
    audit: list[AuditEntry]

    @property
    def partly_superseded(self) -> int:
        return sum(
            len(alike) for alike, _, result in self.changes if "superseded" in (result or ())
        )


def apply(
    job: Job,
    operation: FieldOperation,
    authority: Authority,
    targets: Sequence[Target],
    fields: Mapping[str, Fields],
    now: datetime,
    tag_is_taken: Set[str] = frozenset(),
) -> Applied:
    """`fields` is by serial, and lacks the devices that somebody else holds locked."""
    names, intent = operation.field_names, job.intent
    denials = {campus: authority.refuses(campus) for campus in {each.campus for each in targets}}
    groups = defaultdict(list)
    for target in targets:
        _, serial, campus, argument, state, _ = target
        refusal = denials[campus] or (Cause.TAG_TAKEN if serial in tag_is_taken else None)
        groups[state, argument, fields.get(serial), refusal].append(target)
    succeeded = {state: state.attempted().ended(SUCCEEDED, now) for state in {g[0] for g in groups}}
    acts = {name: Act(now, authority.actor, job.operation, job.id, name) for name in names}
    changes: list[TargetChange] = []
    written: dict[FieldName, dict[str, Edit]] = {name: {} for name in names}
    audit: dict[FieldName, list[AuditEntry]] = {name: [] for name in names}
    for (state, argument, held, refusal), alike in groups.items():
        if refusal:
            changes.append(TargetChange(alike, state.attempted().ended(FAILED, now, refusal)))
        elif held is None:
            changes += (charged(target, now, Cause.TRANSIENT) for target in alike)
        elif (edits := operation.edits(held, argument, intent)) and not any(edits.values()):
            changes.append(TargetChange(alike, state.ended(CANCELLED, now, Cause.SUPERSEDED)))
        else:
            changes.append(TargetChange(alike, succeeded[state], _result(names, held, edits)))
            for name, field in zip(names, held, strict=True):
                if edit := edits.get(name):
                    act, before, after = acts[name], field.value, edit.value
                    written[name] |= {each.serial: edit for each in alike}
                    audit[name] += [
                        AuditEntry(act, each.serial, each.campus, before, after) for each in alike
                    ]
    return Applied(changes, written, [entry for entries in audit.values() for entry in entries])


def charged(target: Target, now: datetime, cause: Cause) -> TargetChange:
    return TargetChange([target], target.state.attempted().backed_off(target.serial, now, cause))


def _result(names: Sequence[FieldName], held: Fields, edits: Edits) -> Result:
    changes = {
        name.value: {"before": field.value, "after": edit.value, "was_manual": field.manual}
        for name, field in zip(names, held, strict=True)
        if (edit := edits.get(name))
    }
    if len(names) == 1 and changes:
        return changes[names[0]]
    superseded = [name.value for name, edit in edits.items() if not edit]
    return {"changes": changes} | ({"superseded": superseded} if superseded else {})


def changes_in(result: Result | None, names: Sequence[FieldName]) -> Mapping[str, Result]:
    """By field, what a target of a job on these fields changed."""
    changes: Mapping[str, Result] = (result or {"changes": {}}).get("changes", {})
    return {names[0].value: result} if result and "before" in result else changes
