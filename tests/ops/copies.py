"""Treating the tests' own database as a restored copy. test_backup.py has the real `restore`."""

import io

from django.core.management import call_command
from django.db import transaction
from django.utils import timezone
from django_scopes import scopes_disabled

from apps.core.standby import hold_jobs
from apps.ops.backups.standby import begin_standby
from tests.support import work


def restored():
    """From a backup that was made just now."""
    with scopes_disabled(), transaction.atomic():
        hold_jobs()
        begin_standby(timezone.now())


def go_live(*arguments):
    call_command("go_live", *arguments, stdout=(output := io.StringIO()))
    work()
    return output.getvalue()
