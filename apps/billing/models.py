from django.db import models
from django.db.models.functions import Now

from apps.accounts.models import TenantModel


class Plan(models.TextChoices):
    FREE = "free"
    PLUS = "plus"


class Grant(TenantModel):
    """A plan set by hand."""

    plan = models.TextField(choices=Plan)
    until = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace"], name="one_grant_per_workspace")]


class Purpose(models.TextChoices):
    REPLY = "reply"
    MEMORY = "memory"
    SUMMARY = "summary"


class Usage(TenantModel):
    """One call to a model. Bot and chat are plain ids, so that the row survives their erasure."""

    bot_id = models.UUIDField()
    chat_id = models.UUIDField(null=True)
    purpose = models.TextField(choices=Purpose)
    model = models.TextField()
    input_tokens = models.PositiveIntegerField()
    output_tokens = models.PositiveIntegerField()
    milliseconds = models.PositiveIntegerField()
    failure = models.TextField(blank=True)
    at = models.DateTimeField(db_default=Now())

    class Meta:
        indexes = [models.Index(fields=["workspace", "at"], name="usage_by_time")]
