"""Secrets at rest. The first of ENCRYPTION_KEYS encrypts; any of them may decrypt."""

import base64
import functools
import hashlib
from typing import TYPE_CHECKING, Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.apps import apps
from django.conf import settings
from django.db import models

if TYPE_CHECKING:
    _TextField = models.TextField[str, str]
else:
    _TextField = models.TextField


class Undecryptable(Exception):
    pass


@functools.cache
def _cipher(*keys: str) -> MultiFernet:
    return MultiFernet([Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.encode()).digest())) for key in keys])


def encrypt(text: str) -> str:
    return _cipher(*settings.ENCRYPTION_KEYS).encrypt(text.encode()).decode()


def decrypt(sealed: str) -> str:
    try:
        return _cipher(*settings.ENCRYPTION_KEYS).decrypt(sealed.encode()).decode()
    except InvalidToken:
        raise Undecryptable from None


class EncryptedField(_TextField):
    def get_prep_value(self, value: str | None) -> str | None:
        return None if value is None else encrypt(value)

    def from_db_value(self, value: str | None, *_: Any) -> str | None:
        return None if value is None else decrypt(value)


def stored_secrets_are_readable() -> bool:
    try:
        for model in apps.get_models():
            if names := [field.name for field in model._meta.fields if isinstance(field, EncryptedField)]:
                list(model._base_manager.values_list(*names))
    except Undecryptable:
        return False
    return True


def digest_of(secret: str) -> str:
    """For a key or link that is only ever checked. It is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()
