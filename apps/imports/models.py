import uuid

from django.db import models
from django.utils import timezone

from apps.accounts.models import Member, TenantModel
from apps.bots.causes import explain
from apps.bots.models import Bot
from apps.core.models import StoredFile
from apps.core.progress import Status


class Import(TenantModel):
    """One uploaded history. It is also the record of who confirmed its participants' consent, and when."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+")
    member = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+")
    name = models.TextField()
    file = models.ForeignKey(StoredFile, models.PROTECT, null=True, related_name="+", help_text="Dropped at the end.")
    status = models.TextField(choices=Status, default=Status.PENDING)
    cause = models.TextField(blank=True)
    detail = models.TextField(blank=True, help_text="Where in the file the trouble is.")
    percent = models.PositiveSmallIntegerField(default=0)
    chats = models.PositiveIntegerField(default=0)
    messages = models.PositiveBigIntegerField(default=0, help_text="Those that were new.")
    created_at = models.DateTimeField(default=timezone.now)

    @property
    def explanation(self) -> str:
        return f"{explain(self.cause)} {self.detail}".strip()
