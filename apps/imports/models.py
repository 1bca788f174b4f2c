import uuid

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from apps.accounts.models import Member, TenantModel
from apps.bots.causes import explain
from apps.bots.models import Bot
from apps.chats.models import Chat
from apps.core.encryption import EncryptedField
from apps.core.models import StoredFile
from apps.core.progress import UNFINISHED, Status
from apps.knowledge.models import Passage, Rule


class Import(TenantModel):
    """One uploaded file, or all that a synced account has brought. It records who confirmed consent, and when."""

    class Kind(models.TextChoices):
        CHATS = "chats", _("Telegram export")
        SESSIONS = "sessions", _("Table of sessions")
        KNOWLEDGE = "knowledge", _("Vector table")
        SYNC = "sync", _("Account sync")

    class SessionsAs(models.TextChoices):
        HTTP = "http", _("As API sessions with the same ids")
        TELEGRAM = "telegram", _("As Telegram chats: each session's id is a chat's id")

    class RowsAs(models.TextChoices):
        PASSAGES = "passages", _("As passages of a document, which the bot quotes")
        RULES = "rules", _("As rules, which the bot follows")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+")
    member = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+")
    name = models.TextField()
    file = models.ForeignKey(StoredFile, models.PROTECT, null=True, related_name="+", help_text="Dropped at the end.")
    kind = models.TextField(choices=Kind, blank=True, db_default="", help_text="Empty until the file has been read.")
    status = models.TextField(choices=Status, default=Status.PENDING)
    cause = models.TextField(blank=True)
    detail = models.TextField(blank=True, help_text="Where in the file the trouble is.")
    percent = models.PositiveSmallIntegerField(default=0)
    chats = models.PositiveIntegerField(default=0)
    messages = models.PositiveBigIntegerField(default=0, help_text="Those that were new; or rules, or passages.")
    skipped = models.PositiveBigIntegerField(default=0, db_default=0, help_text="Rows that hold nothing to keep.")
    left_out = models.JSONField(
        default=list, db_default=[], help_text="A table's rows that are not imported, by cause."
    )
    unused_columns = models.JSONField(default=list, db_default=[])
    erased = models.PositiveBigIntegerField(default=0, db_default=0, help_text="Left out, as erased here before.")
    sessions_as = models.TextField(choices=SessionsAs, default=SessionsAs.HTTP, db_default="http")
    rows_as = models.TextField(choices=RowsAs, default=RowsAs.PASSAGES, db_default="passages")
    cards = models.BooleanField(default=False, db_default=False, help_text="Its messages are read into cards.")
    deleted = models.BooleanField(default=False, db_default=False, help_text="What it brought is still being erased.")
    created_at = models.DateTimeField(default=timezone.now)
    confirmed_at = models.DateTimeField(null=True, help_text="Until then its file is only listed.")

    def get_absolute_url(self) -> str:
        return reverse("import", args=[self.id])

    @property
    def explanation(self) -> str:
        return f"{explain(self.cause)} {self.detail}".strip()

    @property
    def awaits_review(self) -> bool:
        return self.status == Status.PENDING and bool(self.kind) and not self.confirmed_at

    @property
    def awaits_mapping(self) -> bool:
        """It counts as failed, so that a client that waits for its end learns why there is none. Its file is kept."""
        return self.status == Status.FAILED and self.file_id is not None

    @property
    def is_working(self) -> bool:
        return self.status in UNFINISHED and not self.awaits_review


class Sample(TenantModel):
    """A table's columns and first rows, from which its owner maps them. It is deleted with the import's file."""

    upload = models.OneToOneField(Import, models.CASCADE, related_name="+")
    columns = models.JSONField()
    has_header_row = models.BooleanField()
    rows = models.JSONField(help_text="Each has its number and its cells. Emptied once the import is confirmed.")
    speakers = models.JSONField(help_text="The commonest values of the mapping's speaker, each with its count of rows.")
    mapping = models.JSONField()
    is_chosen = models.BooleanField(default=False, help_text="The mapping is the owner's, and no mere suggestion.")


class ChatKind(models.TextChoices):
    PRIVATE = "private", _("Private chat")
    GROUP = "group", _("Group")
    CHANNEL = "channel", _("Channel")
    SESSION = "session", _("Session")

    @classmethod
    def of(cls, chat_type: str) -> "ChatKind | None":
        """The kind for a Telegram export's chat type."""
        if chat_type in ("personal_chat", "bot_chat", "saved_messages"):
            return cls.PRIVATE
        return cls.CHANNEL if chat_type.endswith("channel") else cls.GROUP if chat_type else None


