import logging
import os
import sys
import textwrap
from argparse import ArgumentParser
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

from django.core.management import BaseCommand, CommandError

from apps.ops.doctor.checks import examine
from apps.ops.doctor.findings import Level
from apps.ops.doctor.live.checks import examine_live
from apps.ops.supervisor import stoppable
from config import environment


class Command(BaseCommand):
    help = "Checks the servers, workers, webhooks, storage, models and Stripe, and names the fix for what is wrong."
    requires_system_checks = []  # The doctor reports wrong settings itself.

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--live",
            action="store_true",
            help="instead, try a reply, a memory update, a tool call, the provider's cache, a Telegram message and a "
            "test Checkout. It first says what that will spend and send, and asks",
        )
        parser.add_argument("--bot", default="", metavar="USERNAME", help="with --live: the connected bot that sends")
        parser.add_argument("--chat", type=int, metavar="ID", help="with --live: the Telegram chat that it sends to")
        parser.add_argument("--yes", action="store_true", help="with --live: do not ask")

    def handle(self, *, live: bool, bot: str, chat: int | None, yes: bool, **_: Any) -> None:
        if not live and (bot or chat is not None or yes):
            raise CommandError("--bot, --chat and --yes go with --live.")
        if bool(bot) != (chat is not None):
            raise CommandError("--bot and --chat go together. Give both, or neither to send no message.")
        home, confirm = environment.home(), partial(self.confirm, ask=not yes)
        checks = examine_live(home, bot=bot, chat=chat, confirm=confirm) if live else examine(home)
        logging.disable(logging.WARNING)  # The clients' warnings would repeat the findings.
        styles = {Level.FAILURE: self.style.ERROR, Level.WARNING: self.style.WARNING}
        counts: Counter[Level] = Counter()
        with stoppable("Stopped."), closing(checks) as findings:
            for finding in findings:
                counts[finding.level] += 1
                self.show(str(finding), styles.get(finding.level))
        self.show(f"\nFailures: {counts[Level.FAILURE]}. Warnings: {counts[Level.WARNING]}.")
        if counts[Level.FAILURE]:
            sys.exit(1)

    def confirm(self, effects: list[str], *, ask: bool) -> None:
        lines = (textwrap.fill(effect, 100, initial_indent="  - ", subsequent_indent="    ") for effect in effects)
        self.show("\n".join(["This will:", *lines, "Nothing is stored in any workspace.\n\n"]))
        try:
            agreed = not ask or input("Go on? [y/N] ").strip().lower() in ("y", "yes")
        except EOFError:
            agreed = False
        if not agreed:
            raise CommandError("Nothing was spent or sent. To go on without the question, add --yes.")

    def show(self, text: str, style: Callable[[str], str] | None = None) -> None:
        try:
            self.stdout.write(text, style)
            self.stdout.flush()
        # `head` or `grep -q` has closed the pipe. The checks go on, since the exit status must be right.
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.stdout.fileno())
