import uuid
from datetime import time

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import Member, TenantModel
from apps.bots import validators
from apps.bots.models import Bot
from apps.chats.models import Chat, Message
from apps.knowledge.models import Rule
from apps.memory.people import Heading, Test

WHOLE_UP_TO = 300  # Characters of a message that an item shows without cutting it to the quote.


class Alert(TenantModel):
    """Either a condition in prose, which the model judges, or a test on a field, which code does."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+")
    title = models.CharField(max_length=100, validators=[validators.holds_no_token])
    condition = models.CharField(max_length=300, blank=True, validators=[validators.holds_no_token])
    field = models.CharField(max_length=40, blank=True, help_text='The id of a memory field, or "notes".')
    test = models.TextField(choices=Test, blank=True)
    value = models.CharField(max_length=200, blank=True, validators=[validators.holds_no_token])
    created_at = models.DateTimeField(default=timezone.now)

    heading: Heading | None = None  # Set by `alerts.with_headings`.

    def get_absolute_url(self) -> str:
        return reverse("alert", args=[self.id])

    @property
    def field_removed(self) -> bool:
        return bool(self.field) and self.heading is None


class Item(TenantModel):
    """A line of the inbox."""

    class Kind(models.TextChoices):
        HANDOFF = "handoff", _("A person is needed")
        ALERT = "alert", _("Alert")
        UNANSWERED = "unanswered", _("The bot could not answer")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+")
    message = models.ForeignKey(Message, models.CASCADE, related_name="+")
    kind = models.TextField(choices=Kind)
    alert = models.ForeignKey(Alert, models.SET_NULL, null=True, related_name="+")
    alert_title = models.TextField(blank=True)
    detail = models.TextField(blank=True, help_text="The field with its value, or the bot's reason for calling.")
    # Offsets rather than the words, so that a message that is blanked leaves no copy here.
    quote_start = models.PositiveIntegerField(default=0)
    quote_end = models.PositiveIntegerField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    repeated_at = models.DateTimeField(default=timezone.now, help_text="When its condition was last met.")
    done_at = models.DateTimeField(null=True)

    moves_with_its_chat = True

    class Meta:
        indexes = [
            models.Index(fields=["bot", "created_at"], name="items_of_a_bot"),
            models.Index(fields=["workspace", "created_at"], condition=Q(done_at=None), name="open_items"),
        ]

    @property
    def title(self) -> str:
        return self.alert_title or str(self.Kind(self.kind).label)

    @property
    def who(self) -> str:
        return name_of(self.chat, self.message)

    @property
    def words(self) -> str:
        """The person's words that led to the item. Of a long message, those around the quote."""
        text = self.message.content
        return text if len(text) <= WHOLE_UP_TO else text[self.quote_start : self.quote_end]


def name_of(chat: Chat, message: Message | None = None) -> str:
    person = message.person if message else None
    if chat.channel_type.is_test:
        return f"{chat.channel_type.label}: {chat.name}"
    if person and chat.is_group:
        return f"{person.label}, {chat.name}"
    return person.label if person and person.name else chat.name


class Takeover(TenantModel):
    """The clock of a paused chat."""

    chat = models.OneToOneField(Chat, models.CASCADE, primary_key=True, related_name="takeover")
    admin = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+", help_text="If from their chat.")
    active_at = models.DateTimeField(default=timezone.now, help_text="When it began, or a member last answered.")
    reminded = models.BooleanField(default=False)
    told_seq = models.PositiveBigIntegerField(help_text="The admins know of the messages up to this.")


class Notification(TenantModel):
    """Something to tell one admin. Its text is written as it is sent, so that no copy of people's words is kept."""

    class Kind(models.TextChoices):
        HANDOFF = "handoff"
        ALERT = "alert"
        WROTE = "wrote", "A message in a paused chat"
        TAKEN = "taken"
        REMINDER = "reminder"
        HANDED_BACK = "handed_back"
        DIGEST = "digest"
        UNDELIVERED = "undelivered", "Waits for the admin's answer to be sent, and is dropped if it was"
        NOT_TEXT = "not_text"
        NO_CHAT = "no_chat"
        NOT_ADMIN = "not_admin"

    class State(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        FAILED = "failed"

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    kind = models.TextField(choices=Kind)
    member = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+")
    channel = models.TextField(blank=True, help_text="Empty for an email.")
    external_id = models.TextField(blank=True)
    # The row outlives these, so that a reply to it is never taken for a message to the model.
    chat = models.ForeignKey(Chat, models.SET_NULL, null=True, related_name="+")
    item = models.ForeignKey(Item, models.SET_NULL, null=True, related_name="+")
    message = models.ForeignKey(Message, models.SET_NULL, null=True, related_name="+")
    since = models.DateTimeField(null=True, help_text="A digest covers the time from this to its creation.")
    created_at = models.DateTimeField(default=timezone.now)

    state = models.TextField(choices=State, default=State.PENDING)
    tries = models.PositiveIntegerField(default=0)
    send_after = models.DateTimeField(default=timezone.now)
    sent_at = models.DateTimeField(null=True, help_text="The same for all that went as one message.")
    part_ids = ArrayField(models.TextField(), default=list)
    fingerprint = models.TextField(blank=True, help_text="Of its text, for as long as its ids are not known.")

    moves_with_its_chat = True

    class Meta:
        indexes = [
            models.Index(fields=["bot", "external_id", "sent_at"], name="notifications_of_an_admin"),
            models.Index(fields=["bot"], condition=Q(state="pending"), name="pending_notifications"),
        ]


class Digest(TenantModel):
    """When and how a bot's digest is sent."""

    class Repeat(models.TextChoices):
        NEVER = "never", _("Never")
        DAILY = "daily", _("Every day")
        WEEKLY = "weekly", _("Every week")

    class Via(models.TextChoices):
        TELEGRAM = "telegram", _("Telegram, to the bot's admins")
        EMAIL = "email", _("Email, to the workspace's owners")

    bot = models.OneToOneField(Bot, models.CASCADE, primary_key=True, related_name="+")
    repeat = models.TextField(choices=Repeat, default=Repeat.NEVER)
    time = models.TimeField(default=time(9))
    weekday = models.TextField(default="mon")
    via = models.TextField(choices=Via, default=Via.TELEGRAM)
    silent_days = models.PositiveSmallIntegerField(default=7, help_text="After this many, a person has fallen silent.")
    last_at = models.DateTimeField(null=True)
    next_at = models.DateTimeField(null=True, db_index=True)


class BorrowedTitle(TenantModel):
    """Says that a rule's title is a person's question word for word, so that it goes when the question does."""

    rule = models.OneToOneField(Rule, models.CASCADE, primary_key=True, related_name="+")
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+")
    message = models.ForeignKey(Message, models.SET_NULL, null=True, related_name="+")

    moves_with_its_chat = True
