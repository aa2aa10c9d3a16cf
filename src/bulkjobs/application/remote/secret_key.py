"""A tenant knows its secret key, so nothing of its is ever sealed with another."""

import hmac
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from secrets import token_hex

from bulkjobs.application.context import Scope, record
from bulkjobs.domain.refusals import Code, Refusal
from bulkjobs.ports.storage import Gate, UnitOfWork
from bulkjobs.ports.vault import Key, Vault

_WRONG_KEY = (
    "This is not the secret key of the database, so nothing is sealed with it. "
    "Set BULKJOBS_SECRET_KEY to the key that its secrets were stored with."
)


@dataclass(frozen=True)
class Secrets:
    key: Key
    # The tenant's first key, then a line for each change of key: its time, and a new random seed.
    seeds: bytes = field(repr=False)

    def derive(self, label: str, as_of: datetime) -> bytes | None:
        """The same in every backup made since `as_of`. No key retired by then can work it out.

        None if the key of that time is lost.
        """
        seed, *rotations = self.seeds.splitlines()
        for at, later in map(bytes.split, rotations):
            if datetime.fromisoformat(at.decode()) < as_of:
                seed = later
        return hmac.digest(seed, label.encode(), "sha256") if seed else None


@dataclass(frozen=True, slots=True)
class Rotation:
    tenant: str
    resealed: int
    unreadable: int  # left as they were


def secrets_of(vault: Vault, uow: UnitOfWork, *, to_store: bool = False) -> Secrets:
    """Refuses unless this process has the tenant's key. With `to_store`, a first key becomes it."""
    if sealed_seed := uow.sealed_seed():
        key = _key_for(vault.keys(), [sealed_seed])
        return Secrets(key, key.open(sealed_seed))
    # Before 0.2, only the secrets themselves showed the key.
    stored = _stored(uow)
    key = _key_for(vault.keys(), stored) if stored else vault.keys(may_make=True)[0]
    if to_store:
        uow.save_sealed_seed(key.seal(key.text))
    return Secrets(key, key.text)


def has_secrets(uow: UnitOfWork) -> bool:
    return bool(uow.sealed_seed() or _stored(uow))


def check_secret_key(scopes: Iterable[Scope]) -> None:
    for scope in scopes:
        with scope.transaction() as uow:
            if has_secrets(uow):
                secrets_of(scope.context.vault, uow)


def any_sealed_seed(scopes: Iterable[Scope]) -> bytes | None:
    for scope in scopes:
        with scope.context.storage.begin(scope.tenant, Gate.READ) as uow:
            if sealed := uow.sealed_seed():
                return sealed
    return None


def opened(vault: Vault, sealed: bytes) -> bytes | None:
    """None for one that was damaged, or sealed with a key that is lost."""
    with suppress(Refusal):
        return vault.open(sealed)
    return None


def reseal(scope: Scope, new: Key) -> Rotation:
    """All of the tenant's secrets, in one transaction."""
    vault, opens = scope.context.vault, list[bool]()

    def again(sealed: bytes) -> bytes:
        opens.append((secret := opened(vault, sealed)) is not None)
        return sealed if secret is None else new.seal(secret)

    with scope.transaction(Gate.EXCLUSIVE) as uow:
        uow.save_sealed_seed(new.seal(secrets_of(vault, uow).seeds + _new_seed(uow)))
        _reseal_all(uow, again)
        done = Rotation(scope.tenant, sum(opens), opens.count(False))
        record(uow, "key.rotate", resealed=done.resealed, unreadable=done.unreadable)
        uow.commit()
    return done


def replace_lost_key(scope: Scope) -> None:
    """From now on this process's key is the tenant's. What the lost one sealed stays unreadable."""
    vault = scope.context.vault
    with scope.transaction(Gate.EXCLUSIVE) as uow:
        try:
            secrets_of(vault, uow)
        except Refusal as refusal:
            if refusal.code is not Code.MISCONFIGURED:
                raise
            uow.save_sealed_seed(vault.keys(may_make=True)[0].seal(_new_seed(uow)))
            record(uow, "key.replace")
            uow.commit()


def _new_seed(uow: UnitOfWork) -> bytes:
    return f"\n{uow.now.isoformat()} {token_hex()}".encode()


def _reseal_all(uow: UnitOfWork, again: Callable[[bytes], bytes]) -> None:
    uow.pins.save([replace(pin, sealed=again(pin.sealed)) for pin in uow.pins.all()])
    uow.profiles.save(*(replace(each, sealed=again(each.sealed)) for each in uow.profiles.all()))
    links = ((link, link.sealed_unlock_token) for link in uow.links.with_tokens())
    uow.links.save([replace(link, sealed_unlock_token=t and again(t)) for link, t in links])
    for each in uow.connectors.all():
        key, hook = (s and again(s) for s in (each.sealed_key, each.sealed_webhook_secret))
        uow.connectors.save(replace(each, sealed_key=key, sealed_webhook_secret=hook))


def _stored(uow: UnitOfWork) -> list[bytes]:
    sealed = [each.sealed for each in uow.pins.all()] + [each.sealed for each in uow.profiles.all()]
    return [*sealed, *filter(None, (link.sealed_unlock_token for link in uow.links.with_tokens()))]


def _key_for(keys: Sequence[Key], stored: Sequence[bytes]) -> Key:
    for key in keys:
        for sealed in stored:
            with suppress(Refusal):
                key.open(sealed)
                return key
    raise Refusal(Code.MISCONFIGURED, _WRONG_KEY)
