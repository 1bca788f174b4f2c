from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand

from apps.ops.backups.files import held_files
from apps.ops.backups.restoring import restore
from apps.ops.backups.standby import NOTICE
from apps.ops.supervisor import stoppable
from config import environment


class Command(BaseCommand):
    help = "Restores a backup into an empty REMEMBOT_HOME, and into DATABASE_URL if that is set."
    requires_system_checks = ["remembot"]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help="what `remembot backup` wrote")
        parser.add_argument(
            "--keys-are-lost",
            action="store_true",
            help="for a backup without keys: restore all but tokens, own keys, synced accounts, links and tombstones",
        )

    def handle(self, *, file: Path, keys_are_lost: bool, **_: Any) -> None:
        home = environment.home()
        with stoppable("Stopped. Nothing was restored."):
            manifest = restore(home, file, self.stdout.write, keys_are_lost=keys_are_lost)
        self.stdout.write(f"Restored {manifest.summary}, as of {manifest.made_at:%Y-%m-%d %H:%M} UTC.")
        self.stdout.write(f"The keys are in {home.secrets_file}. A backup holds no other settings, such as your .env.")
        if keys_are_lost:
            self.stdout.write(
                "They are new. Owners must enter their bots' tokens and their own keys again, "
                "sign synced accounts in, and make new invite links. "
                "Tombstones no longer match, so an import can bring back people who were erased."
            )
        if held := held_files(home):
            self.stdout.write(
                f"Files that the original's bucket no longer has: {len(held)}. They wait in {home.held_files_folder}, "
                "and `remembot go_live` puts them back, so run it with this home."
            )
        self.stdout.write(f"\n{NOTICE}")
