from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.template.defaultfilters import filesizeformat

from apps.ops.backups.saving import back_up
from apps.ops.home_lock import database_of
from apps.ops.supervisor import stoppable
from config import environment


class Command(BaseCommand):
    help = "Writes the database, the stored files and the keys into one file. The service may be running."
    requires_system_checks = ["remembot"]

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE", help="such as remembot.zip")

    def handle(self, *, file: Path, **_: Any) -> None:
        home = environment.home()
        with stoppable("Stopped. No backup was made."), database_of(home):
            manifest, lost = back_up(home, file)
        size = filesizeformat(file.stat().st_size)
        self.stdout.write(f"Saved {manifest.summary} to {file} ({size}). Keep it private.")
        if lost:
            raise CommandError(
                f"The backup lacks {len(lost)} of the stored files, such as {lost[0]}, because storage does not have "
                "them. If the service uses a bucket, run this with its S3_ settings."
            )
