"""Stored secrets, under Fernet (AES with an HMAC)."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Protocol

from bulkjobs.domain.refusals import Code, Refusal

_HOW = "Set {} to 32 random bytes in URL-safe base64, and keep a copy of it."
_WRONG = (
    "The secret key does not open a stored secret. "
    "Set BULKJOBS_SECRET_KEY to the key that was in use when it was stored."
)


class KeyStore(Protocol):
    def keys(self, *, may_make: bool) -> Sequence[str]:
        """The key and any next one; or none."""

    def next_key(self) -> str: ...

    def promote(self) -> None:
        """Make the next key the only one, where that is ours to do."""


@dataclass(frozen=True)
class GivenKeys:
    """From the environment, or from a host application."""

    key: str | None = field(default=None, repr=False)
    next: str | None = field(default=None, repr=False)

    def keys(self, *, may_make: bool) -> Sequence[str]:
        return list(filter(None, (self.key, self.next))) if self.key else []

    def next_key(self) -> str:
        if not self.next or self.next == self.key:
            how = _HOW.format("BULKJOBS_NEW_SECRET_KEY")
            raise Refusal(Code.MISCONFIGURED, f"There is no new key. {how}")
        return self.next

    def promote(self) -> None:
        """The operator changes the variable."""


class FernetKey:
    def __init__(self, text: str, variable: str = "BULKJOBS_SECRET_KEY") -> None:
        from cryptography.fernet import Fernet

        try:
            self.text, self._fernet = text.encode(), Fernet(text)
        except ValueError:
            problem = f"The secret key is not valid. {_HOW.format(variable)}"
            raise Refusal(Code.MISCONFIGURED, problem) from None

    def seal(self, secret: bytes) -> bytes:
        return self._fernet.encrypt(secret)

    def open(self, sealed: bytes) -> bytes:
        from cryptography.fernet import InvalidToken

        try:
            return self._fernet.decrypt(sealed)
        except InvalidToken:
            raise Refusal(Code.MISCONFIGURED, _WRONG) from None


class FernetVault:
    """Keys are read when they are needed: local jobs need none, and another process may rotate."""

    def __init__(self, store: KeyStore) -> None:
        self._store = store

    def keys(self, *, may_make: bool = False) -> list[FernetKey]:
        if not (texts := self._store.keys(may_make=may_make)):
            problem = f"There is no secret key. {_HOW.format('BULKJOBS_SECRET_KEY')}"
            raise Refusal(Code.MISCONFIGURED, problem)
        return list(map(FernetKey, texts, ("BULKJOBS_SECRET_KEY", "BULKJOBS_NEW_SECRET_KEY")))

    def open(self, sealed: bytes) -> bytes:
        *others, last = self.keys()
        for key in others:
            with suppress(Refusal):
                return key.open(sealed)
        return last.open(sealed)

    @contextmanager
    def rotation(self) -> Iterator[FernetKey]:
        yield FernetKey(self._store.next_key(), "BULKJOBS_NEW_SECRET_KEY")
        self._store.promote()
