from typing import Protocol


class Vault(Protocol):
    """Encrypts what is stored secretly. Refuses with `misconfigured` without the right key."""

    def seal(self, secret: bytes) -> bytes: ...

    def open(self, sealed: bytes) -> bytes: ...

    def derive(self, label: str) -> bytes:
        """32 bytes that are always the same for this label, and unguessable without the key."""
