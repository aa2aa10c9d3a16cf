"""After the load: let the workers finish, then judge the tables, logs and answers."""

import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from tests.faults.api import IN_DOUBT, is_ready
from tests.faults.checker import check
from tests.faults.checker.evidence import Row, Tables, Violation
from tests.faults.checker.isolation import strangers_are_hidden
from tests.faults.clients import Client
from tests.faults.rig import Rig
from tests.faults.servers import Server
from tests.faults.usage import FEWEST_SAMPLES, Usage, early_and_late, growth
from tests.faults.waiting import wait_for

_SECONDS_TO_SETTLE = 300  # a swap of tags whose reply was lost waits for two minutes
_UNSETTLED = """
    SELECT tenant_id, job_id::text, serial, cause FROM bulkjobs.targets AS waiting
    WHERE status = 'pending' AND NOT asking
    AND NOT EXISTS (
        SELECT FROM bulkjobs.targets
        WHERE (tenant_id, serial, status) = (waiting.tenant_id, waiting.serial, 'running')
        AND waiting.cause = 'earlier_command' AND waiting.due_at > now() + interval '5 seconds'
    )
    UNION ALL
    SELECT tenant_id, job_id::text, serial, 'claimed'
    FROM bulkjobs.attempts JOIN bulkjobs.targets USING (tenant_id, job_id, position, serial)
    WHERE outcome IS NULL
    LIMIT 1"""
_ITS_DEVICE = """
    SELECT job_id::text, operation, targets.status, cause, (due_at - now())::text,
           (wake_at - now())::text, (rests_until - now())::text, hold
    FROM bulkjobs.targets JOIN bulkjobs.jobs ON id = job_id
    WHERE targets.tenant_id = %s AND serial = %s AND targets.finished_at IS NULL"""
_WAITING = """
    SELECT DISTINCT serial FROM bulkjobs.targets
    WHERE tenant_id = %s AND cause = 'earlier_command' ORDER BY serial"""
_DRAINED = re.compile(r'"spool drained".*"webhooks": (\d+)')
_ERROR_LINE = re.compile(r'^(?:Traceback.*|.*"level": ?"(?:error|critical)".*)$', re.MULTILINE)


@dataclass
class Report:
    violations: list[Violation] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=dict)


def judge(
    rig: Rig, clients: list[Client], faults: Counter[str], usage: Mapping[str, list[Usage]]
) -> Report:
    report = Report([violation for client in clients for violation in client.violations])
    report.figures |= {"faults": faults.total(), "faults by kind": dict(sorted(faults.items()))}
    for vendor in rig.vendors:
        vendor.faults.clear()
    report.violations += _recovery(rig, clients)
    began = time.monotonic()
    report.violations += _come_to_rest(rig)
    report.figures["seconds to settle"] = round(time.monotonic() - began)
    _judge_tables(rig, report)

    statuses, deadlocks = rig.api.statuses, rig.database_log().count("deadlock detected")
    report.figures |= {
        "answers by status": dict(sorted(statuses.items())),
        "answers that named a full disk": rig.api.told_of_full_disk,
        "webhooks": dict(rig.api.webhooks),
        "webhooks through the spool": sum(map(_drained_by, rig.servers)),
        "commits cut": rig.worker_proxy.cuts + rig.server_proxy.cuts,
        "deadlocks": deadlocks,
    }
    report.violations += rig.api.violations
    if not faults and (deadlocks or any(statuses[status] for status in IN_DOUBT)):
        detail = f"{deadlocks} deadlocks, and answers of {dict(statuses)}"
        report.violations.append(Violation("no trouble without a fault", detail))
    for name, samples in usage.items():
        if len(samples) >= FEWEST_SAMPLES:
            early, late = early_and_late(samples)
            report.figures[name] = {"early": early._asdict(), "late": late._asdict()}
            report.violations += growth(name, early, late)
    return report


def _drained_by(server: Server) -> int:
    return sum(map(int, _DRAINED.findall(server.log.read_text())))


