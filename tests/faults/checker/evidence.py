"""What the checker is given: a tenant's tables, and what clients and connectors' servers saw."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import psycopg
from psycopg.rows import namedtuple_row

Row = Any
Place = tuple[str, str]  # a job's id and a serial

FINAL = ("succeeded", "cancelled")

_OF_TENANT = "WHERE tenant_id = %(tenant)s"
_JOBS = f"""
    SELECT id::text, creator, operation, input, remote, campuses, size, key, status, follows::text,
           via, again OR again_at IS NOT NULL AS again,
           greatest(created_at, not_before) AS intended_at,
           pending, running, succeeded, failed, cancelled, uncertain
    FROM bulkjobs.jobs {_OF_TENANT}"""
_TARGETS = f"""
    SELECT job_id::text, serial, campus, status, attempts, round_attempts, asking, cause, result,
           xmin::text AS transaction
    FROM bulkjobs.targets {_OF_TENANT}"""
_DEVICES = f"""
    SELECT serial, campus, location, location_manual, location_stamp_job::text,
           asset_tag, asset_tag_manual, asset_tag_stamp_job::text
    FROM bulkjobs.devices {_OF_TENANT}"""
_COMMANDS = f"""
    SELECT id, job_id::text, serial, record_id, question, outcome, answer, resolved_ran,
           operation, reference, written, claimed_at, device_code, cause
    FROM bulkjobs.attempts {_OF_TENANT} ORDER BY sequence"""
_LATE_RUNS = f"""
    SELECT serial, subject, older_job::text, newer_job::text FROM bulkjobs.late_runs {_OF_TENANT}"""
# Ids are handed out before the commit, so only the server's own commit times give the true order.
_TRAIL = f"""
    SELECT actor, action, job_id::text, field, serial, campus, before, after, detail,
           xmin::text AS transaction, pg_xact_commit_timestamp(xmin) AS at, true AS audited, id
    FROM bulkjobs.audit {_OF_TENANT}
    UNION ALL
    SELECT NULL, operation, job_id, 'claim', serial, campus, NULL, event, detail,
           xmin::text, pg_xact_commit_timestamp(xmin), false, id
    FROM checker.claims {_OF_TENANT}
    ORDER BY at, transaction, audited, id"""
_FINALS = f"""
    SELECT job_id::text, serial, status, attempts FROM bulkjobs.targets {_OF_TENANT}
    AND status = ANY (%(final)s)"""
_SECRETS = f"""
    SELECT 'PIN', serial || ' in ' || job_id, sealed FROM bulkjobs.pins {_OF_TENANT}
    UNION ALL SELECT 'content', name, sealed FROM bulkjobs.profiles {_OF_TENANT}
    UNION ALL SELECT 'key', name, sealed_key FROM bulkjobs.connectors {_OF_TENANT}
    UNION ALL SELECT 'unlock token', record_id, sealed_unlock_token FROM bulkjobs.links {_OF_TENANT}
    UNION ALL SELECT 'seed', tenant_id, sealed_seed FROM bulkjobs.tenants {_OF_TENANT}"""


class Violation(NamedTuple):
    promise: str
    detail: str


class Secret(NamedTuple):
    kind: str
    owner: str
    sealed: bytes


def read_secrets(superuser_url: str, tenant: str) -> set[Secret]:
    with psycopg.connect(superuser_url) as connection:
        rows = connection.execute(_SECRETS, {"tenant": tenant}).fetchall()
    return {secret for secret in map(Secret._make, rows) if secret.sealed}


@dataclass
class Tables:
    jobs: dict[str, Row]
    targets: dict[Place, Row]
    devices: dict[str, Row]
    commands: dict[str, Row]  # each target's in the order of their claims
    late_runs: dict[tuple[str, str], Row]  # by serial and subject
    trail: list[Row]  # audit rows and the log of claims, in the order of their commits
    secrets: set[Secret]

    @classmethod
    def read(cls, superuser_url: str, tenant: str) -> "Tables":
        """At rest. The server needs `track_commit_timestamp`, and `log_claims`."""
        with psycopg.connect(superuser_url, row_factory=namedtuple_row) as connection:
            connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
            jobs, targets, devices, commands, late_runs, trail = (
                connection.execute(query, {"tenant": tenant}).fetchall()
                for query in (_JOBS, _TARGETS, _DEVICES, _COMMANDS, _LATE_RUNS, _TRAIL)
            )
        return cls(
            {job.id: job for job in jobs},
            {(target.job_id, target.serial): target for target in targets},
            {device.serial: device for device in devices},
            {command.id: command for command in commands},
            {(run.serial, run.subject): run for run in late_runs},
            trail,
            read_secrets(superuser_url, tenant),
        )

    def deleted_devices(self) -> dict[str, set[str]]:
        """By job, the serials that were deleted after it was submitted."""
        deleted: set[str] = set()
        by_job = defaultdict(set)
        for row in reversed(self.trail):
            if row.action == "device.delete":
                deleted = deleted | {row.serial}
            elif row.action == "job.submit":
                by_job[row.job_id] = deleted
        return by_job


def is_effect(row: Row) -> bool:
    return row.job_id is not None and row.field in ("location", "asset_tag")


def is_claim(row: Row) -> bool:
    return (row.field, row.after) == ("claim", "claimed")


@dataclass
class Submission:
    """One idempotency key. With no job and no refusal, its client never learnt what happened."""

    input: dict[str, Any]
    serials: list[str]
    job_ids: set[str] = field(default_factory=set)
    refused: bool = False


class Queued(NamedTuple):
    """A command as the MDM server has it."""

    udid: str
    status: str | None  # the device's latest answer
    answered_at: datetime | None
    request_type: str
    pin: str | None = None


class Received(NamedTuple):
    """A command or a write as a vendor has it."""

    record_id: str
    operation: str
    at: datetime
    status: str | None  # in the words of `Queued`
    values: dict[str, str | None] | None = None
    reference: str | None = None
    pin: str | None = None


class Shown(NamedTuple):
    """A record, as the vendor gave it to somebody who asked."""

    record_id: str
    at: datetime
    values: dict[str, str | None]


class VendorRecord(NamedTuple):
    connector: str
    serial: str
    fields: dict[str, str | None]
    is_written: bool


class Advice(NamedTuple):
    """What a job's creator is told once all is at rest."""

    campuses: set[str]  # those that they see
    codes: set[str]
    told_to_retry: int  # failures for which the advice is a plain retry
    retryable: int  # failures that a retry would then release


