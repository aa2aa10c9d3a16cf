"""Sealing for the holder of a secret key without holding it, with HPKE (RFC 9180)."""

import hmac
from base64 import b64decode, b64encode
from collections.abc import Iterable
from contextlib import suppress
from itertools import product

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.hpke import AEAD, KDF, KEM, Suite

from bulkjobs.ports.vault import Key

_SUITE = Suite(KEM.X25519, KDF.HKDF_SHA256, AEAD.AES_256_GCM)


def public_half(key: Key) -> bytes:
    return _private_half(key).public_key().public_bytes_raw()


def seal(content: bytes, public_halves: Iterable[bytes]) -> bytes:
    """A line for each reader."""
    readers = map(X25519PublicKey.from_public_bytes, public_halves)
    return b"\n".join(b64encode(_SUITE.encrypt(content, each)) for each in readers)


def opened(sealed: bytes, keys: Iterable[Key]) -> bytes | None:
    """None if it is for none of these keys, or is damaged."""
    for line, key in product(sealed.splitlines(), keys):
        with suppress(InvalidTag, ValueError):
            return _SUITE.decrypt(b64decode(line), _private_half(key))
    return None


def _private_half(key: Key) -> X25519PrivateKey:
    return X25519PrivateKey.from_private_bytes(hmac.digest(key.text, b"envelopes", "sha256"))
