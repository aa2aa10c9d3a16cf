"""Encrypting what is stored secretly. Without the right key, all refuse with `misconfigured`."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Protocol


class Key(Protocol):
    @property
    def text(self) -> bytes: ...

    def seal(self, secret: bytes) -> bytes: ...

    def open(self, sealed: bytes) -> bytes: ...


class Vault(Protocol):
    def keys(self, *, may_make: bool = False) -> Sequence[Key]:
        """This process's key and, during a rotation, the next.

        With `may_make`, an installation that keeps its own key makes one if it has none.
        """

    def open(self, sealed: bytes) -> bytes:
        """With any of the keys."""

    def rotation(self) -> AbstractContextManager[Key]:
        """The next key. A normal exit says that everything is sealed with it."""
