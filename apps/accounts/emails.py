"""Mail to a workspace's owners. Each owner's copy is stored with a job of its own, so it is retried alone."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models.functions import Now
from django.template.loader import render_to_string
from django.utils import translation

from apps.accounts.apps import MAIL
from apps.accounts.models import Member
from apps.accounts.roles import owners
from apps.core import standby
from apps.core.database import through_outages
from apps.core.encryption import digest_of
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import Lease, RetryLater
from apps.core.mail import MailFailed, send_to
from apps.core.models import Mail

RETRY_SECONDS = 600
RETRY_FOR_SECONDS = 24 * 3600
KEPT = timedelta(days=2)


@transaction.atomic
def write_to_owners(lease: Lease, template: str, *, but: Collection[UUID] = (), **context: Any) -> list[UUID]:
    """Stores an email for each owner except the users in `but`, and returns the ids of those whom it is for.

    The template's first line is the subject. Nothing is sent here, so the caller can note in the same transaction that
    the owners are told.
    """
    standby.require_live()
    lease.check()
    recipients = list(owners().exclude(user__in=but))
    for owner in recipients:
        with translation.override(owner.user.language):
            text = render_to_string(f"mail/{template}.txt", context).strip()
        key = {"member_id": owner.id, "digest": digest_of(f"{lease.job_id} {text}")}
        # A run that died after its commit has stored this email already.
        if not (lease.crashes and Mail.objects.filter(**key).exists()):
            enqueue(MAIL, Mail.objects.create(**key, text=text).id, owner.workspace_id)
    return [owner.user_id for owner in recipients]


def mail_job(lease: Lease) -> bool:
    """Sends one stored email. A failure that may pass is retried for a day."""
    waiting = Mail.objects.filter(id=lease.subject).exclude(text="")
    if (mail := waiting.first()) and (owner := owners().filter(id=mail.member_id).first()):
        _send(mail, owner, lease)
    through_outages(lambda: waiting.update(text=""))
    return False


def prune_mail() -> None:
    Mail.objects.filter(created_at__lt=Now() - KEPT).delete()


def _send(mail: Mail, owner: Member, lease: Lease) -> None:
    subject, _, body = mail.text.partition("\n")
    lease.check()
    try:
        send_to(owner.user.email, subject, body.strip(), key=str(mail.id))
    except MailFailed as failure:
        if not failure.is_final and lease.retrying_for < RETRY_FOR_SECONDS:
            raise RetryLater(RETRY_SECONDS) from None