class Part(TenantModel):
    """One chat of an import."""

    class Outcome(models.TextChoices):
        STORED = "stored", pgettext_lazy("a chat of an import", "Imported")
        OCCUPIED = "occupied", _("Left out: this chat already has other messages")

    upload = models.ForeignKey(Import, models.CASCADE, related_name="+", db_index=False)
    number = models.PositiveIntegerField(help_text="Its place in the file.")
    external_id = models.TextField(blank=True)
    title = models.TextField(blank=True)
    kind = models.TextField(choices=ChatKind, blank=True, help_text="An HTML export does not say.")
    messages = models.PositiveBigIntegerField(default=0, help_text="In the file.")
    size = models.PositiveBigIntegerField(default=0, help_text="Of their texts, in bytes.")
    first_at = models.DateTimeField(null=True)
    last_at = models.DateTimeField(null=True)
    left_out = models.BooleanField(default=False)
    # Erasing the chat deletes this row too, so that a running import does not recreate the chat.
    chat = models.ForeignKey(Chat, models.CASCADE, null=True, related_name="+")
    position = models.PositiveBigIntegerField(default=0, help_text="How many of its messages have been dealt with.")
    added = models.PositiveBigIntegerField(default=0)
    outcome = models.TextField(choices=Outcome, blank=True)
    confirmed_at = models.DateTimeField(null=True, help_text="Of a synced chat, which has a consent of its own.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["upload", "number"], name="part_is_numbered_once")]

    @property
    def name(self) -> str:
        return self.title or self.external_id


class Span(TenantModel):
    """A range of seqs that a part contains, whichever import stored them. A message stays while any import has it."""

    part = models.ForeignKey(Part, models.CASCADE, related_name="+", db_index=False)
    first = models.PositiveBigIntegerField()
    last = models.PositiveBigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["part", "first"], name="spans_of_a_part")]


class Holding(TenantModel):
    """Links an import to a rule or passage from its vector table, which stays while any import links to it."""

    upload = models.ForeignKey(Import, models.CASCADE, related_name="+")
    digest = models.TextField(db_index=True, help_text="Of its bot and its text as imported.")
    rule = models.ForeignKey(Rule, models.CASCADE, null=True, related_name="+")
    passage = models.ForeignKey(Passage, models.CASCADE, null=True, related_name="+")


class Account(TenantModel):
    """A member's own Telegram account, from which a bot's chosen chats are fetched. It is deleted with the member."""

    class State(models.TextChoices):
        CODE = "code"
        PASSWORD = "password"
        ACTIVE = "active"
        DEAD = "dead"

    bot = models.OneToOneField(Bot, models.CASCADE, related_name="+")
    member = models.ForeignKey(Member, models.CASCADE, related_name="+")
    state = models.TextField(choices=State)
    phone = EncryptedField()
    session = EncryptedField(help_text="Full access to the account.")
    code_hash = EncryptedField(default="")
    user_id = models.TextField(blank=True)
    name = models.TextField(blank=True)
    record = models.ForeignKey(Import, models.SET_NULL, null=True, related_name="+")
    proxy = models.TextField(blank=True, help_text="The one that last worked, since a session should keep its address.")
    night = models.DateField(null=True, help_text="The last one for which a sync was started.")
    not_before = models.DateTimeField(null=True, help_text="Telegram has asked to be left alone until then.")
    synced_at = models.DateTimeField(null=True)
    cause = models.TextField(blank=True, help_text="Why the last sync failed.")
    detail = models.TextField(blank=True)

    @property
    def explanation(self) -> str:
        return f"{explain(self.cause)} {self.detail}".strip()


class SignOut(models.Model):
    """The session of a removed account, until Telegram has ended it. It outlives the bot, member and workspace."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    session = EncryptedField()
    proxy = models.TextField(blank=True)


class Dialog(TenantModel):
    """A chat in the account's list. Nothing of it is fetched unless it is chosen."""

    account = models.ForeignKey(Account, models.CASCADE, related_name="+", db_index=False)
    peer = models.BigIntegerField(help_text="Its id as the Bot API writes it.")
    access_hash = models.BigIntegerField(default=0)
    title = models.TextField(blank=True)
    type = models.TextField(help_text="As an export names it.")
    position = models.PositiveIntegerField(help_text="In Telegram's own list.")
    top_id = models.BigIntegerField(default=0, help_text="Of its latest message.")
    last_id = models.BigIntegerField(default=0, help_text="Messages up to this are not fetched again.")
    since = models.DateTimeField(null=True, help_text="Older messages are not stored.")
    part = models.ForeignKey(Part, models.SET_NULL, null=True, related_name="+")
    chosen = models.BooleanField(default=False, help_text="Counts only while it has its part.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["account", "peer"], name="dialog_is_listed_once")]

    @property
    def is_synced(self) -> bool:
        return self.chosen and self.part_id is not None

    @property
    def kind(self) -> ChatKind:
        return ChatKind.of(self.type) or ChatKind.GROUP
