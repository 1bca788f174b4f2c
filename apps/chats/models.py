import uuid
from datetime import datetime
from zoneinfo import ZoneInfo

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from apps.accounts.models import Member, TenantModel
from apps.bots.models import Bot
from apps.chats.channel_types import ChannelType, channel_choices, registered
from apps.core.encryption import EncryptedField

# A chat on Free is indexed only when somebody searches it.
TO_BE_INDEXED = Q(indexed_seq__lt=models.F("last_seq")) & (Q(free_from=None) | Q(free_to__isnull=False))


class Chat(TenantModel):
    """One conversation with one bot. Its row lock orders everything that happens in it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    channel = models.TextField(choices=channel_choices)
    account = models.TextField(
        db_default="",
        default="",
        help_text="Whose account a history came from, or the Telegram chat that holds a channel's direct messages.",
    )
    external_id = models.TextField()
    topic = models.TextField(blank=True)
    title = models.TextField(blank=True)
    is_group = models.BooleanField(default=False)
    blocked = models.BooleanField(db_default=False, help_text="The user blocked the bot, or the group removed it.")
    paused = models.BooleanField(db_default=False, help_text="A member answers here instead of the bot.")
    time_zone = models.TextField(db_default="", default="", help_text="Empty until its user has named one.")
    opted_out = models.BooleanField(db_default=False, default=False, help_text="Gets no broadcasts.")
    came_from = models.TextField(
        db_default="", default="", help_text="The parameter of the first link that opened it, or an invite link's name."
    )
    start_parameter = models.TextField(db_default="", default="", help_text="That of the latest link, for the model.")
    dormant = models.BooleanField(db_default=False, default=False, help_text="Only an import has written in it so far.")
    last_seq = models.PositiveBigIntegerField(db_default=0)
    answered_seq = models.PositiveBigIntegerField(db_default=0)
    dialog_starts = models.JSONField(db_default={}, default=dict, help_text="By thread, the seq of its latest /new.")
    last_thread = models.TextField(null=True, help_text="Where its user last wrote. Null until they use a thread.")  # noqa: DJ001
    counted_seq = models.PositiveBigIntegerField(db_default=0, help_text="Messages up to this are in the activity.")
    indexed_seq = models.PositiveBigIntegerField(db_default=0, help_text="Messages up to this can be searched.")
    undated_seq = models.PositiveBigIntegerField(
        db_default=0, default=0, help_text="Messages up to this came from a table without times."
    )
    free_from = models.PositiveBigIntegerField(null=True, help_text="The first seq of its latest stretch on Free.")
    free_to = models.PositiveBigIntegerField(null=True, help_text="The last, once a turn has found the plan changed.")
    limit = models.TextField(db_default="", help_text="The limit that it was told of since the last reply.")
    limit_told_at = models.DateTimeField(null=True)
    epoch = models.PositiveIntegerField(db_default=0, help_text="Raised when the past changes; older results are void.")
    created_at = models.DateTimeField(default=timezone.now)
    last_message_at = models.DateTimeField(default=timezone.now)

    has_webhooks = True  # Whether its bot has any. Taking the chat's lock finds out.

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["bot", "channel", "external_id", "topic", "account"], name="chat_is_stored_once"
            )
        ]
        indexes = [
            models.Index(fields=["bot", "created_at"], name="chats_of_a_bot"),
            models.Index(fields=["bot", "last_message_at"], name="chats_by_last_message"),
            models.Index(fields=["bot"], condition=Q(counted_seq__lt=models.F("last_seq")), name="uncounted_chats"),
            models.Index(fields=["bot"], condition=TO_BE_INDEXED, name="unindexed_chats"),
            models.Index(fields=["bot"], condition=Q(paused=True), name="paused_chats"),
        ]

    @property
    def name(self) -> str:
        return self.title or self.external_id

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone) if self.time_zone else self.bot.zone

    @property
    def channel_type(self) -> ChannelType:
        return registered[self.channel]

    @property
    def is_import(self) -> bool:
        return self.channel_type.is_imported

    @property
    def direct_messages_id(self) -> str:
        """Set for a subscriber's direct messages with a Telegram channel, which the channel's admins read too."""
        return "" if self.is_import else self.account

    @property
    def has_other_readers(self) -> bool:
        return self.is_group or bool(self.direct_messages_id)

    @property
    def has_its_users_id(self) -> bool:
        """Whether this is a private chat whose `external_id` is also that of its user."""
        return self.channel_type.private_chat_has_user_id and not self.is_group

    @property
    def has_many_speakers(self) -> bool:
        return self.is_group or self.is_import

    @property
    def has_threads(self) -> bool:
        return self.last_thread is not None

    def get_absolute_url(self) -> str:
        return reverse("chat", args=[self.id])

    def dialog_start(self, thread: str) -> int:
        """The seq after which the thread's current dialog starts."""
        return int(self.dialog_starts.get(thread, 0))

    def time_of(self, message: "Message") -> datetime | None:
        """When the message was sent, in the chat's zone. None for an imported message that had no time."""
        return message.sent_at.astimezone(self.zone) if message.seq > self.undated_seq else None


