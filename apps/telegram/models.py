import uuid
from datetime import timedelta

from django.conf import settings
from django.db import models
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import timezone

from apps.accounts.models import TenantModel
from apps.bots.models import Bot
from apps.core.encryption import EncryptedField
from apps.knowledge.models import Document

POLLING = "polling"
CONFLICT_LASTS = timedelta(minutes=2)  # Longer than a poll and the longest pause before it.
SILENCE_THAT_COUNTS = timedelta(minutes=5)


def uses_polling() -> bool:
    return bool(settings.TELEGRAM_POLLING or not settings.PUBLIC_URL)


def poller_is_missing() -> bool:
    return uses_polling() and not PollerLease.objects.filter(until__gt=Now()).exists()


class Connection(TenantModel):
    """Ties a bot to its Telegram account."""

    class Trouble(models.TextChoices):
        BAD_TOKEN = "bad_token"
        ELSEWHERE = "elsewhere"
        UNSET = "unset"
        REFUSED = "refused"
        FAILING = "failing"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.OneToOneField(Bot, models.CASCADE, related_name="+")
    telegram_id = models.BigIntegerField(unique=True)
    username = models.TextField()
    token = EncryptedField()
    secret = EncryptedField()
    route = models.TextField(blank=True, help_text='What Telegram last accepted: a webhook address, or "polling".')
    may_replace_webhook = models.BooleanField(
        default=False, db_default=False, help_text="A member agreed to take it from another service, once."
    )
    menus = models.JSONField(
        db_default=models.Value([], models.JSONField()),
        default=list,
        help_text="The owner's last few command menus, by which ours is told from one made in BotFather.",
    )
    trouble = models.TextField(choices=Trouble, blank=True, default="", db_default="", help_text="As last seen.")
    trouble_detail = models.TextField(
        blank=True, default="", db_default="", help_text="The other service's host, or Telegram's words."
    )
    checked_at = models.DateTimeField(default=timezone.now, db_default=Now(), db_index=True)
    silent_since = models.DateTimeField(null=True, help_text="No check has had an answer from Telegram since then.")
    conflict_at = models.DateTimeField(null=True, help_text="When another program last took over the polling.")

    @property
    def webhook_path(self) -> str:
        # Reversed in this app's URLconf, because the root one would make each worker import the web admin and the API.
        return reverse("telegram-webhook", "apps.telegram.urls", args=[self.id])

    @property
    def wanted_route(self) -> str:
        return POLLING if uses_polling() else f"{settings.PUBLIC_URL}{self.webhook_path}"

    @property
    def is_registered(self) -> bool:
        return self.route == self.wanted_route

    @property
    def is_live(self) -> bool:
        """Whether its messages arrive here."""
        return not self.obstacle(no_poller=poller_is_missing())

    def obstacle(self, *, no_poller: bool) -> str:
        """Why its messages do not arrive here, as a key of `state.CAUSES`, or ""."""
        now = timezone.now()
        if self.trouble:
            return self.trouble
        if not self.is_registered:
            return "connecting"
        if no_poller:
            return "no_poller"
        if self.conflict_at and now - self.conflict_at < CONFLICT_LASTS:
            return "conflict"
        return "unreachable" if self.silent_since and now - self.silent_since > SILENCE_THAT_COUNTS else ""


class StateNews(TenantModel):
    """What has been told about a bot's state. Each text is why it had stopped, or empty for a bot that answers."""

    bot = models.OneToOneField(Bot, models.CASCADE, primary_key=True, related_name="+")
    seen = models.TextField(blank=True)
    seen_since = models.DateTimeField(default=timezone.now)
    told_owners = models.TextField(blank=True)
    told_admins = models.TextField(blank=True)


class SeenUpdate(TenantModel):
    """The id of a handled update. It outlives the message, so that a redelivery cannot restore what was erased."""

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="+", db_index=False)
    update_id = models.BigIntegerField()
    at = models.DateTimeField(db_default=Now())

    class Meta:
        # Telegram restarts update ids after an idle week, so a high-water mark would drop messages.
        constraints = [models.UniqueConstraint(fields=["connection", "update_id"], name="update_is_stored_once")]


class UploadedFile(TenantModel):
    """Telegram's id of a document that it has been sent. An id works only for the Telegram bot that uploaded it."""

    connection = models.ForeignKey(Connection, models.CASCADE, related_name="+")
    document = models.OneToOneField(Document, models.CASCADE, related_name="+")
    kind = models.TextField(help_text='"photo" or "document".')
    file_id = models.TextField()


class PollerLease(models.Model):
    """A single row that names the active poller. Telegram lets only one client at a time ask for a bot's updates."""

    id = models.SmallIntegerField(primary_key=True)
    token = models.UUIDField()
    until = models.DateTimeField()
