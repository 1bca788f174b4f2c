import uuid

from django.db import models
from django.urls import reverse
from django.utils import timezone

from apps.accounts.models import Member, TenantModel
from apps.bots import validators
from apps.bots.causes import explain
from apps.bots.models import Bot
from apps.chats.models import Chat, Message
from apps.core.models import StoredFile
from apps.core.progress import UNFINISHED, Status
from apps.search.models import Searchable, search_indexes

LONGEST_TITLE = 200
LONGEST_RULE = 4000
LONGEST_DESCRIPTION = 300
EMBEDDED_FROM_A_CHAT = 300  # Passages per document, so that a stranger's file cannot spend the month's tokens.


class Rule(Searchable):
    """An instruction that is added to the prompt when a message matches it, or always."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    chat = models.ForeignKey(Chat, models.CASCADE, null=True, related_name="+", help_text="Null for the whole bot.")
    title = models.CharField(max_length=LONGEST_TITLE, validators=[validators.holds_no_token])
    text = models.TextField(validators=[validators.at_most(LONGEST_RULE), validators.holds_no_token])
    always = models.BooleanField(default=False, help_text="Goes into every reply, without a search.")
    source = models.ForeignKey(Message, models.CASCADE, null=True, related_name="+")
    member = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+")
    overrides = models.ForeignKey(
        "self",
        models.SET_NULL,
        null=True,
        related_name="+",
        help_text="A rule of the bot that it suspends in its chat.",
    )
    successor = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    shared_at = models.DateTimeField(null=True, help_text="When a chat's rule became the whole bot's.")
    replaced_at = models.DateTimeField(null=True)
    last_used_at = models.DateTimeField(null=True)

    urgency = 0
    moves_with_its_chat = True

    class Meta:
        indexes = [*search_indexes("rules"), models.Index(fields=["bot", "chat"], name="rules_in_reach")]

    def get_absolute_url(self) -> str:
        return reverse("rule", args=[self.id])

    @property
    def searched_text(self) -> str:
        return f"{self.title}\n{self.text}"

    @property
    def code(self) -> str:
        """The rule's short id in chat commands. Unlike a number in a list, it survives changes to the list."""
        return self.id.hex[:6]


class RuleVersion(TenantModel):
    """What a rule said before an edit, so that an earlier reply can still be explained."""

    rule = models.ForeignKey(Rule, models.CASCADE, related_name="+")
    title = models.TextField()
    text = models.TextField()
    until = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "knowledge_wording"


class Document(TenantModel):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+")
    chat = models.ForeignKey(Chat, models.CASCADE, null=True, related_name="+", help_text="Null for the whole bot.")
    source = models.ForeignKey(Message, models.CASCADE, null=True, related_name="+")
    name = models.TextField()
    address = models.TextField(
        db_default="", default="", blank=True, help_text="Of the web page that it was read from."
    )
    size = models.PositiveBigIntegerField()
    digest = models.TextField(help_text="Of the file, so that it is stored once.")
    file = models.ForeignKey(
        StoredFile, models.PROTECT, null=True, related_name="+", help_text="Dropped on failure, and by /forget."
    )
    replacing = models.BooleanField(default=False, help_text="Once it is read, older ones of its name are deleted.")
    status = models.TextField(choices=Status, default=Status.PENDING)
    cause = models.TextField(blank=True)
    percent = models.PositiveSmallIntegerField(default=0)
    pages = models.PositiveIntegerField(default=0, help_text="0 if the format has none.")
    scanned_pages = models.PositiveIntegerField(default=0, help_text="Those with images and no text.")
    is_picture = models.BooleanField(db_default=False, default=False)
    description = models.TextField(
        db_default="", default="", blank=True, help_text="What it shows, or when to send it."
    )
    sendable = models.BooleanField(db_default=False, default=False, help_text="The bot may send it to anyone.")
    created_at = models.DateTimeField(default=timezone.now)

    moves_with_its_chat = True

    class Meta:
        constraints = [
            models.CheckConstraint(
                condition=models.Q(sendable=False) | models.Q(chat=None), name="file_of_a_chat_is_never_sent"
            )
        ]

    def get_absolute_url(self) -> str:
        return reverse("document", args=[self.id])

    @property
    def is_unfinished(self) -> bool:
        return self.status in UNFINISHED

    @property
    def explanation(self) -> str:
        return explain(self.cause)


class SentFile(TenantModel):
    """A document that goes with a reply. The row outlives the document, so that a reply's parts never change."""

    message = models.ForeignKey(Message, models.CASCADE, related_name="+", db_index=False)
    position = models.PositiveSmallIntegerField()
    document_id = models.UUIDField(null=True, help_text="Null if the model named a file that the bot may not send.")
    name = models.TextField(blank=True)
    failed = models.BooleanField(default=False, help_text="The reader gets a notice in its place.")

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["message", "position"], name="file_is_attached_once")]


class Passage(Searchable):
    """A few paragraphs from one page and one section."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    document = models.ForeignKey(Document, models.CASCADE, related_name="+", db_index=False)
    chat = models.ForeignKey(Chat, models.CASCADE, null=True, related_name="+")
    position = models.PositiveIntegerField()
    heading = models.TextField(blank=True)
    page = models.PositiveIntegerField(null=True)
    text = models.TextField()

    urgency = 1
    sent_in = "document__source"  # Its embedding counts against the daily share of whoever sent this message.
    moves_with_its_chat = True

    class Meta:
        constraints = [models.UniqueConstraint(fields=["document", "position"], name="passage_is_stored_once")]
        indexes = [
            *search_indexes("passages"),
            models.Index(fields=["bot", "chat"], include=["length"], name="passages_in_reach"),
        ]

    @property
    def searched_text(self) -> str:
        return f"{self.heading}\n{self.text}".strip()

    @property
    def deserves_a_vector(self) -> bool:
        return not self.chat_id or self.position < EMBEDDED_FROM_A_CHAT
