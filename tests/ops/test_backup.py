"""Backups of the tests' database, restored by the real command. test_up.py has the embedded Postgres's."""

import functools
import json
import os
import pty
import random
import secrets
import subprocess
import unicodedata
import zipfile
from urllib.parse import urlsplit

import psycopg
import pytest
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from apps.bots.models import Link
from apps.ops.backups import passphrase as asking
from apps.ops.backups.archive import MANIFEST, reading
from apps.ops.backups.cipher import KeyRecipe
from apps.ops.backups.saving import back_up
from config.home import Home, read_values
from tests.fakes.bucket import Bucket
from tests.ops.running import REMEMBOT, Running
from tests.support import catch_up, export_of, in_thread, routine
from tests.support import rows as rows_of

AWKWARD = "Name=Рекс\t🐕 \\N \\. \\ 'a' \"b\""
PASSPHRASE = "долгий зелёный конь"
_SCHEMA = """
SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
UNION ALL SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = 'public'::regnamespace
UNION ALL SELECT tablename || rowsecurity FROM pg_tables WHERE schemaname = 'public'
UNION ALL SELECT tgname || tgenabled::text FROM pg_trigger WHERE NOT tgisinternal
"""


class WatchedBucket(Bucket):
    on_fetch = None

    def handle(self, request, body):
        if request.command == "GET" and self.on_fetch:
            action, self.on_fetch = self.on_fetch, None
            in_thread(action)
        super().handle(request, body)

    @property
    def env(self):
        return {"S3_BUCKET": "b", "S3_ACCESS_KEY": "k", "S3_SECRET_KEY": "s", "S3_ENDPOINT_URL": self.url}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "копия 1.zip"


@pytest.fixture
def save(file, tmp_path):
    return lambda passphrase=PASSPHRASE: back_up(Home(tmp_path), file, passphrase)


@pytest.fixture
def elsewhere(tmp_path, model, telegram):
    """An empty home, and an empty database whose owner is no superuser, as at a hosting provider."""
    name, server = f"restored_{secrets.token_hex(4)}", urlsplit(os.environ["DATABASE_URL"])
    with psycopg.connect(server.geturl(), autocommit=True) as admin:
        admin.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{name}'")
        admin.execute(f"CREATE DATABASE {name} OWNER {name}")
        with psycopg.connect(server.geturl(), dbname=name) as database:
            database.execute("CREATE EXTENSION vector")
        running = Running(tmp_path, model, telegram)
        running.env["DATABASE_URL"] = f"postgres://{name}:{name}@{server.netloc.partition('@')[2]}/{name}"
        running.env["BACKUP_PASSPHRASE"] = PASSPHRASE
        yield running
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def ours():
    return psycopg.connect(**connection.get_connection_params())


def theirs(running):
    return psycopg.connect(running.env["DATABASE_URL"], options="-c timezone=UTC")


def contents(connecting):
    """Every row of every table, with the schema."""
    with connecting as database:
        tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
        # A restore sets these anew.
        tables = [table for table in tables if table != ("core_standby",)]
        row = "to_jsonb(one) - 'route' - 'applied' - 'run_at'"
        row = f"({row} - CASE '{{0}}' WHEN 'django_migrations' THEN 'id' ELSE '' END)::text"
        found = {name: sorted(database.execute(f"SELECT {row} FROM {{0}} AS one".format(name))) for (name,) in tables}
        return found | ({"schema": sorted(database.execute(_SCHEMA))} if tables else {})


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def rewrite(file, member, change):
    with zipfile.ZipFile(file) as old:
        members = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(file, "w") as new:
        for name, content in members.items():
            new.writestr(name, change(content) if name == member else content)


def as_format_1(file):
    """Turns a backup that has no passphrase into one as the first release wrote them."""
    rewrite(file, MANIFEST, lambda content: json.dumps(json.loads(content) | {"format": 1}))
    with zipfile.ZipFile(file, "a") as zipped:
        zipped.writestr("secrets.json", json.dumps({"SECRET_KEY": "for-tests", "ENCRYPTION_KEYS": "for-tests"}))


def unzipped(file):
    with zipfile.ZipFile(file) as zipped:
        return b"".join(map(zipped.read, zipped.namelist()))