@dataclass
class Witness:
    key: str  # the right secret key
    submissions: dict[str, Submission] = field(default_factory=dict)
    undos: set[str] = field(default_factory=set)
    cancelled: set[str] = field(default_factory=set)  # jobs that an answer showed as cancelled
    receipts: set[tuple[str, str]] = field(default_factory=set)  # answers that a server had whole
    secrets: set[Secret] = field(default_factory=set)  # all that were ever seen stored
    queued: dict[str, Queued] = field(default_factory=dict)
    enqueues: Counter[str] = field(default_factory=Counter)  # by UDID, repeats of an id included
    records: dict[str, VendorRecord] = field(default_factory=dict)  # by the id in their links
    received: list[Received] = field(default_factory=list)  # by the vendors, oldest first
    shown: list[Shown] = field(default_factory=list)
    finals: dict[Place, tuple[str, int]] = field(default_factory=dict)  # as first seen
    changed_finals: set[Place] = field(default_factory=set)
    advice: dict[str, Advice] = field(default_factory=dict)  # by job
    refused_steps: list[str] = field(default_factory=list)

    def look(self, superuser_url: str, tenant: str) -> None:
        """At what must never change afterwards."""
        self.secrets |= read_secrets(superuser_url, tenant)
        with psycopg.connect(superuser_url) as connection:
            rows = connection.execute(_FINALS, {"tenant": tenant, "final": list(FINAL)}).fetchall()
        for job_id, serial, status, attempts in rows:
            self.note_final((job_id, serial), status, attempts)

    def note_final(self, place: Place, status: str, attempts: int) -> None:
        if self.finals.setdefault(place, (status, attempts)) != (status, attempts):
            self.changed_finals.add(place)
