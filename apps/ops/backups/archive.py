"""The backup's format: a zip, whose checksums reveal damage and whose central directory reveals truncation."""

import hashlib
import json
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime
from pathlib import Path
from typing import IO, Annotated

from cryptography.exceptions import InvalidTag
from django.core.management import CommandError
from pydantic import BaseModel, StringConstraints, TypeAdapter

from apps.ops.backups.cipher import CHUNK, KeyRecipe, decrypting, encrypting

FORMAT = 2
MANIFEST = "remembot-backup.json"
SECRETS = "secrets.json"
ENCRYPTED = ".gz.enc"

# What zipfile raises, depending on which byte is wrong.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, NotImplementedError, RuntimeError, OSError)


class Table(BaseModel):
    name: str
    columns: list[str]
    hidden: list[str] = []  # The columns whose values were encrypted with ENCRYPTION_KEYS on their way in.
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
    bucket: str = ""  # The name of the one that the files came from.
    encryption: KeyRecipe | None = None
    key_check: str = ""  # Something encrypted with ENCRYPTION_KEYS, to tell the right keys before anything is written.

    @property
    def has_keys(self) -> bool:
        return self.format == 1 or self.encryption is not None

    @property
    def summary(self) -> str:
        rows, files = f"{sum(table.rows for table in self.tables):,} rows", len(self.files)
        stored = f"{files:,} {'file' if files == 1 else 'files'}"
        return f"{rows}, {stored} and the keys" if self.has_keys else f"{rows} and {stored}"


def member_of(stored_path: str) -> str:
    return f"files/{stored_path}"


def earlier_with_keys(path: Path) -> Path:
    """Where a backup that holds the keys is kept, when one that lacks them takes its place."""
    return path.with_name(f"{path.stem}.with-keys{path.suffix}")


class Writer:
    """With a passphrase, it encrypts every member but the manifest. Without one, it leaves the keys out."""

    def __init__(self, zipped: zipfile.ZipFile, passphrase: str) -> None:
        self._zip = zipped
        self._recipe = KeyRecipe() if passphrase else None
        self._key = self._recipe.key_from(passphrase) if self._recipe else b""

    @contextmanager
    def add(self, member: str, context: bytes = b"") -> Iterator[IO[bytes]]:
        # The member's size is not known yet, and may be over 2 GB.
        with (
            self._zip.open(member + ENCRYPTED * bool(self._key), "w", force_zip64=True) as stored,
            encrypting(stored, self._key, context or member.encode()) if self._key else nullcontext(stored) as content,
        ):
            yield content

    def finish(self, manifest: Manifest, secrets: dict[str, str]) -> None:
        manifest.encryption = self._recipe
        described = manifest.model_dump_json().encode()
        if self._key:
            with self.add(SECRETS, _context_of_secrets(described)) as content:
                content.write(json.dumps(secrets).encode())
        self._zip.writestr(MANIFEST, described)


def _context_of_secrets(manifest: bytes) -> bytes:
    """The manifest cannot be encrypted, so the keys are tied to it: they open only while it is unchanged."""
    return hashlib.sha256(manifest).digest()


@contextmanager
def writing(path: Path, passphrase: str) -> Iterator[Writer]:
    """Writes a backup to `path` atomically, in a file that only its owner can read."""
    earlier, kept = _manifest_of(path), earlier_with_keys(path)
    # An empty file, such as one made by `mktemp`, may be replaced.
    if path.exists() and not (earlier or (path.is_file() and path.stat().st_size == 0)):
        raise CommandError(f"{path} exists and is not a Remembot backup. Name a new file, such as remembot.zip.")
    path = path.resolve()
    handle, draft = tempfile.mkstemp(prefix=f".{path.name}.", suffix=".part", dir=path.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            compression = zipfile.ZIP_STORED if passphrase else zipfile.ZIP_DEFLATED
            with zipfile.ZipFile(file, "w", compression, compresslevel=1) as zipped:
                yield Writer(zipped, passphrase)
            file.flush()
            os.fsync(handle)
        if not passphrase and earlier and (earlier.get("format") == 1 or earlier.get("encryption")):
            shutil.move(path, kept)
        Path(draft).replace(path)
        if passphrase and _manifest_of(kept):
            kept.unlink()
    finally:
        Path(draft).unlink(missing_ok=True)


def _manifest_of(path: Path) -> dict[str, object] | None:
    """None if the file is not a backup."""
    if not path.is_file():
        return None
    try:
        with zipfile.ZipFile(path) as zipped:
            return TypeAdapter(dict[str, object]).validate_json(zipped.read(MANIFEST))
    except _DAMAGE:
        return None


class Backup:
    """An open backup. It is read in full on opening, so that nothing is restored from a damaged one."""

    def __init__(self, zipped: zipfile.ZipFile, passphrase: Callable[[], str]) -> None:
        self._zip, raw = zipped, zipped.read(MANIFEST)
        described = TypeAdapter(dict[str, object]).validate_json(raw)
        if isinstance(version := described["format"], int) and version > FORMAT:
            raise CommandError(
                f"This backup has format {version}, and this Remembot reads up to {FORMAT}. Update Remembot first."
            )
        self.manifest = Manifest.model_validate(described)
        self._key = self.manifest.encryption.key_from(passphrase()) if self.manifest.encryption else b""
        self.secrets = self._read_secrets(raw) if self.manifest.has_keys else {}
        for member in (*(table.member for table in self.manifest.tables), *map(member_of, self.manifest.files)):
            with self.open(member) as content:
                while content.read(CHUNK):
                    pass

    @contextmanager
    def open(self, member: str, context: bytes = b"") -> Iterator[IO[bytes]]:
        with self._zip.open(member + ENCRYPTED * bool(self._key)) as stored:
            yield decrypting(stored, self._key, context or member.encode()) if self._key else stored

    def _read_secrets(self, manifest: bytes) -> dict[str, str]:
        try:
            with self.open(SECRETS, _context_of_secrets(manifest)) as content:
                return TypeAdapter(dict[str, str]).validate_json(content.read())
        except InvalidTag:  # Damage would have failed the zip's checksum first.
            raise CommandError(
                "Nothing was restored, because the passphrase is wrong, or the backup was edited. BACKUP_PASSPHRASE "
                "must be the one that it was made with."
            ) from None


@contextmanager
def reading(path: Path, passphrase: Callable[[], str]) -> Iterator[Backup]:
    """`passphrase` is called only for an encrypted backup."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise CommandError(f"Cannot read {path}: {error.strerror}. Name the file that `backup` wrote.") from None
    with file:
        try:
            backup = Backup(zipfile.ZipFile(file), passphrase)
        except (*_DAMAGE, InvalidTag):
            raise CommandError(
                f"{path} is damaged, cut short, or not a Remembot backup. Nothing was restored. "
                "Copy it again, or take an earlier backup."
            ) from None
        yield backup
