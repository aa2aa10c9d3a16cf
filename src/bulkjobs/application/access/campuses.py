"""A tenant's campuses."""

import uuid
from dataclasses import replace

from bulkjobs.application.context import Scope, record
from bulkjobs.domain.access.grants import Grant
from bulkjobs.domain.inventory.campuses import Campus, campus_key, campus_named
from bulkjobs.domain.inventory.devices import DeviceFilter
from bulkjobs.domain.inventory.fields import checked_campus
from bulkjobs.domain.inventory.handovers import AuditedNames, Handover
from bulkjobs.domain.refusals import Code, Hint, Refusal, invalid
from bulkjobs.domain.text import quoted
from bulkjobs.ports.storage import Gate, UnitOfWork


def campuses(scope: Scope) -> list[Campus]:
    with scope.transaction() as uow:
        return uow.campuses.all()


def add_campuses(scope: Scope, *names: str) -> list[Campus]:
    """One that exists, in any letter case, stays as it is. Moves into them are no longer held."""
    checked = list(map(checked_campus, names))
    with scope.transaction(Gate.EXCLUSIVE) as uow:
        existing = uow.campuses.all()
        known = {campus_key(campus.name): campus for campus in existing}
        named = {known.setdefault(campus_key(name), Campus(name)): None for name in checked}
        if new := [campus for campus in named if campus not in existing]:
            for campus in new:
                _take_name(uow, campus)
            record(uow, "campus.add", scope.actor, names=[campus.name for campus in new])
        keys = {campus_key(campus.name) for campus in named}
        held = (
            each for each in uow.source_records.held() if campus_key(each.held_campus or "") in keys
        )
        uow.source_records.save([each._replace(held_campus=None) for each in held])
        uow.commit()
    return list(named)


def rename_campus(scope: Scope, old: str, new: str) -> Campus:
    """Users' grants and open jobs follow, and a source that still says the old name means it."""
    new = checked_campus(new)
    with scope.transaction(Gate.EXCLUSIVE) as uow:
        campus = _find(uow, old)
        others = (each.name for each in uow.campuses.all() if each != campus)
        if taken := next((name for name in others if campus_key(name) == campus_key(new)), None):
            problem = f"The campus {quoted(taken)} exists. Merge the two, or choose another name."
            raise Refusal(Code.CONFLICT, problem, Hint("merge_campuses"))
        return _absorb(uow, scope.actor, "campus.rename", campus, Campus(new))


def merge_campuses(scope: Scope, source: str, into: str) -> Campus:
    """Whoever had either campus has the whole of the one that remains."""
    with scope.transaction(Gate.EXCLUSIVE) as uow:
        campus, other = _find(uow, source), _find(uow, into)
        if campus == other:
            raise invalid("A campus cannot be merged into itself. Name another.")
        return _absorb(uow, scope.actor, "campus.merge", campus, other)


def remove_campus(scope: Scope, name: str) -> Campus:
    """Only an empty one. It leaves its users' grants."""
    with scope.transaction(Gate.EXCLUSIVE) as uow:
        campus = _find(uow, name)
        if not is_empty(uow, campus.name):
            problem = f"{quoted(campus.name)} has devices. Move them, or merge it into another."
            raise Refusal(Code.CONFLICT, problem, Hint("merge_campuses"))
        uow.campuses.remove(campus.name)
        _follow(uow, campus.name, None)
        record(uow, "campus.remove", scope.actor, name=campus.name)
        uow.commit()
    return campus


def is_empty(uow: UnitOfWork, campus: str) -> bool:
    return not uow.devices.page(DeviceFilter(frozenset({campus}), retired=None), "", 1)


def audited_names(uow: UnitOfWork, grant: Grant) -> AuditedNames:
    """The user's campuses as the audit trail spells them."""
    if grant.campuses is None:
        return AuditedNames()
    return AuditedNames.of(grant.campuses, uow.handovers.all())


def _find(uow: UnitOfWork, name: str) -> Campus:
    known = {campus.name: campus for campus in uow.campuses.all()}
    return known[campus_named(name, known)]


def _absorb(uow: UnitOfWork, actor: str, action: str, old: Campus, new: Campus) -> Campus:
    former = (new.former_names | old.former_names | {old.name}) - {new.name}
    uow.campuses.remove(old.name)
    _take_name(uow, new := replace(new, former_names=former))
    uow.rename_campus(old.name, new.name)
    _follow(uow, old.name, new.name)
    record(uow, action, actor, before=old.name, after=new.name)
    uow.commit()
    return new


def _take_name(uow: UnitOfWork, campus: Campus) -> None:
    for other in uow.campuses.all():
        kept = {name for name in other.former_names if campus_key(name) != campus_key(campus.name)}
        if kept != other.former_names:
            uow.campuses.save(replace(other, former_names=frozenset(kept)))
    uow.campuses.save(campus)


def hand_over(uow: UnitOfWork, old: str, new: str | None) -> None:
    """The campus's audit entries so far are another's, or nobody's, whoever takes its name."""
    inherited = [replace(each, heir=new) for each in uow.handovers.all() if each.heir == old]
    uow.handovers.save(*inherited, Handover(str(uuid.uuid4()), old, uow.now, new))


def _follow(uow: UnitOfWork, old: str, new: str | None) -> None:
    hand_over(uow, old, new)
    for user in uow.users.all():
        if user.campuses and old in user.campuses:
            campuses = user.campuses - {old} | ({new} if new else set())
            uow.users.save(replace(user, campuses=campuses))
    for connector in uow.connectors.all():
        if connector.campus and campus_key(connector.campus) == campus_key(old):
            uow.connectors.save(replace(connector, campus=new))
    for source in uow.sources.all():
        mapped = {
            k: new if campus_key(v) == campus_key(old) else v for k, v in source.campus_map.items()
        }
        uow.sources.save(replace(source, campus_map={k: v for k, v in mapped.items() if v}))
