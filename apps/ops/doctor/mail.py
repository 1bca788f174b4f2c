"""Checks that emails can be sent, since signing up requires one."""

from collections.abc import Iterator

from django.conf import settings
from django.core.mail import get_connection

from apps.core.mail import mail_is_set_up
from apps.ops.doctor.findings import Finding, failure, ok, skipped


def mail() -> Iterator[Finding]:
    if not mail_is_set_up():
        yield skipped("Mail", "EMAIL_URL is not set, so emails are only printed.")
        return
    try:
        with get_connection():
            pass
    except (OSError, ValueError) as error:
        yield failure("Mail", f"The server does not let us in. {error}", "Correct EMAIL_URL.")
    else:
        yield ok("Mail", f"The server lets us in. Emails come from {settings.DEFAULT_FROM_EMAIL} (EMAIL_FROM).")
