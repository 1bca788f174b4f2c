from django.db import models
from django.utils import timezone

from apps.accounts.models import TenantModel
from apps.chats.models import Message


class RecentCall(TenantModel):
    """Ties a request to the OpenAI endpoint to the message that it stored, for as long as a retry may come."""

    digest = models.UUIDField(primary_key=True, help_text="Keyed, of the API key and the request.")
    message = models.ForeignKey(Message, models.CASCADE, related_name="+")
    started_at = models.DateTimeField(default=timezone.now)
    ended_at = models.DateTimeField(null=True, help_text="When its caller was answered, left, or was told to retry.")
    answered = models.BooleanField(default=False)
