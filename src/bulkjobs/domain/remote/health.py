"""What last went wrong between us and a server, kept until the same thing next works."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum

from bulkjobs.domain.access.grants import Campuses
from bulkjobs.domain.causes import Cause
from bulkjobs.domain.times import in_words


class Activity(StrEnum):
    REACH = "reach"  # the server, with something to send
    SEND = "send"  # which fails when the key is refused
    PUSH = "push"
    POLL = "poll"
    SYNC = "sync"


_WHAT = {
    Activity.REACH: "Sending",
    Activity.SEND: "Sending",
    Activity.PUSH: "Waking devices",
    Activity.POLL: "Reading results",
    Activity.SYNC: "The sync",
}
_STEPS = {
    Cause.PUSH_FAILED: "Check its push certificate and its log, then retry the waiting jobs.",
    Cause.PUSH_REJECTED: "That device may have been wiped, or left the MDM server.",
    Cause.KEY_REFUSED: "Check that it is still valid, and what it may do.",
}
# No read shows that a key may send, and one that is meant only to read must not be ill for ever.
_REFUSAL_STANDS = timedelta(days=7)


@dataclass(frozen=True, slots=True)
class Failure:
    activity: Activity
    since: datetime
    cause: Cause | None
    reason: str  # our own words, never the server's

    @classmethod
    def of(cls, activity: Activity, cause: Cause, now: datetime) -> "Failure":
        step = _STEPS.get(cause, "Check the server's log.")
        if activity is Activity.SEND:
            step += " Then retry the job, since only a send can show that it works."
        return cls(activity, now, cause, f"{cause.sentence} {step}")

    @property
    def is_the_servers(self) -> bool:
        return self.cause is not Cause.PUSH_REJECTED

    @property
    def sentence(self) -> str:
        return f"{_WHAT[self.activity]} has failed since {in_words(self.since)}. {self.reason}"


@dataclass(frozen=True, slots=True)
class Health:
    failures: tuple[Failure, ...] = ()
    last_sync: datetime | None = None
    paused_until: datetime | None = None  # after a rate limit, for all workers
    polls_from: datetime | None = None  # until when the polls so far have used up their share
    told: tuple[str, ...] = ()  # the keys of its latest notices

    def pause(self, now: datetime) -> datetime | None:
        return self.paused_until if self.paused_until and self.paused_until > now else None

    def synced(self, now: datetime, trouble: str | None) -> "Health":
        if trouble:
            return self.after(Activity.SYNC, Failure(Activity.SYNC, now, None, trouble))
        return replace(self.answered(now).after(Activity.SYNC, None), last_sync=now)

    def answered(self, now: datetime) -> "Health":
        """The server has answered a read. The next send may be weeks away."""
        health, refusal = self.after(Activity.REACH, None), self.failure(Activity.SEND)
        has_lapsed = refusal and refusal.since + _REFUSAL_STANDS <= now
        return health.after(Activity.SEND, None) if has_lapsed else health

    def paused(self, until: datetime) -> "Health":
        return replace(self, paused_until=max(until, self.paused_until or until))

    def polled(self, seconds: float, now: datetime) -> "Health":
        start = max(self.polls_from or now, now)
        return replace(self, polls_from=start + timedelta(seconds=seconds))

    def as_seen_from(self, campuses: Campuses) -> "Health":
        """A reason that is not one of the fixed causes can name any campus."""
        if campuses is None:
            return self
        hidden = "An administrator can see why."
        told = (each if each.cause else replace(each, reason=hidden) for each in self.failures)
        return replace(self, failures=tuple(told))

    def failure(self, activity: Activity) -> Failure | None:
        return next((each for each in self.failures if each.activity is activity), None)

    def after(self, activity: Activity, failure: Failure | None) -> "Health":
        """The same failure again changes nothing, so it keeps the time at which it began."""
        known = self.failure(activity)
        if (known and known.reason) == (failure and failure.reason):
            return self
        others = tuple(each for each in self.failures if each is not known)
        return replace(self, failures=(*others, failure) if failure else others)