def test_backup_of_a_busy_service_restores_as_one_moment(keeper, owner, settings, save, file, elsewhere):
    bucket = WatchedBucket()
    settings.S3 = {"bucket_name": "b", "access_key": "k", "secret_key": "s", "endpoint_url": bucket.url}
    settings.STORAGES = settings.STORAGES | {"default": {"BACKEND": "apps.core.s3.Bucket", "OPTIONS": settings.S3}}
    keeper.ask(AWKWARD)
    keeper.ask("two\nlines\r\n\\.\n")
    keeper.rule("Walks", "Twice a day.")
    documents = [keeper.upload(f"{word}.txt", word.encode()) for word in ("first", "second")]
    keeper.upload("result.json", export_of(["hello", "there"]), "imports")
    catch_up()
    rows, stored = contents(ours()), {path.removeprefix("/b/"): content for path, content in bucket.files.items()}

    def go_on_working():
        keeper.write("later", chat=2)
        for document in documents:
            owner.call("DELETE", f"documents/{document['id']}/")
        routine("core.files.sweep_files")

    bucket.on_fetch = go_on_working
    assert save()[1] == []
    assert file.stat().st_mode & 0o777 == 0o600
    routine("core.files.sweep_files")
    assert (len(keeper.chats()), len(stored), bucket.files) == (3, 2, {})

    assert "lacks a key" in elsewhere.run("restore", file, ENCRYPTION_KEYS="another").stderr
    done = elsewhere.run("restore", file)
    assert done.returncode == 0, done.stderr
    home = Home(elsewhere.folder / "home")
    assert "restored copy on standby" in done.stdout
    assert contents(theirs(elsewhere)) == rows
    assert files_in(home.files_folder) == stored
    assert read_values(home.secrets_file) == {"SECRET_KEY": "for-tests", "ENCRYPTION_KEYS": "for-tests"}
    assert not any(path.stat().st_mode & 0o077 for path in (home.secrets_file, *home.files_folder.rglob("*")))

    assert "is not empty: it has secrets.json, files" in elsewhere.run("restore", file).stderr
    assert "database is not empty" in elsewhere.run("restore", file, REMEMBOT_HOME=str(home.path / "new")).stderr
    assert contents(theirs(elsewhere)) == rows


def test_backup_of_an_older_release_is_restored_whole_and_migrated_or_not_at_all(keeper, save, file, elsewhere):
    keeper.ask("Name=Rex")
    keeper.upload("a.txt", b"kept")
    rows, bucket = contents(ours()), WatchedBucket()
    try:
        MigrationExecutor(connection).migrate([("cards", None)])
        assert "cards" not in {app for app, _ in save("")[0].migrations}
    finally:
        call_command("migrate", verbosity=0)

    as_format_1(file)
    whole = file.read_bytes()
    rewrite(file, "database/telegram_connection.tsv", lambda _: b"not a row\n")
    assert "Nothing was restored" in elsewhere.run("restore", file, **bucket.env).stderr
    assert (contents(theirs(elsewhere)), bucket.files, files_in(elsewhere.folder / "home")) == (
        {},
        {},
        {"up.lock": b""},
    )

    file.write_bytes(whole)
    done = elsewhere.run("restore", file, **bucket.env)
    assert done.returncode == 0, done.stderr
    restored = contents(theirs(elsewhere))
    for part in ("schema", "django_migrations", "chats_message", "memory_entry", "knowledge_document"):
        assert restored[part] == rows[part] != []
    assert list(bucket.files.values()) == [b"kept"]


@pytest.mark.parametrize("first_format", [False, True])
def test_file_erased_from_a_shared_bucket_returns_only_with_go_live(bot, settings, save, file, elsewhere, first_format):
    bucket = WatchedBucket()
    settings.S3 = {"bucket_name": "b", "access_key": "k", "secret_key": "s", "endpoint_url": bucket.url}
    settings.STORAGES = settings.STORAGES | {"default": {"BACKEND": "apps.core.s3.Bucket", "OPTIONS": settings.S3}}
    erased, kept = bot.upload("a.txt", b"erased"), [b"kept"] * first_format
    if first_format:
        bot.upload("b.txt", b"kept")
        save("")
        rewrite(file, MANIFEST, lambda content: json.dumps(json.loads(content) | {"bucket": ""}))
        as_format_1(file)
    else:
        save()
    bot.owner.call("DELETE", f"documents/{erased['id']}/")
    routine("core.files.sweep_files")

    assert "no longer has: 1." in elsewhere.run("restore", file, **bucket.env).stdout
    assert list(bucket.files.values()) == kept
    assert "now the live one" in elsewhere.run("go_live", **bucket.env).stdout
    assert list(bucket.files.values()) == [*kept, b"erased"]
    assert b"erased" not in files_in(elsewhere.folder / "home").values()


