"""Stored secrets, under Fernet (AES with an HMAC)."""

import hmac
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from bulkjobs.domain.refusals import Code, Refusal

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

_HOW = "Set BULKJOBS_SECRET_KEY to 32 random bytes in URL-safe base64, and keep a copy of it."


class FernetVault:
    """The key is asked for at the first secret, since local jobs need none."""

    def __init__(self, key: Callable[[], str | None]) -> None:
        self._key = key

    def seal(self, secret: bytes) -> bytes:
        return self._fernet.encrypt(secret)

    def open(self, sealed: bytes) -> bytes:
        from cryptography.fernet import InvalidToken

        try:
            return self._fernet.decrypt(sealed)
        except InvalidToken:
            raise Refusal(
                Code.MISCONFIGURED,
                "The secret key does not open a stored secret. "
                "Set BULKJOBS_SECRET_KEY to the key that was in use when it was stored.",
            ) from None

    def derive(self, label: str) -> bytes:
        _ = self._fernet  # refuses a key that is missing or not valid
        return hmac.digest(str(self._key()).encode(), label.encode(), "sha256")

    @cached_property
    def _fernet(self) -> "Fernet":
        from cryptography.fernet import Fernet

        if not (key := self._key()):
            raise Refusal(Code.MISCONFIGURED, f"There is no secret key. {_HOW}")
        try:
            return Fernet(key)
        except ValueError:
            raise Refusal(Code.MISCONFIGURED, f"The secret key is not valid. {_HOW}") from None
