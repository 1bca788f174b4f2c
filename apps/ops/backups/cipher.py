"""Encrypting a backup's members under a passphrase: Argon2id makes the key, and Cobblestone encrypts each stream."""

import gzip
import io
import secrets
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

from cryptography.cobblestone import Cobblestone256Decryptor, Cobblestone256Encryptor
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id
from pydantic import BaseModel, Field

CHUNK = 1 << 20


class KeyRecipe(BaseModel):
    """How the passphrase becomes the key. The bounds keep a foreign file from taking all the memory or time."""

    salt: str = Field(default_factory=lambda: secrets.token_hex(16), pattern=r"^[0-9a-f]{32}$")
    iterations: int = Field(default=3, ge=1, le=100)
    lanes: int = Field(default=4, ge=1, le=64)
    memory_cost: int = Field(default=128 * 1024, ge=512, le=2 * 1024 * 1024)  # In KiB.

    def key_from(self, passphrase: str) -> bytes:
        # One keyboard writes "й" as one character, and another as two.
        typed = unicodedata.normalize("NFKC", passphrase).encode(errors="surrogateescape")
        return Argon2id(salt=bytes.fromhex(self.salt), length=32, **self.model_dump(exclude={"salt"})).derive(typed)


@contextmanager
def encrypting(target: IO[bytes], key: bytes, context: bytes) -> Iterator[IO[bytes]]:
    """Compresses first, since what is encrypted cannot be compressed. Only the same `context` decrypts it."""
    encryptor = Cobblestone256Encryptor(key, context)
    with gzip.GzipFile(fileobj=_Encrypting(target, encryptor), mode="wb", compresslevel=1, mtime=0) as plain:
        yield cast("IO[bytes]", plain)
    target.write(encryptor.finalize())


def decrypting(source: IO[bytes], key: bytes, context: bytes) -> IO[bytes]:
    """Reading raises InvalidTag for a wrong key or context, and for content that was changed or cut."""
    return cast("IO[bytes]", gzip.GzipFile(fileobj=_Decrypting(source, Cobblestone256Decryptor(key, context))))


class _Encrypting(io.RawIOBase):
    def __init__(self, target: IO[bytes], encryptor: Cobblestone256Encryptor) -> None:
        self._target, self._encryptor = target, encryptor

    def write(self, data: Any) -> int:
        self._target.write(self._encryptor.update(data))
        return len(data)


class _Decrypting(io.RawIOBase):
    def __init__(self, source: IO[bytes], decryptor: Cobblestone256Decryptor) -> None:
        self._source, self._decryptor = source, decryptor
        self._ready, self._ended = io.BytesIO(), False

    def readinto(self, buffer: Any) -> int:
        while not (count := self._ready.readinto(buffer)) and not self._ended:
            chunk = self._source.read(CHUNK)
            self._ready = io.BytesIO(self._decryptor.update(chunk) if chunk else self._decryptor.finalize())
            self._ended = not chunk
        return count
