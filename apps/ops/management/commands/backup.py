from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.template.defaultfilters import filesizeformat

from apps.ops.backups.archive import earlier_with_keys
from apps.ops.backups.passphrase import HOW_TO_SET, new_passphrase
from apps.ops.backups.saving import back_up
from apps.ops.home_lock import database_of
from apps.ops.supervisor import stoppable
from config import environment
from config.home import Home


class Command(BaseCommand):
    help = "Writes the database, the stored files and the keys into one file, encrypted with BACKUP_PASSPHRASE."
    requires_system_checks = ["remembot"]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help="such as remembot.zip")

    def handle(self, *, file: Path, **_: Any) -> None:
        home = environment.home()
        with stoppable("Stopped. No backup was made."):
            passphrase = new_passphrase()
            with database_of(home):
                manifest, lost = back_up(home, file, passphrase)
        size = filesizeformat(file.stat().st_size)
        care = "It is encrypted, and only its passphrase opens it." if passphrase else "Keep it private."
        self.stdout.write(f"Saved {manifest.summary} to {file} ({size}). {care}")
        troubles = [] if passphrase else [_without_keys(file, home)]
        if lost:
            troubles.append(
                f"The backup lacks {len(lost)} of the stored files, such as {lost[0]}, because storage does not have "
                "them. If the service uses a bucket, run this with its S3_ settings."
            )
        if troubles:
            raise CommandError("\n".join(troubles))


def _without_keys(file: Path, home: Home) -> str:
    kept = earlier_with_keys(file)
    return (
        "The backup was saved, but it is not encrypted and lacks the keys, because it has no passphrase. "
        f"{HOW_TO_SET} Until then, keep a copy of SECRET_KEY and ENCRYPTION_KEYS, from your settings or from "
        f"{home.secrets_file}: without them, a restore loses every bot's token."
        + (f" The last backup that has the keys is kept as {kept}." if kept.exists() else "")
    )
