"""Mail that a job sends to a workspace's owners."""

import logging
from smtplib import SMTPRecipientsRefused
from typing import Any

from django.conf import settings
from django.core.mail import send_mail
from django.template.loader import render_to_string
from django.utils import translation

from apps.accounts.models import Member
from apps.accounts.roles import members
from apps.core.database import release_connection
from apps.core.jobs.leases import Lease, RetryLater
from apps.core.text import one_line

logger = logging.getLogger(__name__)

RETRY_SECONDS = 600
RETRY_FOR_SECONDS = 24 * 3600


def write_to_owners(lease: Lease, template: str, **context: Any) -> None:
    """Emails each owner; the template's first line is the subject. If all sends fail, retries for up to a day."""
    owners = [member.user for member in members().filter(role=Member.Role.OWNER)]
    release_connection()
    failures = 0
    for owner in owners:
        with translation.override(owner.language):
            subject, _, body = render_to_string(f"mail/{template}.txt", context).strip().partition("\n")
        try:
            send_mail(settings.ACCOUNT_EMAIL_SUBJECT_PREFIX + one_line(subject), body.strip(), None, [owner.email])
        except (OSError, ValueError) as error:
            logger.warning("An email to an owner was not sent: %s", type(error).__name__)
            failures += not isinstance(error, SMTPRecipientsRefused | ValueError)
    if failures and failures == len(owners) and lease.retrying_for < RETRY_FOR_SECONDS:
        raise RetryLater(RETRY_SECONDS)
