"""Remote jobs against what the MDM server really queued, and what its devices really said."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from tests.faults.checker.evidence import Place, Row, Tables, Violation, Witness, is_claim

_SAFE_TO_REPEAT = {"device.query", "device.setName", "device.applySettings", "device.writeBack"}
_TRANSITIONS = {
    "device.lock",
    "device.erase",
    "device.restart",
    "device.shutDown",
    "device.enableLostMode",
    "device.disableLostMode",
}
_REFUSALS = ("Error", "CommandFormatError")
_ONCE, _TRUE = "no command is repeated", "results are true"


def commands_were_claimed(tables: Tables, witness: Witness) -> Iterator[Violation]:
    # A command that must not run twice may be shielded by one harmless query behind it.
    shields = Counter(
        command.record_id
        for command in tables.commands.values()
        if not command.question
        and _operation(tables, (command.job_id, command.serial)) not in _SAFE_TO_REPEAT
    )
    for command_id, queued in witness.queued.items():
        command = tables.commands.get(command_id)
        if not command and queued.request_type == "DeviceInformation" and shields[queued.udid]:
            shields[queued.udid] -= 1
        elif command is None or command.record_id != queued.udid:
            yield Violation("no command without a claim", f"{command_id} went to {queued.udid}")
        elif command.outcome not in (None, "queued", "unknown"):
            yield Violation(_TRUE, f"{command_id} is {command.outcome}, but was queued")
    for command in tables.commands.values():
        if command.outcome == "queued" and command.id not in witness.queued:
            others = [c for c in tables.commands.values() if c.record_id == command.record_id]
            got = [each for each in witness.received if each.record_id == command.record_id]
            story = f"Its record's attempts: {others}. The vendor had: {got}"
            yield Violation(_TRUE, f"{command.id} is queued, but the server never had it. {story}")


def nothing_was_sent_twice(tables: Tables, witness: Witness) -> Iterator[Violation]:
    for udid in witness.enqueues - Counter(queued.udid for queued in witness.queued.values()):
        yield Violation(_ONCE, f"{udid} had one command id queued twice")
    did_not_run = _words(tables, ran=False)
    for place, answers in _answers(tables, witness).items():
        operation = _operation(tables, place)
        may_have_run = sum(answer not in _REFUSALS for answer in answers[:-1])
        if operation not in _SAFE_TO_REPEAT and may_have_run > did_not_run[place]:
            yield Violation(_ONCE, f"{place} had {operation} queued again: {answers}")

    confirmed = set()
    for command in tables.commands.values():
        place, queued = (command.job_id, command.serial), witness.queued.get(command.id)
        if not queued or _operation(tables, place) != "device.erase":
            continue
        if command.question and queued.status == "Acknowledged":
            confirmed.add(place)
        elif not command.question and place not in confirmed:
            yield Violation("an erase asks first", f"{place} never confirmed its serial")


def transitions_do_not_overlap(tables: Tables, _: Witness) -> Iterator[Violation]:
    out, ran = defaultdict(set), defaultdict(set)  # jobs, by operation and serial
    for row in tables.trail:
        if row.action == "device.delete":
            for operation in _TRANSITIONS:
                out.pop((operation, row.serial), None)
        if row.action not in _TRANSITIONS or not (job := tables.jobs.get(row.job_id)):
            continue
        if row.field == "claim" and row.detail["question"]:
            continue
        key = row.action, row.serial
        out[key].discard(job.id)
        if is_claim(row) and (others := out[key] or (not job.again and ran[key])):
            yield Violation(_ONCE, f"{job.id} sent {key} on top of {others}")
        if row.after in ("claimed", "running", "uncertain"):
            out[key].add(job.id)
        elif row.after == "succeeded":
            ran[key].add(job.id)


def results_are_true(tables: Tables, witness: Witness) -> Iterator[Violation]:
    answers = _answers(tables, witness)
    ran, did_not_run = _words(tables, ran=True), _words(tables, ran=False)
    for place, target in tables.targets.items():
        job, said = tables.jobs[target.job_id], answers.get(place, [])
        if job.remote and not _is_true(job, target.status, said, ran[place], did_not_run[place]):
            yield Violation(_TRUE, f"{place} is {target.status}, but its device said {said}")


def _is_true(job: Row, status: str, answers: list[str | None], ran: int, did_not_run: int) -> bool:
    match status:
        case "succeeded":
            return "Acknowledged" in answers or ran > 0
        case "cancelled":
            return not answers
        case "failed" if job.operation not in _SAFE_TO_REPEAT:
            return sum(answer not in _REFUSALS for answer in answers) <= did_not_run
    return True


def _answers(tables: Tables, witness: Witness) -> dict[Place, list[str | None]]:
    """For each attempt that the server queued, in order, what the device said."""
    answers = defaultdict(list)
    for command in tables.commands.values():
        if not command.question and (queued := witness.queued.get(command.id)):
            answers[command.job_id, command.serial].append(queued.status)
    return answers


def _words(tables: Tables, *, ran: bool) -> Counter[Place]:
    words = (row for row in tables.trail if row.action == "device.resolve")
    return Counter((row.job_id, row.serial) for row in words if row.detail["ran"] is ran)


def _operation(tables: Tables, place: Place) -> str | None:
    job = tables.jobs.get(place[0])
    return job and job.operation
