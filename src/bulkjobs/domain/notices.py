"""What people hear of without looking. A notice holds counts, and nothing that a job was given."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from bulkjobs.domain.jobs.job import APPROVAL_LAPSES, Job, Pause
from bulkjobs.domain.remote.connectors import Connector, certificate_notice
from bulkjobs.domain.text import counted
from bulkjobs.domain.times import in_words

PEOPLE = ""  # in place of a destination's name: any that sends mail
_FIRST_RETRY, _LAST_RETRY = timedelta(seconds=30), timedelta(minutes=30)
_DOUBLINGS = 6  # from the first to the last
_MOST_ATTEMPTS = _DOUBLINGS + timedelta(days=3) // _LAST_RETRY
_CERTIFICATE_STAGES = (timedelta(days=30), timedelta(days=7), timedelta())


class Topic(StrEnum):
    FAILURES = "failures"
    PAUSED = "paused"
    APPROVAL = "approval"
    UNCERTAIN = "uncertain"
    CONNECTOR = "connector"
    HELD_MOVES = "held_moves"
    CERTIFICATE = "certificate"
    TEST = "test"


class Notice(NamedTuple):
    topic: Topic
    subject: str
    body: str
    job_id: str | None = None


@dataclass(frozen=True, slots=True)
class Destination:
    """Its Apprise URL holds a secret, so only the name of its variable is stored."""

    name: str
    url_env: str
    failing_since: datetime | None = None


@dataclass(frozen=True, slots=True)
class Letter:
    """One notice on its way to one destination or person."""

    id: str
    destination: str
    user: str | None
    topic: Topic
    subject: str
    body: str = field(repr=False)
    job_id: str | None
    created_at: datetime
    due_at: datetime
    attempts: int = 0

    def failed(self, now: datetime, *, server_is_well: bool) -> "Letter | None":
        """None once a server that takes other mail has refused a person's for three days."""
        pause = min(_FIRST_RETRY * (1 << min(self.attempts, _DOUBLINGS)), _LAST_RETRY)
        is_counted = self.attempts < _DOUBLINGS or (self.user is not None and server_is_well)
        again = replace(self, due_at=now + pause, attempts=self.attempts + is_counted)
        return again if again.attempts < _MOST_ATTEMPTS else None


def about_job(before: Job, after: Job) -> Notice | None:
    tally, state = after.tally, after.state
    if state.pause is Pause.FAILURES and before.state.pause is not Pause.FAILURES:
        return _of_job(after, Topic.PAUSED, "paused itself", "Resume it, or cancel it.")
    if state.finished_at and not before.state.finished_at and Topic.FAILURES not in state.told:
        was_meant = state.cancel and state.cancel.by  # so somebody knows
        is_news = tally.uncertain and Topic.UNCERTAIN not in state.told
        if is_news or (not was_meant and (tally.failed or before.expiry(state.finished_at))):
            return _of_job(after, Topic.FAILURES, "finished with failures", "See what to do next.")
    is_untold = state.told.isdisjoint({Topic.UNCERTAIN, Topic.FAILURES})
    if tally.uncertain > before.tally.uncertain and is_untold:
        step = "Check those devices, then resolve them."
        return _of_job(after, Topic.UNCERTAIN, "has uncertain results", step)
    return None


def approval_wanted(job: Job) -> Notice:
    step = f"Approve or reject it by {in_words(job.created_at + APPROVAL_LAPSES)}."
    return _of_job(job, Topic.APPROVAL, "awaits approval", step)


def moves_held(source: str | None, count: int) -> Notice:
    subject = f"{counted(count, 'campus move')} from {source or 'an import'} held"
    return Notice(Topic.HELD_MOVES, subject, "Check them, then import again and allow the moves.")


def about_connector(connector: Connector, now: datetime) -> Iterator[tuple[str, Notice]]:
    """Each with a key that stays the same for as long as it would be no news."""
    name, expires = connector.name, connector.push_expires
    for failure in connector.health.failures:
        if failure.is_the_servers:
            notice = Notice(Topic.CONNECTOR, f"The connector {name} is failing", failure.sentence)
            yield f"{failure.activity} {failure.since:%F}", notice
    if expires and (text := certificate_notice(connector, now)):
        stage = sum(expires <= now + ahead for ahead in _CERTIFICATE_STAGES)
        subject = f"The push certificate of {name} needs renewing"
        yield f"certificate {expires:%F} {stage}", Notice(Topic.CERTIFICATE, subject, text)


def _of_job(job: Job, topic: Topic, what: str, step: str) -> Notice:
    statuses = ("succeeded", "failed", "uncertain", "cancelled", "running", "pending")
    counts = ", ".join(f"{n:,} {each}" for each in statuses if (n := getattr(job.tally, each)))
    # A chat would read a mention, a link or markup into anything more than this.
    creator = re.sub(r"[^\w '-]|_", " ", job.creator.replace("@", " at "))
    body = f"{job.operation} by {creator}, on {counted(job.size, 'device')}: {counts}. {step}"
    return Notice(topic, f"Job {job.id[:8]} {what}", body, job.id)
