import uuid

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models.functions import Length
from django.db.models.lookups import LessThanOrEqual
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import Member, TenantModel
from apps.bots.causes import explain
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
    summed = models.BooleanField(db_default=False, default=False, help_text="Daily, and adds up as steps do.")
    position = models.PositiveIntegerField(null=True, help_text="Null once the prompt no longer has the field.")


class Memory(TenantModel):
    """The progress of a chat's memory updates: the cursor, the version and the failure count."""

    chat = models.OneToOneField(Chat, models.CASCADE, primary_key=True, related_name="+")
    cursor = models.PositiveBigIntegerField(default=0, help_text="User messages up to this seq are applied.")
    version = models.PositiveIntegerField(default=0)
    edited_seq = models.PositiveBigIntegerField(default=0, help_text="The seq of the latest edit by a member, or fill.")
    batch_limit = models.PositiveIntegerField(null=True, help_text="Set while a failing batch is being halved.")
    failures = models.PositiveIntegerField(default=0)


class Overview(TenantModel):
    """A chat's row in the people table: a copy of its latest values, which thousands of chats can be sorted by."""

    chat = models.OneToOneField(Chat, models.CASCADE, primary_key=True, related_name="overview")
    cells = models.JSONField(
        help_text='By field id or "notes": the value, its day, and the number that it starts with.'
    )
    words = models.TextField(help_text="The values in lower case, for search.")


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
    pinned = models.BooleanField(db_default=False, help_text="No model may change it.")
    former_day = models.DateField(null=True, help_text="The value's day while its field was daily, should it be again.")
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
    # Offsets rather than the words, so that a message that is blanked leaves no copy here.
    quote_start = models.PositiveIntegerField(null=True, help_text="Where the message's content states the value.")
    quote_end = models.PositiveIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["entry", "message"], name="source_is_named_once")]


def last_sent() -> models.Subquery:
    """In a query of entries: when the latest source of each was sent."""
    sources = Source.objects.filter(entry=models.OuterRef("id")).order_by("-message__sent_at")
    return models.Subquery(sources.values("message__sent_at")[:1])


class Version(TenantModel):
    """One change to a chat's memory. Replaying the revisions up to a version gives the memory as it then was."""

    class Author(models.TextChoices):
        MODEL = "model"
        MEMBER = "member"
        ERASURE = "erasure"
        REBUILD = "rebuild"
        FILL = "fill"
        MERGE = "merge", "Joining the memories of a private chat's topics"

    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+", db_index=False)
    number = models.PositiveIntegerField()
    author = models.TextField(choices=Author)
    member = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+")
    seq = models.PositiveBigIntegerField(help_text="The chat's last seq at the time, or the last that a fill read.")
    restores = models.PositiveIntegerField(null=True, help_text="For a rollback: the version that it went back to.")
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
    retrying = models.BooleanField(db_default=False)

    @property
    def explanation(self) -> str:
        return explain(self.cause)


class Summary(TenantModel):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+", db_index=False)
    thread = models.TextField(db_default="", default="")
    through_seq = models.PositiveBigIntegerField(help_text="Covers the dialog up to this user message, not its reply.")
    through_at = models.DateTimeField(null=True, help_text="When that message was sent.")
    known = ArrayField(models.TextField())
    discussing = ArrayField(models.TextField())
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["chat", "through_seq"], name="one_summary_per_point")]

    def text(self, language: str) -> str:
        headings = ("Что известно", "Что обсуждается") if language == "ru" else ("What is known", "Being discussed")
        sections = zip(headings, (self.known, self.discussing), strict=True)
        return "\n\n".join("\n- ".join([f"{heading}:", *lines]) for heading, lines in sections if lines)


class Replay(TenantModel):
    """Reading chats again from their history, into drafts.

    A rehearsal only shows them, a rebuild makes them memory, and a fill adds the values of some fields to memory.
    """

    class Kind(models.TextChoices):
        REHEARSAL = "rehearsal"
        REBUILD = "rebuild"
        FILL = "fill"

    class Status(models.TextChoices):
        RUNNING = "running", _("Running")
        DONE = "done", _("Finished")
        CANCELLED = "cancelled", _("Cancelled")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+")
    kind = models.TextField(choices=Kind)
    member = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+")
    memory_prompt = models.TextField(blank=True)
    fields = models.JSONField(help_text="As in a prompt version. A fill has only the chosen ones.")
    status = models.TextField(choices=Status, default=Status.RUNNING)
    cause = models.TextField(blank=True, help_text="Why it was cancelled, unless a member did that.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["bot"],
                condition=models.Q(kind__in=["rebuild", "fill"], status="running"),
                name="one_rebuild_or_fill_at_a_time",
            )
        ]

    @property
    def explanation(self) -> str:
        return explain(self.cause)


class Draft(TenantModel):
    """One chat's memory as a replay has it so far."""

    class Status(models.TextChoices):
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    replay = models.ForeignKey(Replay, models.CASCADE, related_name="+", db_index=False)
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+")
    status = models.TextField(choices=Status, default=Status.WAITING)
    cause = models.TextField(blank=True, help_text="Why it failed, or what it is waiting out.")
    epoch = models.PositiveIntegerField(null=True, help_text="The chat's, when it began. At another it begins again.")
    start = models.PositiveBigIntegerField(default=0, help_text="Messages up to this seq were left unread.")
    cursor = models.PositiveBigIntegerField(default=0)
    batch_limit = models.PositiveIntegerField(null=True)
    failures = models.PositiveIntegerField(default=0)
    skipped = models.JSONField(default=dict, help_text="The cause, by the seq of each message that kept failing.")
    sheet = models.JSONField(default=list)
    filled = models.BooleanField(db_default=False, default=False, help_text="A fill has written a value to the chat.")

    class Meta:
        indexes = [models.Index(fields=["replay", "status"], name="drafts_of_a_replay")]

    @property
    def explanation(self) -> str:
        return explain(self.cause)


class Trait(TenantModel):
    """A lasting fact about a person, as one of their chats learned it. Their traits are their profile."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    person = models.ForeignKey(Person, models.CASCADE, related_name="+")
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+")
    source = models.ForeignKey(Message, models.CASCADE, related_name="+")
    key = models.TextField(help_text="The label, folded.")
    label = models.TextField()
    value = models.TextField()
    said_at = models.DateTimeField()
    replaced = models.BooleanField(db_default=False, default=False, help_text="Kept only to explain earlier replies.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["person", "chat", "key"], condition=models.Q(replaced=False), name="one_trait_per_label"
            )
        ]

    @property
    def line(self) -> str:
        return f"{self.label}: {self.value}"
