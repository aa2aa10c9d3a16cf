"""The last intent wins on the device too, and where it does not, people are told."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta

from tests.faults.checker.evidence import Row, Tables, Violation, Witness, is_claim

# All of the harness's profiles have one identifier.
_SUBJECTS = {
    "device.setName": "name",
    "device.applySettings": "profile",
    "device.installProfile": "profile",
    "device.removeProfile": "profile",
    "device.enableLostMode": "Lost Mode",
    "device.disableLostMode": "Lost Mode",
}
_TOO_CLOSE_TO_TELL = timedelta(seconds=1)  # Fleet dates a result to the second
_WINS, _TOLD = "the last intent wins", "a late run is reported"


def older_intents_are_not_sent(tables: Tables, _: Witness) -> Iterator[Violation]:
    latest = {}
    for row in filter(is_claim, tables.trail):
        # A claim that was deferred is forgotten, since nothing left.
        if row.detail["command_id"] in tables.commands and row.action in _SUBJECTS:
            job, key = tables.jobs[row.job_id], (row.serial, _SUBJECTS[row.action])
            latest[key] = max(latest.get(key, job), job, key=_intent)
            if latest[key] is not job:
                yield Violation(_WINS, f"{job.id} sent {key} after the later {latest[key].id}")


def late_runs_are_reported(tables: Tables, witness: Witness) -> Iterator[Violation]:
    """Once both receipts are in. A person's confirmation says nothing of the order."""
    runs = defaultdict(list)
    unknowable = {row.serial for row in tables.trail if row.action == "device.delete"}
    for command in tables.commands.values():
        job, queued = tables.jobs.get(command.job_id), witness.queued.get(command.id)
        if not job or job.operation not in _SUBJECTS:
            continue
        if command.answer == "acknowledged" and queued and queued.answered_at:
            runs[command.serial, _SUBJECTS[job.operation]].append((queued.answered_at, job))
        elif command.resolved_ran:
            unknowable.add(command.serial)

    reported = {
        (run.serial, _SUBJECTS[tables.jobs[run.newer_job].operation]): run
        for run in tables.late_runs.values()
        if tables.jobs[run.newer_job].operation in _SUBJECTS  # `write_back` judges the others
    }
    for key in runs.keys() | reported.keys():
        serial, _ = key
        if serial in unknowable:
            continue
        meant_at, meant = max(runs[key], key=_latest_intent, default=(None, None))
        late = [(at - meant_at, job.id) for at, job in runs[key] if at > meant_at]
        if run := reported.get(key):
            if run.older_job not in {job_id for _, job_id in late} or run.newer_job != meant.id:
                yield Violation(_TOLD, f"{key} is said to have run {run.older_job} last, untruly")
        elif late:
            delay, job_id = max(late)
            if delay > _TOO_CLOSE_TO_TELL:
                yield Violation(_TOLD, f"{key} ran {job_id} after {meant.id}, and nobody is told")


def _latest_intent(run: tuple) -> tuple:
    answered_at, job = run
    return _intent(job), answered_at


def _intent(job: Row) -> tuple:
    return job.intended_at, job.id
