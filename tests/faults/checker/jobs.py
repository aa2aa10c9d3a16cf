"""Jobs and targets against what their clients were told, and against each other."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from tests.faults.checker.evidence import FINAL, Row, Tables, Violation, Witness

_STATUSES = ("pending", "running", "succeeded", "failed", "cancelled", "uncertain")


def accepted_jobs_are_kept(tables: Tables, witness: Witness) -> Iterator[Violation]:
    serials, by_key = defaultdict(set), defaultdict(set)
    for job_id, serial in tables.targets:
        serials[job_id].add(serial)
    for job in tables.jobs.values():
        by_key[job.key].add(job.id)
        if job.key not in witness.submissions and "undo" not in job.operation and not job.follows:
            yield Violation("tenants are apart", f"nobody here submitted {job.id}")

    deleted = tables.deleted_devices()
    for key, submission in witness.submissions.items():
        stored = by_key[key]
        if len(stored | submission.job_ids) > 1:
            yield Violation("one job per key", f"{key} has {stored | submission.job_ids}")
        if submission.refused and stored:
            yield Violation("a refusal changes nothing", f"{key} was refused, but made {stored}")
        for job_id in submission.job_ids - stored:
            yield Violation("nothing accepted is lost", f"{job_id} is gone")
        for job_id in stored:
            if wrong := serials[job_id] ^ (set(submission.serials) - deleted[job_id]):
                yield Violation("nothing accepted is lost", f"{job_id} differs in {sorted(wrong)}")

    for job_id in witness.undos - tables.jobs.keys():
        yield Violation("nothing accepted is lost", f"the undo {job_id} is gone")
    for job_id in witness.cancelled & tables.jobs.keys():
        if tables.jobs[job_id].status != "cancelled":
            yield Violation("nothing accepted is lost", f"{job_id} is no longer cancelled")


def counts_add_up(tables: Tables, _: Witness) -> Iterator[Violation]:
    counted = Counter((target.job_id, target.status) for target in tables.targets.values())
    for job in tables.jobs.values():
        for status in _STATUSES:
            if (said := getattr(job, status)) != (found := counted[job.id, status]):
                yield Violation("counts add up", f"{job.id} says {said} {status}, has {found}")
        is_over = not (job.pending or job.running)
        if job.status != "cancelled" and is_over != (job.status == "completed"):
            yield Violation("counts add up", f"{job.id} is {job.status}, against its counts")


def attempts_stay_in_budget(tables: Tables, _: Witness) -> Iterator[Violation]:
    sends = Counter((c.job_id, c.serial) for c in tables.commands.values() if not c.question)
    for place, target in tables.targets.items():
        is_over = target.round_attempts > 3 or target.attempts > 6
        if is_over or sends[place] > target.attempts:
            detail = f"{target.round_attempts}/{target.attempts} attempts, {sends[place]} commands"
            yield Violation("attempts stay in budget", f"{place} has {detail}")


def final_states_stay(tables: Tables, witness: Witness) -> Iterator[Violation]:
    for place in witness.changed_finals:
        yield Violation("final states never change", f"{place} changed between snapshots")
    deleted = tables.deleted_devices()
    for place, seen in witness.finals.items():
        target, (job_id, serial) = tables.targets.get(place), place
        now = target and (target.status, target.attempts)
        if now != seen and (target or serial not in deleted[job_id]):
            yield Violation("final states never change", f"{place} was {seen}, is {now}")

    statuses = {}
    for row in tables.trail:
        # A person's confirmation is recorded beside the move that it causes.
        if row.field == "status" and row.action != "device.resolve":
            place = row.job_id, row.serial
            if (last := statuses.get(place, "pending")) in FINAL:
                yield Violation("final states never change", f"{place} went {last} to {row.after}")
            elif last != row.before:
                yield Violation("outcomes are audited", f"{place} was {last} before a move")
            statuses[place] = row.after
    for place, target in tables.targets.items():
        if tables.jobs[target.job_id].remote and statuses.get(place, "pending") != target.status:
            yield Violation("outcomes are audited", f"{place} is {target.status}, unaudited")


def work_is_finished(tables: Tables, _: Witness) -> Iterator[Violation]:
    """No job is left on hold. A remote one may wait for its devices, but for nothing else."""
    for place, target in tables.targets.items():
        if _awaits_a_worker(tables.jobs[target.job_id], target):
            yield Violation(
                "work gets finished", f"{place} is still {target.status}: {target.cause}"
            )
    for command in tables.commands.values():
        if command.outcome is None and (command.job_id, command.serial) in tables.targets:
            yield Violation("work gets finished", f"the lease on {command.id} never ended")


def _awaits_a_worker(job: Row, target: Row) -> bool:
    if target.status == "pending":
        return not (target.asking or target.cause == "earlier_command")
    return target.status in ("running", "uncertain") and not job.remote
