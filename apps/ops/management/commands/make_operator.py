from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError

from apps.accounts.workspaces import user_with
from apps.core.errors import Refusal


class Command(BaseCommand):
    help = "Lets an account open Django's admin at /admin/, where it sees every workspace."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")

    def handle(self, *, email: str, **_: Any) -> None:
        try:
            user = user_with(email)
        except Refusal as refusal:
            raise CommandError(refusal.detail) from None
        user.is_superuser = True
        user.save(update_fields=["is_superuser"])
        self.stdout.write(f"{user.email} can now open /admin/.")