class Person(TenantModel):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    channel = models.TextField(choices=channel_choices)
    external_id = models.TextField()
    name = models.TextField(blank=True)
    username = models.TextField(blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bot", "channel", "external_id"], name="person_is_stored_once")]

    @property
    def label(self) -> str:
        """The name with the username or id, so that namesakes differ and nobody can impersonate another person."""
        handle = f"@{self.username}" if self.username else f"id {self.external_id}"
        return f"{self.name} ({handle})" if self.name else handle


UNDELIVERED = Q(delivery__in=["failed", "unconfirmed"]) | Q(delivery="pending", send_after__isnull=False)


class Message(TenantModel):
    class Role(models.TextChoices):
        USER = "user"
        ASSISTANT = "assistant"

    class Kind(models.TextChoices):
        """Only dialog and triggers reach a model. The rest are commands and the service's own words."""

        DIALOG = "dialog"
        TRIGGER = "trigger", "A schedule's prompt, which nobody sent and the chat's users never see"
        COMMAND = "command"
        RULE = "rule", "A remark that made a rule, which speaks for it from then on"
        NOTICE = "notice"
        ASIDE = "aside", "A notice that comes before the reply to the same message"
        LISTING = "listing", "A notice that repeats stored facts"

    class Delivery(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        UNCONFIRMED = "unconfirmed"
        FAILED = "failed"

    class Cap(models.IntegerChoices):
        """Whether a message is within its sender's daily cap. In each chat, the first one over it gets a notice."""

        WITHIN = 0
        FIRST_OVER = 1
        OVER = 2

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+", db_index=False)
    seq = models.PositiveBigIntegerField()
    thread = models.TextField(db_default="", default="", help_text="A private chat's topic, with a dialog of its own.")
    role = models.TextField(choices=Role)
    kind = models.TextField(choices=Kind, default=Kind.DIALOG)
    text = models.TextField(blank=True)
    external_id = models.TextField(blank=True)
    sent_at = models.DateTimeField(default=timezone.now)
    withheld = models.BooleanField(default=False, help_text="Kept out of every prompt and search.")
    expired = models.BooleanField(db_default=False, default=False, help_text="Blanked by retention, and withheld.")
    scheduled = models.UUIDField(null=True, help_text="The schedule that it came of.")
    broadcast = models.BooleanField(db_default=False, default=False)

    # Fields of a user's message
    person = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="+")
    addressed = models.BooleanField(default=False, help_text="Asks for an answer; otherwise it is context only.")
    over_cap = models.PositiveSmallIntegerField(choices=Cap, db_default=0)
    attachment = models.TextField(blank=True, help_text="The kind of media that came with the text.")
    media = models.JSONField(null=True, help_text="Where the channel keeps its file, and how far that was read.")
    description = models.TextField(db_default="", default="", help_text="What a photo shows; a document's name.")
    remark = models.TextField(db_default="", default="", help_text="What came of its asking to remember something.")
    forwarded = models.BooleanField(default=False)
    forwarded_from = models.TextField(db_default="", default="", help_text="The name of a forward's author.")
    forwards_own_words = models.BooleanField(db_default=False, default=False)
    written_at = models.DateTimeField(null=True, help_text="When a forward's original was sent, if that is known.")
    quote = models.TextField(blank=True)
    quote_of = models.TextField(blank=True, help_text="The quoted message's external id, so that erasure finds it.")
    quote_author = models.TextField(blank=True, help_text="Its author's external id, for a message that we never saw.")
    edited_at = models.DateTimeField(null=True)
    metadata = models.JSONField(null=True)

    # Fields of the bot's message
    answers_seq = models.PositiveBigIntegerField(null=True, help_text="The last user message that this answers.")
    operator = models.UUIDField(null=True, help_text="The member who wrote it in the bot's place.")
    trace = models.JSONField(null=True, help_text="Ids of what went into the prompt.")
    buttons = models.JSONField(null=True, help_text="Pairs of a label and the command that pressing it sends.")
    delivery = models.TextField(choices=Delivery, blank=True)
    part_ids = ArrayField(models.TextField(), null=True, help_text="One per part sent; empty if unconfirmed.")
    send_after = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["chat", "seq"], name="seq_is_used_once"),
            models.CheckConstraint(condition=Q(answers_seq__lt=models.F("seq")), name="reply_follows_its_question"),
        ]
        indexes = [
            models.Index(fields=["chat", "seq"], condition=Q(delivery="pending"), name="outbox"),
            models.Index(fields=["workspace", "sent_at"], condition=UNDELIVERED, name="undelivered"),
            models.Index(fields=["chat", "quote_of"], condition=~Q(quote=""), name="quoting_messages"),
            models.Index(fields=["chat", "seq"], condition=Q(trace__has_key="cards"), name="replies_with_cards"),
        ]

    def get_absolute_url(self) -> str:
        return f"{reverse('chat', args=[self.chat_id])}?at={self.seq}#m{self.seq}"

    @property
    def external_ids(self) -> set[str]:
        return {self.external_id, *(self.part_ids or ())} - {""}

    @property
    def content(self) -> str:
        """The text that is indexed for search."""
        return f"{self.forwarded_from} {self.description}\n{self.text}".strip()

    @property
    def is_trigger(self) -> bool:
        return self.kind == self.Kind.TRIGGER

    @property
    def is_fixed_text(self) -> bool:
        """Whether this is a schedule's fixed text, rather than a reply."""
        return bool(self.scheduled) and self.role == self.Role.ASSISTANT and self.answers_seq is None

    @property
    def position(self) -> float:
        """The sort key in the dialog. A reply comes before messages that arrived while it was being written."""
        return self.seq if self.answers_seq is None else self.answers_seq + 0.5


