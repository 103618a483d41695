"""Encrypts reports as the Go SDK does. Python has no cipher of its own, so this needs `cryptography`."""

import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

_KEY_SIZE = 32
_ID_SIZE = 8
_NONCE_SIZE = 12


def _derive(key: str) -> tuple[bytes, AESGCM]:
    derived = HKDF(SHA256(), _KEY_SIZE + _ID_SIZE, salt=None, info=b"deed spool").derive(key.encode())
    return derived[_KEY_SIZE:], AESGCM(derived[:_KEY_SIZE])


class Seals:
    """Seals under the client's key, and opens under that or DEED_OLD_KEY."""

    def __init__(self, key: str) -> None:
        self._id, _ = _derive(key)
        self._ciphers = dict(map(_derive, [key, os.environ.get("DEED_OLD_KEY") or key]))

    def seal(self, path: str, body: bytes) -> bytes:
        nonce = os.urandom(_NONCE_SIZE)
        return self._id + nonce + self._ciphers[self._id].encrypt(nonce, body, path.encode())

    def open(self, path: str, sealed: bytes) -> bytes | None:
        """Return the body, or None if it is under another key. Raise ValueError if it is damaged."""
        start = _ID_SIZE + _NONCE_SIZE
        if len(sealed) < start:
            raise ValueError("it is cut short")
        if (cipher := self._ciphers.get(sealed[:_ID_SIZE])) is None:
            return None
        try:
            return cipher.decrypt(sealed[_ID_SIZE:start], sealed[start:], path.encode())
        except InvalidTag as error:
            raise ValueError("it has changed") from error
