from argparse import ArgumentParser
from typing import Any

from django.core.management import BaseCommand, CommandError
from django_scopes import scope

from apps.accounts.keys import create_key
from apps.accounts.workspaces import create_owner
from apps.billing.entitlements import entitlements_of, set_plan
from apps.billing.models import Plan
from apps.core.errors import Refusal


class Command(BaseCommand):
    help = "Creates an account with a workspace, and prints an API key as its last word."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")
        parser.add_argument("--plan", choices=Plan.values, help="set this plan by hand")

    def handle(self, *, email: str, plan: str | None, **_: Any) -> None:
        try:
            member = create_owner(email=email)
        except Refusal as refusal:
            raise CommandError(refusal.detail) from None
        with scope(workspace=member.workspace_id):
            if plan:
                set_plan(workspace=member.workspace, plan=Plan(plan))
            label = entitlements_of(member.workspace).plan.label
        self.stdout.write(f"Created {member.user.email} on {label}.")
        self.stdout.write('To use the web admin, choose "Forgot your password?" on its sign-in page.')
        self.stdout.write(f"API key: {create_key(member=member, name='create_owner')}")
