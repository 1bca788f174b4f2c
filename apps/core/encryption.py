"""Secrets at rest. The first of ENCRYPTION_KEYS encrypts; any of them may decrypt."""

import base64
import functools
import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.apps import apps
from django.conf import settings
from django.db import models

from config.home import read_values

if TYPE_CHECKING:
    _TextField = models.TextField[str, str]
else:
    _TextField = models.TextField


class Undecryptable(Exception):
    pass


def keys() -> tuple[str, ...]:
    """ENCRYPTION_KEYS, preceded by any key that `reencrypt --new-key` has added since this process started."""
    given = tuple(settings.ENCRYPTION_KEYS)
    try:
        file = settings.SECRETS_FILE.stat()
    except OSError:
        return given
    generated = _generated(settings.SECRETS_FILE, (file.st_ino, file.st_mtime_ns, file.st_size))
    return generated if generated[-len(given) :] == given else given


def keys_in(values: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(values.get("ENCRYPTION_KEYS", "").replace(",", " ").split())


@functools.lru_cache(maxsize=1)
def _generated(path: Path, version: tuple[int, ...]) -> tuple[str, ...]:
    return keys_in(read_values(path))


@functools.cache
def _cipher(*keys: str) -> MultiFernet:
    return MultiFernet([Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.encode()).digest())) for key in keys])


def encrypt(text: str) -> str:
    return _cipher(*keys()).encrypt(text.encode()).decode()


def decrypt(sealed: str) -> str:
    try:
        return _cipher(*keys()).decrypt(sealed.encode()).decode()
    except InvalidToken:
        raise Undecryptable from None


def under_newest_key(sealed: str) -> str:
    """Re-encrypts the value with the newest key. A value that already uses that key is returned unchanged."""
    try:
        _cipher(keys()[0]).decrypt(sealed.encode())
    except InvalidToken:
        return encrypt(decrypt(sealed))
    return sealed


class EncryptedField(_TextField):
    def get_prep_value(self, value: str | None) -> str | None:
        return None if value is None else encrypt(value)

    def from_db_value(self, value: str | None, *_: Any) -> str | None:
        return None if value is None else decrypt(value)


def encrypted_fields() -> Iterator[tuple[type[models.Model], EncryptedField]]:
    for model in apps.get_models():
        yield from ((model, field) for field in model._meta.fields if isinstance(field, EncryptedField))


def stored_secrets_are_readable() -> bool:
    try:
        for model, field in encrypted_fields():
            list(model._base_manager.values_list(field.name))
    except Undecryptable:
        return False
    return True


def digest_of(secret: str) -> str:
    """Hashes an API key or a link's secret. These have 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()
