"""The one client of file storage: the disk, or an S3 bucket."""

import io
import logging
import random
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import IO
from uuid import UUID, uuid4

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.db.models.functions import Now
from django.utils.translation import gettext as _

from apps.core import standby
from apps.core.database import fetch, relations_to, release_connection
from apps.core.errors import Refusal
from apps.core.models import StoredFile

logger = logging.getLogger(__name__)

FAILURES_IN_A_SWEEP = 3
LONGEST_WRITE = timedelta(hours=6)
BACKUP_LOCK = 7_301_001  # The id of an advisory lock. While a backup holds it, no file is deleted.


class StorageIsDown(Refusal):
    code = "storage_down"

    def __init__(self) -> None:
        super().__init__(_("File storage is not working. Whoever runs this service will find the details in its log."))


class FileIsGone(Refusal):
    code = "file_gone"

    def __init__(self) -> None:
        super().__init__(_("The file is no longer in storage. Upload it again."))


@contextmanager
def storing(content: IO[bytes], workspace_id: UUID) -> Iterator[StoredFile]:
    """Writes the file, then opens a transaction for a row to refer to it. If none does, `sweep_files` deletes it."""
    stored = StoredFile.objects.create(workspace_id=workspace_id)
    try:
        with _storage_errors():
            content.seek(0)
            default_storage.save(stored.path, content)
        with transaction.atomic():
            yield stored
    finally:
        StoredFile.objects.filter(id=stored.id).update(claimed=True)


def open_file(stored: StoredFile) -> IO[bytes]:
    with _storage_errors():
        file = default_storage.open(stored.path)
        file.seek(0)  # S3 files are fetched lazily, and a failure must be raised inside this block.
        return file


@contextmanager
def on_disk(stored: StoredFile) -> Iterator[Path]:
    with open_file(stored) as file:
        if not settings.S3:
            yield Path(default_storage.path(stored.path))
            return
        with tempfile.NamedTemporaryFile(prefix="remembot-") as copy:
            shutil.copyfileobj(file, copy)
            copy.flush()
            yield Path(copy.name)


def sweep_files() -> None:
    """Deletes the files that no row refers to any more."""
    if settings.S3 and standby.is_on():  # The live installation may share the bucket, and still need them.
        return
    unnamed = StoredFile.objects.filter(Q(claimed=True) | Q(created_at__lt=Now() - LONGEST_WRITE))
    for relation in relations_to(StoredFile):
        naming = relation.related_model._base_manager.filter(**{relation.field.name: OuterRef("id")})
        unnamed = unnamed.filter(~Exists(naming))
    # Listed before the lock is tried, so that a backup which starts later sees no row referring to these files.
    orphans = list(unnamed[:1000])
    if orphans and fetch("SELECT pg_try_advisory_xact_lock(%(lock)s)", {"lock": BACKUP_LOCK}) != [(True,)]:
        return
    failures = 0
    for stored in random.sample(orphans, len(orphans)):  # Files that cannot be deleted must not always come first.
        try:
            with _storage_errors():
                default_storage.delete(stored.path)
        except StorageIsDown:
            if (failures := failures + 1) == FAILURES_IN_A_SWEEP:
                return
        else:
            stored.delete()


def is_stored(path: str) -> bool:
    with _storage_errors():
        return default_storage.exists(path)


def save_if_missing(path: str, content: IO[bytes]) -> bool:
    """Restores a file from a backup. Returns False if the path exists, since a path's content never changes."""
    with _storage_errors():
        return not default_storage.exists(path) and bool(default_storage.save(path, content))


def unsave(path: str) -> None:
    """Takes back a file that `save_if_missing` has just written. Any other is deleted only by `sweep_files`."""
    with suppress(StorageIsDown), _storage_errors():
        default_storage.delete(path)


def probe_storage() -> str:
    """Writes, reads and deletes a file. Returns what went wrong, if anything."""
    try:
        path = default_storage.save(f"probe-{uuid4()}", io.BytesIO(b"probe"))
        try:
            with default_storage.open(path) as file:
                return "" if file.read() == b"probe" else "A file came back changed."
        finally:
            default_storage.delete(path)
    except _failures() as error:
        return str(error)


@contextmanager
def _storage_errors() -> Iterator[None]:
    release_connection()
    try:
        yield
    except FileNotFoundError:
        raise FileIsGone from None
    except _failures() as error:
        logger.warning("File storage failed: %s", error)
        raise StorageIsDown from None


def _failures() -> tuple[type[Exception], ...]:
    if not settings.S3:
        return (OSError,)
    from boto3.exceptions import Boto3Error  # Imported late, so that a process without S3 never loads boto3.
    from botocore.exceptions import BotoCoreError, ClientError

    return (OSError, Boto3Error, BotoCoreError, ClientError)
