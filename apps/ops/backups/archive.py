"""The backup's format: a zip, whose checksums reveal damage and whose central directory reveals truncation."""

import json
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Annotated

from django.core.management import CommandError
from pydantic import BaseModel, StringConstraints, TypeAdapter

FORMAT = 1
MANIFEST = "remembot-backup.json"
SECRETS = "secrets.json"
CHUNK = 1 << 20

# What zipfile raises, depending on which byte is wrong.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, NotImplementedError, RuntimeError, OSError)


class Table(BaseModel):
    name: str
    columns: list[str]
    rows: int = 0
    counters: dict[str, int] = {}  # By column, the last number that its sequence gave.

    @property
    def member(self) -> str:
        return f"database/{self.name}.tsv"


class Manifest(BaseModel):
    format: int = FORMAT
    made_at: datetime
    migrations: list[tuple[str, str]]
    tables: list[Table]
    files: list[Annotated[str, StringConstraints(pattern=r"^[0-9a-f-]{36}/[0-9a-f-]{36}$")]]

    @property
    def summary(self) -> str:
        rows, files = sum(table.rows for table in self.tables), len(self.files)
        return f"{rows:,} rows, {files:,} {'file' if files == 1 else 'files'} and the keys"


def member_of(stored_path: str) -> str:
    return f"files/{stored_path}"


class Writer:
    def __init__(self, zipped: zipfile.ZipFile) -> None:
        self._zip = zipped

    def add(self, member: str) -> IO[bytes]:
        # The member's size is not known yet, and may be over 2 GB.
        return self._zip.open(member, "w", force_zip64=True)

    def finish(self, manifest: Manifest, secrets: dict[str, str]) -> None:
        self._zip.writestr(SECRETS, json.dumps(secrets, indent=2))
        self._zip.writestr(MANIFEST, manifest.model_dump_json())


@contextmanager
def writing(path: Path) -> Iterator[Writer]:
    """Writes a backup to `path` atomically, in a file that only its owner can read."""
    if path.exists() and not _may_replace(path):
        raise CommandError(f"{path} exists and is not a Remembot backup. Name a new file, such as remembot.zip.")
    path = path.resolve()
    handle, draft = tempfile.mkstemp(prefix=f".{path.name}.", suffix=".part", dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
                yield Writer(zipped)
            file.flush()
            os.fsync(handle)
        Path(draft).replace(path)
    finally:
        Path(draft).unlink(missing_ok=True)


def _may_replace(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with zipfile.ZipFile(path) as zipped:
            return MANIFEST in zipped.namelist()
    except _DAMAGE:
        return path.stat().st_size == 0  # An empty file, such as one made by `mktemp`, may be replaced.


class Backup:
    """An open backup. It is read in full on opening, so that nothing is restored from a damaged one."""

    def __init__(self, zipped: zipfile.ZipFile) -> None:
        self._zip = zipped
        if MANIFEST not in zipped.namelist():
            raise KeyError(MANIFEST)
        described = TypeAdapter(dict[str, object]).validate_json(zipped.read(MANIFEST))
        if isinstance(version := described["format"], int) and version > FORMAT:
            raise CommandError(
                f"This backup has format {version}, and this Remembot reads up to {FORMAT}. Update Remembot first."
            )
        self.manifest = Manifest.model_validate(described)
        self.secrets = TypeAdapter(dict[str, str]).validate_json(zipped.read(SECRETS))
        for member in (*(table.member for table in self.manifest.tables), *map(member_of, self.manifest.files)):
            with self.open(member) as content:
                while content.read(CHUNK):
                    pass

    def open(self, member: str) -> IO[bytes]:
        return self._zip.open(member)


@contextmanager
def reading(path: Path) -> Iterator[Backup]:
    try:
        file = path.open("rb")
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}. Name the file that `backup` wrote.") from None
    with file:
        try:
            backup = Backup(zipfile.ZipFile(file))
        except _DAMAGE:
            raise CommandError(
                f"{path} is damaged, cut short, or not a Remembot backup. Nothing was restored. "
                "Copy it again, or take an earlier backup."
            ) from None
        yield backup