def test_damaged_cut_foreign_and_newer_files_are_refused(bot, save, file, elsewhere, monkeypatch):
    slow = KeyRecipe.key_from
    once = functools.cache(lambda recipe, passphrase: slow(KeyRecipe.model_validate_json(recipe), passphrase))
    monkeypatch.setattr(KeyRecipe, "key_from", lambda recipe, passphrase: once(recipe.model_dump_json(), passphrase))
    bot.upload("a.txt", b"kept")
    save()
    whole, chance = file.read_bytes(), random.Random(8)

    def content_of(backup, member):
        with backup.open(member) as content:
            return content.read()

    def read(content):
        file.write_bytes(content)
        try:
            with reading(file, lambda: PASSPHRASE) as backup:
                members = [table.member for table in backup.manifest.tables] + [f"files/{backup.manifest.files[0]}"]
                return backup.manifest, backup.secrets, [content_of(backup, member) for member in members]
        except CommandError as error:
            return "damaged, cut short, or not a Remembot backup" in str(error)

    original = read(whole)
    for place in chance.sample(range(len(whole)), 150):
        assert read(whole[:place]) is True
        # Some bytes, such as a member's date, mean nothing.
        assert read(whole[:place] + bytes([whole[place] ^ 1 << chance.randrange(8)]) + whole[place + 1 :]) in (
            True,
            original,
        )
    assert read(b"") is read(b"PGDMP") is True

    for change, words in (
        ({"files": ["../../outside"]}, "is damaged"),
        ({"format": 3, "tables": "elsewhere"}, "has format 3"),
        ({"encryption": {"memory_cost": 2**31}}, "is damaged"),
        ({"files": []}, "the backup was edited"),
    ):
        file.write_bytes(whole)
        rewrite(file, MANIFEST, lambda content, change=change: json.dumps(json.loads(content) | change))
        assert words in elsewhere.run("restore", file).stderr
    save("")
    rewrite(file, MANIFEST, lambda content: json.dumps(json.loads(content) | {"migrations": [["chats", "9999_later"]]}))
    assert "A newer Remembot" in elsewhere.run("restore", file).stderr
    assert not (elsewhere.folder / "home").exists()


def test_backup_that_fails_leaves_the_earlier_one_and_never_replaces_another_file(bot, settings, save, file):
    file.write_text("OPENAI_API_KEY=sk-1")
    with pytest.raises(CommandError, match="is not a Remembot backup"):
        save()
    file.unlink()
    save()
    save()
    before = files_in(file.parent)
    settings.ENCRYPTION_KEYS = ["not the service's"]
    with pytest.raises(CommandError, match="ENCRYPTION_KEYS cannot read"):
        save()
    assert files_in(file.parent) == before
    with pytest.raises(CommandError, match=r"Cannot write .*: No such file or directory"):
        back_up(Home(file.parent), file.parent / "missing" / "a.zip", PASSPHRASE)


def test_file_that_storage_has_lost_is_named_and_the_rest_is_saved(bot, settings, save):
    for word in ("kept", "lost"):
        bot.upload(f"{word}.txt", word.encode())
    paths = {content: path for path, content in files_in(settings.MEDIA_ROOT).items()}
    (settings.MEDIA_ROOT / paths[b"lost"]).unlink()
    manifest, lost = save()
    assert (manifest.files, lost) == ([paths[b"kept"]], [paths[b"lost"]])


@pytest.fixture
def credentials(keeper, owner):
    """What would let a backup's reader into the live service."""
    keeper.ask("Name=Rex")
    owner.call("POST", f"bots/{keeper.id}/invite-links/", {"name": "Friends"})
    invitation = owner.call("POST", "invitations/", {"email": "new@example.com", "role": "owner"})["link"]
    found = [owner.browser().session.session_key, rows_of(Link).get().code, invitation.split("/")[-2], owner.key]
    return [secret.encode() for secret in (*found, keeper.account.token, "for-tests")]


