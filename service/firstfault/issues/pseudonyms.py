"""Keyed hashes of user and session ids. They can be counted and looked up, but not read or guessed."""

from hashlib import blake2b
from unicodedata import normalize

HASH_BYTES = 8


class Pseudonyms:
    def __init__(self, key: str) -> None:
        self._key = blake2b(key.encode()).digest()
        self.fingerprint = self._hash("", b"key").hex()
        """It shows whether two keys are the same, and nothing else."""

    def user(self, user_id: str) -> bytes:
        return self._hash(user_id, b"user")

    def session(self, session_id: str) -> bytes:
        return self._hash(session_id, b"session")

    def source(self, name: str) -> bytes:
        return self._hash(name, b"source")

    def _hash(self, text: str, purpose: bytes) -> bytes:
        data = normalize("NFC", text.strip()).encode(errors="replace")
        return blake2b(data, digest_size=HASH_BYTES, key=self._key, person=purpose).digest()
