"""Whatever key a process was given, every stored secret opens with the right one, unchanged."""

from collections import defaultdict
from collections.abc import Iterator

from cryptography.fernet import Fernet, InvalidToken

from tests.faults.checker.evidence import Tables, Violation, Witness

_PROMISE = "no secret is lost"


def secrets_open_with_the_key(tables: Tables, witness: Witness) -> Iterator[Violation]:
    for secret in witness.secrets | tables.secrets:
        if _opened(witness.key, secret.sealed) is None:
            yield Violation(_PROMISE, f"the {secret.kind} of {secret.owner} has another key")
    for place, target in tables.targets.items():
        if target.cause == "secret_unreadable":
            yield Violation(_PROMISE, f"{place} failed for want of a secret")


def pins_stay_the_same(tables: Tables, witness: Witness) -> Iterator[Violation]:
    """As they were ever stored, and as each device was sent them."""
    kept = {s.owner: _opened(witness.key, s.sealed) for s in tables.secrets if s.kind == "PIN"}
    known = defaultdict(set)
    for secret in (each for each in witness.secrets if each.kind == "PIN"):
        known[secret.owner].add(_opened(witness.key, secret.sealed))
    for command in tables.commands.values():
        if (queued := witness.queued.get(command.id)) and queued.pin:
            known[f"{command.serial} in {command.job_id}"].add(queued.pin.encode())
    for owner, pins in known.items():
        if pins != {kept.get(owner)}:
            yield Violation(_PROMISE, f"the PIN of {owner} was {pins}, and is {kept.get(owner)}")


def _opened(key: str, sealed: bytes) -> bytes | None:
    try:
        return Fernet(key).decrypt(sealed)
    except InvalidToken:
        return None
