import uuid

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Length
from django.db.models.lookups import LessThanOrEqual
from django.utils import timezone

from apps.accounts.models import Member, TenantModel
from apps.bots.models import Bot
from apps.chats.models import Chat, Message, Person
from apps.memory.sheet import CAP, Slot


class Field(TenantModel):
    """A labelled line of a bot's memory prompt. It outlives its removal from the prompt, and so do its entries."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+")
    label = models.TextField()
    hint = models.TextField(blank=True)
    daily = models.BooleanField(default=False)
    position = models.PositiveIntegerField(null=True, help_text="Null once the prompt no longer has the field.")


class Memory(TenantModel):
    """How far a chat's memory has got."""

    chat = models.OneToOneField(Chat, models.CASCADE, primary_key=True, related_name="+")
    cursor = models.PositiveBigIntegerField(default=0, help_text="User messages up to this seq are applied.")
    version = models.PositiveIntegerField(default=0)
    edited_seq = models.PositiveBigIntegerField(default=0, help_text="The chat's last seq at a member's latest edit.")
    batch_limit = models.PositiveIntegerField(null=True, help_text="Set while a failing batch is being halved.")
    failures = models.PositiveIntegerField(default=0)


class SlottedModel(TenantModel):
    """A value and its place in a chat's memory."""

    field = models.ForeignKey(Field, models.CASCADE, null=True, related_name="+")
    note = models.TextField(blank=True, help_text="Without a field: the label of a free note, folded.")
    subject = models.ForeignKey(Person, models.CASCADE, null=True, related_name="+")
    day = models.DateField(null=True)
    label = models.TextField(blank=True, help_text="Without a field: the note's label as written.")
    value = models.TextField()

    class Meta:
        abstract = True

    @property
    def slot(self) -> Slot:
        return Slot(self.field_id, self.note, self.subject_id, self.day)


class Entry(SlottedModel):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+", db_index=False)
    edited_by = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["chat", "day", "field", "note", "subject"], nulls_distinct=False, name="one_entry_per_slot"
            ),
            models.CheckConstraint(condition=LessThanOrEqual(Length("value"), CAP), name="entry_fits_the_cap"),
        ]


class Source(TenantModel):
    entry = models.ForeignKey(Entry, models.CASCADE, related_name="+", db_index=False)
    message = models.ForeignKey(Message, models.CASCADE, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["entry", "message"], name="source_is_named_once")]


class Version(TenantModel):
    """One change to a chat's memory. Replaying the revisions up to a version gives the memory as it then was."""

    class Author(models.TextChoices):
        MODEL = "model"
        MEMBER = "member"
        ERASURE = "erasure"

    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+", db_index=False)
    number = models.PositiveIntegerField()
    author = models.TextField(choices=Author)
    member = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+")
    seq = models.PositiveBigIntegerField(help_text="The chat's last seq at the time.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["chat", "number"], name="version_is_numbered_once")]


class Revision(SlottedModel):
    """What a version put into one slot. An empty value means that it emptied the slot."""

    version = models.ForeignKey(Version, models.CASCADE, related_name="+")
    source_seqs = ArrayField(models.PositiveBigIntegerField())


class Correction(TenantModel):
    """A message that was edited after it had been applied, waiting to be applied again."""

    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+")
    message = models.OneToOneField(Message, models.CASCADE, related_name="+")
    old_text = models.TextField()


class Skip(TenantModel):
    """A message that the model kept failing on, so that memory went on without it."""

    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+")
    message = models.OneToOneField(Message, models.CASCADE, related_name="+")
    cause = models.TextField()


class Summary(TenantModel):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+", db_index=False)
    through_seq = models.PositiveBigIntegerField(help_text="Covers the dialog up to this user message, not its reply.")
    known = ArrayField(models.TextField())
    discussing = ArrayField(models.TextField())
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["chat", "through_seq"], name="one_summary_per_point")]

    def text(self, language: str) -> str:
        headings = ("Что известно", "Что обсуждается") if language == "ru" else ("What is known", "Being discussed")
        sections = zip(headings, (self.known, self.discussing), strict=True)
        return "\n\n".join("\n- ".join([f"{heading}:", *lines]) for heading, lines in sections if lines)
