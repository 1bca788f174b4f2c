import logging
import os
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from typing import Any

from django.core.management import BaseCommand

from apps.ops.doctor.checks import examine
from apps.ops.doctor.findings import Level
from apps.ops.supervisor import stoppable
from config import environment


class Command(BaseCommand):
    help = "Checks the servers, workers, webhooks, storage, models and Stripe, and names the fix for what is wrong."
    requires_system_checks = []  # The doctor reports wrong settings itself.

    def handle(self, **_: Any) -> None:
        logging.disable(logging.WARNING)  # The clients' warnings would repeat the findings.
        styles = {Level.FAILURE: self.style.ERROR, Level.WARNING: self.style.WARNING}
        counts: Counter[Level] = Counter()
        with stoppable("Stopped."), closing(examine(environment.home())) as findings:
            for finding in findings:
                counts[finding.level] += 1
                self.show(str(finding), styles.get(finding.level))
        self.show(f"\nFailures: {counts[Level.FAILURE]}. Warnings: {counts[Level.WARNING]}.")
        if counts[Level.FAILURE]:
            sys.exit(1)

    def show(self, text: str, style: Callable[[str], str] | None = None) -> None:
        try:
            self.stdout.write(text, style)
            self.stdout.flush()
        # `head` or `grep -q` has closed the pipe. The checks go on, since the exit status must be right.
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.stdout.fileno())
