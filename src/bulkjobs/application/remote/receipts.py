"""News from a connector: outcomes, receipts and check-ins, in any order and any number."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from operator import attrgetter, itemgetter
from typing import TypeVar

from bulkjobs.application.context import Context
from bulkjobs.application.locked_job import Step
from bulkjobs.application.remote.effects import Done, take_effect
from bulkjobs.application.remote.late_runs import check_order, jobs_in_a_race
from bulkjobs.application.remote.links import CheckIn, check_in, jobs_to_void, void
from bulkjobs.application.remote.locked_remote_job import (
    LockedRemoteJob,
    TrackedTarget,
    jobs_of,
    lock_remote,
    unpark,
)
from bulkjobs.domain.audit import connector_actor
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.jobs.answers import Answer
from bulkjobs.domain.jobs.targets import PENDING
from bulkjobs.domain.operations.commands import RENAMES, WIPES
from bulkjobs.domain.remote.attempts import Attempt
from bulkjobs.domain.remote.links import same_id
from bulkjobs.domain.remote.messages import (
    CommandNews,
    Event,
    Heartbeat,
    Held,
    InDoubt,
    Receipt,
    SendResult,
)
from bulkjobs.ports.storage import Gate, UnitOfWork

News = TypeVar("News")
Sign = tuple[str, datetime, Event]  # of life: a serial, when, and the event
LockedJobs = Mapping[str, LockedRemoteJob]


def record_events(
    context: Context,
    tenant: str,
    connector: str,
    events: Sequence[Event],
    reports: Sequence[tuple[Attempt, SendResult]] = (),
) -> list[Step]:
    """Commit what senders report, and what the events say, together.

    An event about a command that is not ours changes nothing.
    """
    check_ins = [each for each in events if isinstance(each, CheckIn)]
    with context.storage.begin(tenant, Gate.ADMIT if check_ins else Gate.WORK) as uow:
        if check_ins:
            uow.keep_imports_out()
        voided = check_in(context, uow, connector, check_ins)
        ours = _ours(uow, connector, [each for each in events if isinstance(each, CommandNews)])
        ran = [attempt for attempt, each in ours if _is_success(each) and not attempt.question]
        subjects = {(attempt.serial, attempt.subject) for attempt in ran if attempt.subject}
        seen = _seen(uow, connector, [each for each in events if _is_from_device(each)])
        unanswered = _unanswered_by(uow, connector, seen)
        # What waits for these devices' commands can go now, or sooner than it thought.
        ending = {attempt.serial for attempt, each in ours if _is_final(each)}
        ending |= {attempt.serial for attempt, _ in unanswered}
        if any(attempt.written or attempt.operation in RENAMES for attempt in ran):
            uow.keep_imports_out()
        # Jobs are locked in the order of their ids, so all of them at once.
        job_ids = {attempt.job_id for attempt, _ in (*ours, *reports, *unanswered)}
        job_ids |= jobs_of(uow, {attempt.serial for attempt in ran if attempt.operation in WIPES})
        job_ids |= uow.targets.jobs_waiting_for(ending) | jobs_in_a_race(uow, subjects)
        locked_jobs = lock_remote(context, uow, job_ids | jobs_to_void(uow, voided))

        for locked, tracked, attempt, sent in _find(locked_jobs, reports):
            locked.report(tracked, attempt, sent)
        for locked, tracked, attempt, at in _find(locked_jobs, unanswered):
            locked.learn(tracked, attempt.checked_in(at))
        done = list(_attach(locked_jobs, _without_mistaken(uow, ours)))
        _call_off_for_the_erased(uow, locked_jobs, done)
        void(uow, locked_jobs, connector, voided)
        unpark(uow, locked_jobs, ending)
        for locked in locked_jobs.values():
            locked.save()
        check_order(uow, connector_actor(connector), subjects)
        take_effect(uow, connector, done)
        uow.devices.mark_seen({serial: at for serial, at, _ in sorted(seen, key=itemgetter(1))})
        uow.commit()
        return [locked.step for locked in locked_jobs.values()]


def _ours(
    uow: UnitOfWork, connector: str, news: Sequence[CommandNews]
) -> list[tuple[Attempt, CommandNews]]:
    attempts = {each.id: each for each in uow.attempts.get({n.command_id for n in news})}
    return [
        (attempt, each)
        for each in news
        if (attempt := attempts.get(each.command_id))
        and attempt.connector == connector
        and same_id(attempt.record_id, each.record_id)
    ]


def _call_off_for_the_erased(
    uow: UnitOfWork, locked_jobs: LockedJobs, done: Sequence[Done]
) -> None:
    erased = {each.attempt.serial for each in done if each.operation.wipes}
    for job_id, target in uow.targets.of_devices(erased, {PENDING}, locked_jobs):
        if not locked_jobs[job_id].operation.writes_fields:
            locked_jobs[job_id].withdraw([target], Cause.DEVICE_ERASED)


def _is_success(news: CommandNews) -> bool:
    return isinstance(news, Receipt) and news.answer is Answer.ACKNOWLEDGED


def _is_final(news: CommandNews) -> bool:
    is_deferring = isinstance(news, Receipt) and news.answer is Answer.NOT_NOW
    return not (is_deferring or isinstance(news, Held))


def _is_from_device(event: Event) -> bool:
    return event.from_device if isinstance(event, Receipt) else not isinstance(event, CommandNews)


def _find(
    locked_jobs: LockedJobs, news: Sequence[tuple[Attempt, News]]
) -> Iterator[tuple[LockedRemoteJob, TrackedTarget, Attempt, News]]:
    by_job = defaultdict(list)
    for unlocked, about in news:
        by_job[unlocked.job_id].append((unlocked, about))
    for job_id in by_job.keys() & locked_jobs.keys():
        locked = locked_jobs[job_id]
        yield from ((locked, *found) for found in locked.find(by_job[job_id]))


def _without_mistaken(
    uow: UnitOfWork, ours: Sequence[tuple[Attempt, CommandNews]]
) -> Sequence[tuple[Attempt, CommandNews]]:
    """A search after a lost reply can find another attempt's command, which proves nothing."""
    found = [
        attempt._replace(reference=news.reference)
        for attempt, news in ours
        if isinstance(news, Held) and news.reference and not attempt.reference
    ]
    if not found:
        return ours
    command = attrgetter("connector", "record_id", "reference")
    holders = {
        command(each): each.id for each in uow.attempts.of_devices({a.serial for a in found})
    }
    mistaken = {each.id for each in found if holders.setdefault(command(each), each.id) != each.id}
    return [(attempt, news) for attempt, news in ours if attempt.id not in mistaken]


