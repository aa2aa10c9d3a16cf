"""Which of our attempts a vendor had, though it knows none of them by our id."""

from collections import defaultdict
from dataclasses import replace

from tests.faults.checker.evidence import Queued, Received, Row, Tables, Witness

_STATUSES = {"device.enableLostMode": "DISABLED", "device.disableLostMode": "ACTIVE"}
# Of what a connector fails before the vendor has stored or queued anything.
_REFUSED = ("required", "tag_taken")
_STEPPING_ASIDE = "bulkjobs-swap-"


def with_vendors_commands(tables: Tables, witness: Witness) -> Witness:
    """What no attempt explains gets an id of its own, and so is a command without a claim."""
    attempts, queued = defaultdict(list), dict(witness.queued)
    for command in tables.commands.values():
        if command.record_id in witness.records:
            attempts[command.record_id].append(command)
        if command.record_id in witness.records and command.device_code in _REFUSED:
            queued[command.id] = Queued(command.record_id, "Error", None, command.operation)
    for number, got in enumerate(witness.received):
        # Such a claim is forgotten. `write_back` sees to it that no success leaves this tag behind.
        if ((got.values or {}).get("asset_tag") or "").startswith(_STEPPING_ASIDE):
            continue
        able = [c for c in attempts[got.record_id] if c.id not in queued and _explains(c, got)]
        sender = max(able, key=_likelihood, default=None)
        key = sender.id if sender else f"the vendor's {got.operation} number {number}"
        queued[key] = Queued(got.record_id, got.status, got.at, got.operation, got.pin)

    # A record also answers: an erase's question, a change whose reply was lost, and one that was
    # refused because the device had that status already.
    for shown in witness.shown:
        for command in attempts[shown.record_id]:
            known = queued.get(command.id)
            is_refused = known and known.status == "Error" and command.operation in _STATUSES
            is_open = (not known or is_refused) and command.answer == "acknowledged"
            if is_open and command.claimed_at <= shown.at and _proves(shown.values, command):
                queued[command.id] = Queued(shown.record_id, "Acknowledged", shown.at, "read")
    for record_id, commands in attempts.items():
        for question in (c for c in commands if c.question and c.outcome == "queued"):
            queued.setdefault(question.id, Queued(record_id, None, None, "read"))
        # A write whose request was lost, which ten minutes later is rightly failed as not stored.
        for write in (c for c in commands if c.written and c.cause == "not_stored"):
            queued.setdefault(write.id, Queued(record_id, "Error", None, "read"))
    return replace(witness, queued=queued)


def _likelihood(command: Row) -> tuple:
    """Writes of one value look alike, and a frozen worker's can arrive after the next was claimed.

    So one that is said to have arrived comes first, above all if no read can speak for it.
    """
    has_arrived = bool(command.written) and command.outcome == "queued"
    is_unread = has_arrived and not command.answer
    is_named = command.reference is not None and not command.written  # a write's is its swap's step
    return is_named, has_arrived, is_unread, command.claimed_at


def _explains(command: Row, got: Received) -> bool:
    return (
        (command.operation, command.written) == (got.operation, got.values)
        and (None in (command.reference, got.reference) or command.reference == got.reference)
        and command.outcome in (None, "queued", "unknown")
        and command.claimed_at <= got.at
        and not command.question
    )


def _proves(values: dict, command: Row) -> bool:
    if command.written:
        return all(values.get(name) == value for name, value in command.written.items())
    status = _STATUSES.get(command.operation)
    return command.question or (status is not None and values.get("status") == status)
