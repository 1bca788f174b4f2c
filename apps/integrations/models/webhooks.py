import uuid
from datetime import timedelta
from urllib.parse import urlsplit

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import Member, TenantModel
from apps.bots.causes import explain
from apps.bots.models import Bot
from apps.core.encryption import EncryptedField

KEPT_FOR = timedelta(days=30)


class Event(models.TextChoices):
    PERSON_CREATED = "person.created", _("A new person wrote")
    MESSAGE_RECEIVED = "message.received", _("A person sent a message")
    MESSAGE_SENT = "message.sent", _("The bot or a member sent a message")
    MEMORY_UPDATED = "memory.updated", _("Memory changed")
    ALERT_FIRED = "alert.fired", _("An alert fired")
    HANDOFF_REQUESTED = "handoff.requested", _("A person is needed")
    PERSON_ERASED = "person.erased", _("A person was erased")
    TEST = "webhook.test", _("Test event")


CHOOSABLE = [(one.value, one.label) for one in Event if one != Event.TEST]


class Webhook(TenantModel):
    """An owner's address that is told of events."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, null=True, related_name="+", help_text="Null for every bot.")
    url = EncryptedField(help_text="At many services, whoever knows the address can post to it.")
    events = ArrayField(models.TextField(choices=CHOOSABLE))
    secret = EncryptedField()
    old_secret = EncryptedField(default="")
    old_secret_until = models.DateTimeField(null=True)
    chosen_by = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+", help_text="Its address.")
    enabled = models.BooleanField(default=True, help_text="While it is off, its events wait.")
    cause = models.TextField(blank=True, help_text="Why it is off, unless an owner switched it off.")
    failures = models.PositiveIntegerField(default=0, help_text="Attempts that failed since the last success.")
    failing_since = models.DateTimeField(null=True)
    rests_until = models.DateTimeField(default=timezone.now)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["workspace"], name="webhooks_of_a_workspace")]

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def explanation(self) -> str:
        return explain(self.cause)

    @property
    def event_labels(self) -> list[str]:
        return [str(label) for value, label in CHOOSABLE if value in self.events]

    def url_for(self, member: Member) -> str:
        return self.url if member.is_owner else f"{urlsplit(self.url).scheme}://{self.host}/…"

    def covers(self, bot_id: uuid.UUID | None) -> bool:
        return self.bot_id in (None, bot_id)


class Delivery(TenantModel):
    """One event for one webhook. Its body is written as it is sent, so that no copy of people's words is kept."""

    class State(models.TextChoices):
        WAITING = "waiting", _("Waiting to be sent")
        DELIVERED = "delivered", _("Delivered")
        FAILED = "failed", _("Not delivered")
        DROPPED = "dropped", _("Withdrawn")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    # With a constraint, deleting a webhook would fail the transaction of a message that is being stored.
    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="+", db_index=False, db_constraint=False)
    type = models.TextField(choices=Event)
    bot_id = models.UUIDField(null=True)
    subject = models.TextField(blank=True, help_text="The id of its message, version or item.")
    erased = models.JSONField(null=True, help_text="Who was erased. The receiver's ids are kept only until it is told.")
    state = models.TextField(choices=State, default=State.WAITING)
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now)
    tried_at = models.DateTimeField(null=True)
    status = models.PositiveSmallIntegerField(null=True, help_text="The HTTP status of the last answer.")
    cause = models.TextField(blank=True)
    # Receivers order events by this, so it comes from the one clock that all workers share.
    created_at = models.DateTimeField(db_default=Now())

    class Meta:
        indexes = [
            models.Index(fields=["webhook", "created_at"], name="deliveries_of_a_webhook"),
            models.Index(fields=["webhook", "created_at"], condition=Q(state="waiting"), name="waiting_deliveries"),
            models.Index(fields=["created_at"], name="deliveries_by_age"),
        ]

    @property
    def explanation(self) -> str:
        return explain(self.cause)

    @property
    def can_be_replayed(self) -> bool:
        return self.state != self.State.DROPPED and self.type != Event.TEST
