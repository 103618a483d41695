"""Encrypts reports as the Go SDK does, by the SIV construction with HMAC-SHA-256 and SHAKE256."""

import hashlib
import hmac
import os

_ID_SIZE = 8
_KEY_SIZE = 32
_TAG_SIZE = 32


class _Seal:
    def __init__(self, api_key: str) -> None:
        derived = hashlib.shake_256(f"deed spool\n{api_key}".encode()).digest(_ID_SIZE + 2 * _KEY_SIZE)
        self.id, self._keys = derived[:_ID_SIZE], derived[_ID_SIZE:]

    def tag(self, path: str, body: bytes) -> bytes:
        return hmac.digest(self._keys[:_KEY_SIZE], f"{path}\n".encode() + body, "sha256")

    def xor(self, tag: bytes, text: bytes) -> bytes:
        """Encrypt or decrypt."""
        stream = hashlib.shake_256(self._keys[_KEY_SIZE:] + tag).digest(len(text))
        return (int.from_bytes(stream, "big") ^ int.from_bytes(text, "big")).to_bytes(len(text), "big")


class Seals:
    """Seals under the client's key, and opens under that or DEED_OLD_KEY."""

    def __init__(self, key: str) -> None:
        self._own = _Seal(key)
        self._by_id = {seal.id: seal for seal in (self._own, _Seal(os.environ.get("DEED_OLD_KEY") or key))}

    def seal(self, path: str, body: bytes) -> bytes:
        tag = self._own.tag(path, body)
        return self._own.id + tag + self._own.xor(tag, body)

    def open(self, path: str, sealed: bytes) -> bytes | None:
        """Return the body, or None if it is under another key. Raise ValueError if it is damaged."""
        start = _ID_SIZE + _TAG_SIZE
        if len(sealed) < start:
            raise ValueError("it is cut short")
        if (seal := self._by_id.get(sealed[:_ID_SIZE])) is None:
            return None
        tag = sealed[_ID_SIZE:start]
        body = seal.xor(tag, sealed[start:])
        if not hmac.compare_digest(tag, seal.tag(path, body)):
            raise ValueError("it has changed")
        return body