class Expiry(TenantModel):
    """How far retention has scanned a chat. Chats of a bot that keeps everything have no row."""

    chat = models.OneToOneField(Chat, models.CASCADE, primary_key=True, related_name="expiry")
    cursor = models.PositiveBigIntegerField(default=0)
    kept_seq = models.PositiveBigIntegerField(null=True, help_text="The first message behind the cursor that is whole.")
    kept_since = models.DateTimeField(null=True, help_text="When the oldest of those was sent.")
    looked_at = models.DateTimeField(default=timezone.now)


class IdempotencyKey(TenantModel):
    """Ties an HTTP caller's key to the message that it stored."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    key = models.TextField()
    message = models.OneToOneField(Message, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bot", "key"], name="key_is_used_once")]


class Reaction(TenantModel):
    """A reader's thumbs up or down on one of the bot's messages."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    message = models.ForeignKey(Message, models.CASCADE, related_name="+", db_index=False)
    reader = models.TextField(help_text="Their external id.")
    liked = models.BooleanField()
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["message", "reader"], name="one_thumb_per_reader")]
        indexes = [models.Index(fields=["bot", "liked", "at"], name="reactions_of_a_bot")]


class Activity(TenantModel):
    """A bot's totals for one local day. They name nobody, and so survive erasure."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    day = models.DateField()
    messages = models.IntegerField(db_default=0)
    people = models.IntegerField(db_default=0)
    replies = models.IntegerField(db_default=0)
    log_seconds = models.FloatField(db_default=0, help_text="The sum of the logarithms of the replies' times.")
    likes = models.IntegerField(db_default=0)
    dislikes = models.IntegerField(db_default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bot", "day"], name="one_activity_per_day")]


class Presence(TenantModel):
    """Keeps a person from being counted twice in a day's activity."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    day = models.DateField()
    who = models.UUIDField(help_text="A person, or the chat of a session that names none.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bot", "day", "who"], name="present_once_a_day")]


class DailyCount(TenantModel):
    """One sender's messages, or one chat's edits, in a local day. Erasing a chat does not reset it."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    day = models.DateField()
    digest = models.TextField(help_text="Keyed, of what is counted and for whom.")
    taken = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bot", "day", "digest"], name="one_count_per_day")]


class PrivateNote(TenantModel):
    """A member's note about a chat, for other members. No model and nobody in the chat sees it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+")
    member = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    moves_with_its_chat = True


class LinkedThread(TenantModel):
    """Says that a user of another channel is this private chat's person, and writes in this thread of it."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+")
    person = models.ForeignKey(Person, models.CASCADE, related_name="+")
    thread = models.TextField()
    channel = models.TextField(choices=channel_choices)
    external_id = models.TextField(help_text="The user's id in that channel.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bot", "channel", "external_id"], name="user_is_linked_once")]


class LinkCode(TenantModel):
    """The code that a private chat was shown. It links the user of another channel who types it there."""

    chat = models.OneToOneField(Chat, models.CASCADE, primary_key=True, related_name="+")
    person = models.ForeignKey(Person, models.CASCADE, related_name="+")
    token = models.TextField(db_index=True, help_text="A keyed digest of the one user for whom it works.")
    code = EncryptedField()
    wrong_tries = models.PositiveSmallIntegerField(default=0)
    expires_at = models.DateTimeField()
