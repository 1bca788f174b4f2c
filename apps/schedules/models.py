import uuid

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import TenantModel
from apps.bots.models import Bot
from apps.chats.models import Chat, Message
from apps.schedules.timing import Repeat, Timing

LONGEST_TITLE = 100
LONGEST_TEXT = 4000
USUAL_CAP, HIGHEST_CAP = 3, 1000


class Schedule(TenantModel):
    """Something that a bot writes first: a fixed text, or the answer to a prompt."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    chat = models.ForeignKey(Chat, models.CASCADE, null=True, related_name="+", help_text="Null for a broadcast.")
    source = models.ForeignKey(Message, models.CASCADE, null=True, related_name="+", help_text="What asked for it.")
    title = models.TextField(blank=True)
    text = models.TextField()
    is_prompt = models.BooleanField(default=False)
    private_only = models.BooleanField(default=False, help_text="A broadcast that leaves groups out.")
    audience = models.JSONField(null=True, help_text="A broadcast's filters of the people table. Null for everyone.")
    quiet_from = models.TimeField(null=True)
    quiet_until = models.TimeField(null=True)
    max_unanswered = models.PositiveSmallIntegerField(null=True, help_text="The cap: 0 for none, null for the usual.")
    active = models.BooleanField(default=True)
    created_at = models.DateTimeField(default=timezone.now)

    repeat = models.TextField(choices=Repeat)
    at = models.DateTimeField(null=True)
    time = models.TimeField(null=True)
    weekdays = ArrayField(models.TextField(), default=list)
    day = models.PositiveSmallIntegerField(null=True)
    month = models.PositiveSmallIntegerField(null=True)
    minutes = models.PositiveIntegerField(null=True)

    since = models.DateTimeField(default=timezone.now, help_text="Nothing that repeats is due before this.")
    reached = models.DateTimeField(null=True, help_text="Chats made before this have their timers.")

    # The totals of the timers that a pause or a change has removed.
    sent_before = models.PositiveBigIntegerField(db_default=0, default=0)
    failed_before = models.PositiveBigIntegerField(db_default=0, default=0)
    unsaid_before = models.PositiveBigIntegerField(db_default=0, default=0)

    moves_with_its_chat = True

    # Set by `with_audiences`.
    field_removed = False
    audience_in_words = ""

    class Meta:
        constraints = [models.CheckConstraint(condition=Q(minutes__gte=15), name="at_most_every_15_minutes")]
        indexes = [
            models.Index(fields=["bot", "created_at"], name="schedules_of_a_bot"),
            models.Index(fields=["bot"], condition=Q(chat=None), name="broadcasts"),
        ]

    def get_absolute_url(self) -> str:
        return reverse("schedule", args=[self.id])

    @property
    def timing(self) -> Timing:
        return Timing(self.repeat, self.at, self.time, tuple(self.weekdays), self.day, self.minutes, self.month)

    @property
    def cap(self) -> int:
        """How many of its messages a chat gets without writing back. 0 for any number."""
        if self.repeat == Repeat.ONCE:
            return 0
        if self.max_unanswered is None:
            return USUAL_CAP if "silent_days" in (self.audience or {}) else 0
        return self.max_unanswered

    @property
    def goes_by_many_clocks(self) -> bool:
        return self.chat_id is None and self.timing.follows_the_clock

    @property
    def shown_to_users(self) -> str:
        """The schedule's label in a chat. An owner's prompt is hidden from users, like the system prompt."""
        return self.title or (_("A message from the bot") if self.is_prompt and not self.source_id else self.text)

    @property
    def code(self) -> str:
        """The short id by which a model or a chat command refers to the schedule."""
        return self.id.hex[:6]


class Timer(TenantModel):
    """One schedule's next occurrence in one chat. It is advanced in the transaction that stores the message."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+")
    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="+", db_index=False)
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+")
    broadcast = models.BooleanField()
    is_prompt = models.BooleanField()  # This and `broadcast` are copied from the schedule, for the indexes.
    due_at = models.DateTimeField(null=True, help_text="Its next occurrence; null when there is none.")
    wake_at = models.DateTimeField(null=True, help_text="The same, or later for one that has to wait.")
    zone = models.TextField(help_text="The one that `due_at` was worked out in.")
    done = models.DateField(null=True, help_text="The local day of the last one that was sent.")
    sent = models.PositiveIntegerField(default=0)
    missed = models.PositiveIntegerField(db_default=0, default=0, help_text="Of those, how many reached nobody.")
    unsaid = models.PositiveIntegerField(db_default=0, default=0, help_text="Of those, how many had nothing to say.")

    # When chats are merged, the one that stays already has its own timer for each broadcast.
    moves_with_its_chat = Q(broadcast=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["schedule", "chat"], name="one_timer_per_chat")]
        indexes = [
            models.Index(
                fields=["is_prompt", "wake_at", "bot"], condition=Q(wake_at__isnull=False), name="timers_by_time"
            ),
            models.Index(
                fields=["bot", "is_prompt", "broadcast", "wake_at"],
                condition=Q(wake_at__isnull=False),
                name="timers_of_a_bot",
            ),
        ]


class Cancellation(TenantModel):
    """A chat's opt-out from one of the owner's schedules, which the chat cannot delete."""

    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="+", db_index=False)
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["schedule", "chat"], name="cancelled_once")]


class Nudges(TenantModel):
    """How many of a capped broadcast's messages a chat has had in a row. Unlike a timer, it outlives an edit."""

    schedule = models.ForeignKey(Schedule, models.CASCADE, related_name="+", db_index=False)
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+")
    count = models.PositiveIntegerField()
    heard_at = models.DateTimeField(help_text="When its readers had last written. A later message voids the count.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["schedule", "chat"], name="nudges_counted_once")]
