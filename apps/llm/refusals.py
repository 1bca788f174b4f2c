"""Remembering that a provider refuses a workspace's own key, until the key next works, and telling the owners."""

from datetime import timedelta

from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from django_scopes import scope

from apps.accounts.emails import write_to_owners
from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import Lease, RetryLater
from apps.core.mail import public_address
from apps.llm.apps import KEY_REFUSED
from apps.llm.models import Duty, OwnKey
from apps.llm.routes import SavedKey, assignments

OF_A_KEY = ("own_model_key", "own_model_quota", "own_model_region")
BETWEEN_EMAILS = timedelta(hours=6)  # A key may work for one model and not for another, and so change with each call.


def note_outcome(key: SavedKey, failure: str) -> None:
    """Takes a call's cause of failure, or "". It costs a query only when the outcome differs from the last one."""
    refusal = failure and f"own_{failure}"
    if refusal == key.refusal or refusal not in ("", *OF_A_KEY):
        return
    with scope(workspace=key.workspace_id), transaction.atomic():
        # A key that was saved during the call is not the one that was refused.
        row = OwnKey.objects.filter(id=key.id, saved_at=key.saved_at).exclude(refusal=refusal)
        if row.update(refusal=refusal, refused_at=timezone.now() if refusal else None) and refusal:
            enqueue(KEY_REFUSED, key.id, key.workspace_id)


def tell_owners(lease: Lease) -> bool:
    untold = OwnKey.objects.filter(id=lease.subject).exclude(refusal="")
    if (key := untold.select_related("provider", "workspace").defer("secret").first()) is None:
        return False
    if key.refusal_told_at and key.refused_at and key.refusal_told_at >= key.refused_at:
        return False
    if key.refusal_told_at and (wait := key.refusal_told_at + BETWEEN_EMAILS - timezone.now()) > timedelta():
        raise RetryLater(wait.total_seconds())
    replies, link = assignments().get(Duty.REPLIES), public_address(reverse("models", args=[key.workspace_id]))
    write_to_owners(lease, "key_refused", key=key, stops_replies=replies and replies.key_id == key.id, link=link)
    untold.update(refusal_told_at=timezone.now())
    return False
