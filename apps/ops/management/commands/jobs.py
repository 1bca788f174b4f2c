from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from apps.core.jobs.parked import parked_jobs, retry


class Command(BaseCommand):
    help = "Lists the jobs that kept crashing and are parked, or has them run again."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--retry", nargs="*", type=int, metavar="ID", dest="ids", help="these jobs; with no id, all"
        )

    def handle(self, *, ids: list[int] | None, **_: Any) -> None:
        jobs = parked_jobs().filter(id__in=ids) if ids else parked_jobs()
        if unknown := sorted({*(ids or ())} - {job.id for job in jobs}):
            raise CommandError(f"No parked job has the id {unknown[0]}. `remembot jobs` lists them. None was retried.")
        if not jobs:
            self.stdout.write("No job is parked.")
        elif ids is not None:
            self.stdout.write(f"Jobs that will run again within seconds: {retry(jobs)}.")
        else:
            row = "{:<10} {:<18} {:<17} {:<36} {}".format
            self.stdout.write(row("ID", "KIND", "PARKED (UTC)", "SUBJECT", "WORKSPACE"))
            for job in jobs:
                self.stdout.write(row(job.id, job.kind, f"{job.parked_at:%F %R}", str(job.subject), job.workspace_id))
            self.stdout.write(
                "The log has each one's errors under its subject. `remembot jobs --retry` runs them again."
            )
