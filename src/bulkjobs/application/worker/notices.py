"""Delivering the outbox, at least once. Each destination has a lane, so a dead one delays none."""

import logging
from dataclasses import replace
from datetime import timedelta

from bulkjobs.application.context import record
from bulkjobs.application.worker.context import NotOurs, WorkerContext
from bulkjobs.domain.notices import PEOPLE, Destination, Notice
from bulkjobs.domain.refusals import Refusal
from bulkjobs.ports.notifier import Notifier
from bulkjobs.ports.storage import Gate

log = logging.getLogger(__name__)

_LEASE = timedelta(minutes=2)


def deliver(worker: WorkerContext, tenant: str, name: str) -> None:
    """Until nothing is due, or one fails."""
    while not worker.stopping.is_set() and _deliver_next(worker, tenant, name):
        pass


def _deliver_next(worker: WorkerContext, tenant: str, name: str) -> bool:
    notifier = worker.context.notifier
    with worker.transaction(tenant, Gate.READ) as uow:
        if not (letters := uow.notices.take_due(name, uow.now, 1)):
            return False
        [letter], through = letters, _carrier(notifier, uow.destinations.all(), name)
        user = uow.users.get(letter.user) if letter.user else None
        email = user.mail_address if user else None
        uow.notices.save([replace(letter, due_at=uow.now + _LEASE)])
        uow.commit()
    is_taken = True
    try:
        if through and (email or not letter.user):
            notice = Notice(letter.topic, letter.subject, letter.body, letter.job_id)
            notifier.send(through, notice, email)
    except Refusal as refusal:
        log.warning("notice not delivered", extra={"tenant": tenant, "reason": refusal.message})
        is_taken = False
    is_well = through is not None and not through.failing_since
    with worker.transaction(tenant, Gate.READ) as uow:
        if is_taken:
            uow.notices.remove([letter.id])
        elif again := letter.failed(uow.now, server_is_well=is_well):
            uow.notices.save([again])
        else:
            uow.notices.remove([letter.id])
            record(uow, "notice.drop", job_id=letter.job_id, user=letter.user, topic=letter.topic)
        # One person's address can be refused by a server that is well.
        if not letter.user and (destination := uow.destinations.get(name)):
            since = None if is_taken else destination.failing_since or uow.now
            uow.destinations.save(replace(destination, failing_since=since))
        uow.commit()
    return is_taken


def _carrier(notifier: Notifier, destinations: list[Destination], name: str) -> Destination | None:
    """None if there is none to be had: it has been removed, or no destination sends mail."""
    wanted = [each for each in destinations if name in (each.name, PEOPLE)]
    for destination in filter(notifier.has_url, wanted):
        if name != PEOPLE or notifier.sends_mail(destination):
            return destination
    if not all(map(notifier.has_url, wanted)):
        raise NotOurs
    return None