def _attach(locked_jobs: LockedJobs, ours: Sequence[tuple[Attempt, CommandNews]]) -> Iterator[Done]:
    """Yields the commands whose acknowledgement is news."""
    for locked, tracked, attempt, news in _find(locked_jobs, ours):
        if isinstance(news, Held):
            locked.learn(tracked, attempt.found(news.reference))
        elif isinstance(news, InDoubt):
            locked.learn(tracked, attempt.voided(locked.uow.now, news.cause))
        else:
            locked.learn(tracked, attempt.received(news, locked.uow.now), news.values)
            if _is_success(news) and not attempt.question and attempt.answer is not news.answer:
                yield Done(locked.job, locked.operation, tracked.target, attempt)


def _seen(uow: UnitOfWork, connector: str, signs: Sequence[Event]) -> list[Sign]:
    links = uow.links.get(connector, {sign.record_id for sign in signs})
    return [
        (link.serial, min(getattr(sign, "at", None) or uow.now, uow.now), sign)
        for sign in signs
        if (link := links.get(sign.record_id)) and link.serial
    ]


def _unanswered_by(
    uow: UnitOfWork, connector: str, seen: Sequence[Sign]
) -> list[tuple[Attempt, datetime]]:
    """The commands for which a device's asking for work is news, each with when it asked."""
    asked = {s: at for s, at, sign in seen if isinstance(sign, Heartbeat) and sign.asks_for_work}
    return [
        (each, asked[each.serial])
        for each in uow.attempts.unanswered(asked)
        if each.connector == connector and each.checked_in(asked[each.serial]) != each
    ]