def test_encrypted_backup_shows_nothing_and_opens_only_with_its_passphrase(credentials, save, file, elsewhere):
    save()
    assert [secret for secret in (*credentials, b"Name=Rex") if secret in unzipped(file)] == []
    assert "Set BACKUP_PASSPHRASE" in elsewhere.run("restore", file, BACKUP_PASSPHRASE="").stderr
    assert "passphrase is wrong" in elsewhere.run("restore", file, BACKUP_PASSPHRASE="another one").stderr
    assert "has its keys" in elsewhere.run("restore", file, "--keys-are-lost").stderr
    assert (contents(theirs(elsewhere)), (elsewhere.folder / "home").exists()) == ({}, False)

    keyboard, terminal = pty.openpty()
    options = {"env": elsewhere.env | {"BACKUP_PASSPHRASE": ""}, "cwd": elsewhere.folder, "start_new_session": True}
    with subprocess.Popen([REMEMBOT, "restore", file], stdin=terminal, stderr=subprocess.PIPE, **options) as restoring:
        assert restoring.stderr.read(10) == b"The backup"
        os.write(keyboard, unicodedata.normalize("NFD", f"{PASSPHRASE}\n").encode())
        assert restoring.wait(180) == 0
    os.close(keyboard), os.close(terminal)
    restored = contents(theirs(elsewhere))
    assert (restored["bots_link"], restored["django_session"]) == (contents(ours())["bots_link"], [])


def test_job_without_a_passphrase_saves_all_but_the_secrets_and_says_what_to_set(credentials, settings, file):
    settings.BACKUP_PASSPHRASE = PASSPHRASE
    call_command("backup", file)
    with_keys, kept = file.read_bytes(), file.with_suffix(".with-keys.zip")
    settings.BACKUP_PASSPHRASE = ""
    for _night in range(2):
        with pytest.raises(CommandError, match=r"was saved, but .* Set BACKUP_PASSPHRASE .* is kept as"):
            call_command("backup", file)
    assert [secret for secret in (*credentials, b"Name=Rex") if secret in unzipped(file)] == [b"Name=Rex"]
    assert kept.read_bytes() == with_keys

    settings.BACKUP_PASSPHRASE = "short"
    with pytest.raises(CommandError, match="needs 12 characters"):
        call_command("backup", file)
    settings.BACKUP_PASSPHRASE = PASSPHRASE
    call_command("backup", file)
    assert not kept.exists()


def test_backup_without_keys_restores_whole_with_the_originals(credentials, save, file, elsewhere):
    save("")
    for keys in ("", "another"):
        assert "it lacks the keys" in elsewhere.run("restore", file, ENCRYPTION_KEYS=keys).stderr
    done = elsewhere.run("restore", file, ENCRYPTION_KEYS="for-tests", SECRET_KEY="for-tests")
    assert done.returncode == 0, done.stderr
    assert contents(theirs(elsewhere)) == contents(ours()) | {"django_session": []}
    assert set(read_values(elsewhere.folder / "home" / "secrets.json").values()) == {"for-tests"}


def test_backup_whose_keys_are_lost_restores_all_that_does_not_need_them(credentials, save, file, elsewhere):
    save("")
    done = elsewhere.run("restore", file, "--keys-are-lost")
    assert "must enter their bots' tokens" in done.stdout, done.stderr
    restored, original = contents(theirs(elsewhere)), contents(ours())
    lost = {name for name in original if restored[name] != original[name]}
    assert lost == {"telegram_connection", "telegram_seenupdate", "bots_link", "django_session"}


def test_prompt_that_nobody_answers_does_not_hang_a_nightly_job(settings, monkeypatch):
    keyboard, terminal = pty.openpty()
    with os.fdopen(keyboard), os.fdopen(terminal) as stdin:
        settings.BACKUP_PASSPHRASE = ""
        monkeypatch.setattr("sys.stdin", stdin)
        monkeypatch.setattr("getpass.getpass", lambda prompt: stdin.readline())
        monkeypatch.setattr(asking, "SECONDS_TO_TYPE", 1)
        assert asking.new_passphrase() == ""
