from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from apps.accounts.signup import awaits_first_account
from apps.ops.startup_notes import first_account_note
from config.hosts import DEFAULT_SITE


class Command(BaseCommand):
    help = "Prints the link that makes the first account of a service that other machines can reach."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--site", default=DEFAULT_SITE, help="the address, if PUBLIC_URL is not set")

    def handle(self, *, site: str, **_: Any) -> None:
        if not awaits_first_account():
            raise CommandError(
                "The first account exists. For more, invite people, run create_owner or set SIGNUP_OPEN."
            )
        self.stdout.write(first_account_note(site))