def _recovery(rig: Rig, clients: list[Client]) -> Iterator[Violation]:
    """Each server takes a job from each client, and each worker is connected again."""
    for server in rig.servers:
        if not (wait_for(partial(is_ready, server), 60) and _takes_jobs(server, clients)):
            yield Violation("processes recover", f"{server.name} did not")
    if not wait_for(lambda: not _spooled(rig), 30):
        yield Violation("nothing accepted is lost", f"the spool still holds {_spooled(rig)[:3]}")
    for worker in rig.workers:
        # One connection listens, and the others work.
        if not wait_for(lambda worker=worker: rig.connections(worker) > 1, 60):
            yield Violation("processes recover", f"{worker.name} did not")


def _spooled(rig: Rig) -> list[str]:
    return [each.name for each in rig.spool.glob("[0-9]*")]


def _takes_jobs(server: Server, clients: list[Client]) -> bool:
    return all(
        wait_for(lambda each=each: each.resume_all() and each.probe(server), 60, every=1)
        for each in clients
    )


def _come_to_rest(rig: Rig) -> Iterator[Violation]:
    stuck: list[Row] = []
    with rig.superuser() as connection:

        def unsettled() -> Row | None:
            return connection.execute(_UNSETTLED).fetchone()

        def settles() -> bool:
            if not wait_for(lambda: not unsettled(), _SECONDS_TO_SETTLE, 0.5):
                tenant, _, serial, _ = target = unsettled() or (None,) * 4
                stuck.append((target, connection.execute(_ITS_DEVICE, [tenant, serial]).fetchall()))
            return not stuck

        if settles():
            for district in rig.districts:
                # Every other one, so that the checker meets both kinds.
                for (serial,) in connection.execute(_WAITING, [district.slug]).fetchall()[::2]:
                    district.clear_the_way_to(serial)
            settles()
        for process in rig.processes:  # so that the tables and the connectors are compared at rest
            process.stop()
        # A look-up can bring an erase's answer, and so new work, just as the workers stop.
        while not stuck and unsettled():
            rig.workers[0].start()
            rig.workers[0].wait_until_it_works()
            settles()
            rig.workers[0].stop()
    yield from (Violation("work gets finished", f"{each} never settled") for each in stuck)
    yield from _judge_processes(rig)


def _judge_processes(rig: Rig) -> Iterator[Violation]:
    for process in rig.processes:
        if process.deaths:
            yield Violation(
                "processes recover", f"{process.name} exited by itself: {process.deaths}"
            )
        if process.bad_stops:
            yield Violation("processes recover", f"{process.name} did not stop cleanly")
        for line in _ERROR_LINE.findall(process.log.read_text()):
            yield Violation("no unexpected error", f"{process.name} logged {line[:300]}")


def _judge_tables(rig: Rig, report: Report) -> None:
    totals, statuses = Counter(), Counter()
    for district in rig.districts:
        district.ask_for_advice()
        tables, witness = Tables.read(rig.superuser_url, district.slug), district.testify()
        found = [*check(tables, witness), *strangers_are_hidden(rig.product_url, district.slug)]
        report.violations += [v._replace(detail=f"{district.slug}: {v.detail}") for v in found]
        statuses.update(target.status for target in tables.targets.values())
        totals["jobs"] += len(tables.jobs)
        totals["targets"] += sum(job.size for job in tables.jobs.values())
        totals["remote targets"] += sum(job.size for job in tables.jobs.values() if job.remote)
        totals["commands queued"] += len(witness.queued)
        totals["write-back targets"] += sum(job.size for job in tables.jobs.values() if job.follows)
        totals["PINs"] += sum(secret.kind == "PIN" for secret in tables.secrets)
        for got in witness.received:
            what = "writes" if got.values else "commands"
            totals[f"{what} at {witness.records[got.record_id].connector}"] += 1
            totals["steps aside in swaps"] += "swap" in str(got.values)
        totals["commands superseded"] += sum(
            target.cause == "superseded" and tables.jobs[target.job_id].remote
            for target in tables.targets.values()
        )
        totals["late runs"] += sum(row.action == "device.ranOutOfOrder" for row in tables.trail)
        totals["audit rows"] += sum(row.audited for row in tables.trail)
    report.figures |= {**totals, "targets by status": dict(statuses.most_common())}
