"""Every word on a card is stored with the chat that it came from, except a title that a member typed.

So a chat can be shown only what is its own, and erasing it leaves nothing behind on a card that others share.
"""

import uuid

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from apps.accounts.models import TenantModel
from apps.bots.causes import explain
from apps.bots.models import Bot
from apps.chats.models import Chat, Message, Person

LONGEST_NAME = 100


class Voice(models.IntegerChoices):
    """Whose word a claim or a name rests on. Anybody may write to a bot, so a lower voice never overrules a higher."""

    HEARSAY = 0, "What one of the bot's users said of somebody or something else"
    SELF = 1, "What one of the bot's users said of themselves"
    OWNER = 2, "From an import, a synced account or an admin"


class Deck(TenantModel):
    """One row per bot. Lock it, after any chat's row, before changing which card something is on."""

    bot = models.OneToOneField(Bot, models.CASCADE, related_name="+")
    night = models.DateField(help_text="The last one for which a run was considered.")


class Card(TenantModel):
    class Kind(models.TextChoices):
        PERSON = "person", _("Person")
        PROJECT = "project", _("Project")
        TOPIC = "topic", _("Topic")
        FACT = "fact", _("Fact")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    kind = models.TextField(choices=Kind)
    own_title = models.TextField(blank=True, help_text="A member's. Without it, the fullest name serves.")
    other_titles = ArrayField(
        models.TextField(), default=list, db_default=[], help_text="Members' titles of the cards merged into it."
    )
    own_keys = ArrayField(models.IntegerField(), default=list)
    filed_as = models.ForeignKey(
        "Name", models.SET_NULL, null=True, related_name="+", help_text="Names its note from the first export on."
    )
    filed_under = models.TextField(choices=Kind, blank=True, help_text="Its kind at that export.")
    statements = models.PositiveIntegerField(default=0, help_text="0 for a speaker of whom nothing is known yet.")
    last_said_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [
            models.Index(fields=["bot", "statements"], name="cards_of_a_bot"),
            models.Index(fields=["bot"], condition=~Q(own_keys=[]), name="titled_cards"),
        ]

    def get_absolute_url(self) -> str:
        return reverse("card", args=[self.id])


class Mention(TenantModel):
    """A card as one chat knows it. Merging and splitting cards moves mentions between them."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    card = models.ForeignKey(Card, models.CASCADE, related_name="+")
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+", db_index=False)
    person = models.ForeignKey(Person, models.CASCADE, null=True, related_name="+")
    speaks = models.BooleanField(default=False, help_text="Writes in this chat, with or without a person's row.")
    account = models.TextField(blank=True, help_text="What tells this speaker from all others, in any chat.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        indexes = [models.Index(fields=["chat", "person"], name="mentions_of_a_chat")]


class Name(TenantModel):
    class Role(models.TextChoices):
        NAME = "name"
        PROFILE = "profile"
        ALIAS = "alias"
        ID = "id", "Shown while there is no other, and never matched"
        HINT = "hint", "Who they are, which tells namesakes apart"

    mention = models.ForeignKey(Mention, models.CASCADE, related_name="+")
    message = models.ForeignKey(
        Message, models.CASCADE, null=True, related_name="+", help_text="Null if it lasts as long as its mention."
    )
    role = models.TextField(choices=Role)
    text = models.TextField()
    keys = ArrayField(models.IntegerField(), help_text="A hash of each word that it is found by.")
    voice = models.PositiveSmallIntegerField(choices=Voice, db_default=Voice.OWNER)
    preferred = models.BooleanField(
        default=False, db_default=False, help_text="Stays its card's title, though a merge has brought a fuller name."
    )

    class Meta:
        indexes = [GinIndex(fields=["keys"], name="names_by_word", gin_pending_list_limit=128)]


class Aspect(models.TextChoices):
    """A property with one value at a time. A later value supersedes the earlier, whichever chat it comes from."""

    HOME = "home", _("Lives in")
    EMPLOYER = "employer", _("Works at")
    OCCUPATION = "occupation", _("Occupation")
    PARTNER = "partner", _("Partner")
    BIRTHDAY = "birthday", _("Birthday")
    PHONE = "phone", _("Phone")
    EMAIL = "email", pgettext_lazy("on a card", "Email")
    STATUS = "status", pgettext_lazy("on a card", "Status")
    DEADLINE = "deadline", _("Deadline")
    BUDGET = "budget", _("Budget")


class Claim(TenantModel):
    """What one message says about a card. The claims that say the same thing make one statement."""

    class Kind(models.TextChoices):
        FACT = "fact"
        TASK = "task"
        DECISION = "decision"
        QUESTION = "question"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+", db_index=False)
    message = models.ForeignKey(Message, models.CASCADE, related_name="+")
    mention = models.ForeignKey(Mention, models.CASCADE, related_name="+")
    other = models.ForeignKey(Mention, models.SET_NULL, null=True, related_name="+", help_text="Whom else it concerns.")
    kind = models.TextField(choices=Kind)
    aspect = models.TextField(choices=Aspect, blank=True)
    text = models.TextField()
    keys = ArrayField(models.IntegerField(), help_text="A hash of each of its terms.")
    statement = models.UUIDField()
    slot = models.TextField(help_text="Of a card's statements in one slot, the latest supersedes the others.")
    wording = models.UUIDField(help_text="Shared by the claims whose one text was drawn from several messages.")
    voice = models.PositiveSmallIntegerField(choices=Voice, db_default=Voice.OWNER)
    done = models.BooleanField(default=False)
    ticked = models.BooleanField(null=True, help_text="A member's word on whether it is done, until a later claim.")
    ticked_at = models.DateTimeField(null=True)
    said_at = models.DateTimeField()
    seq = models.PositiveBigIntegerField()
    position = models.PositiveIntegerField(help_text="In the model's answer.")

    class Meta:
        indexes = [
            models.Index(fields=["chat", "kind", "seq"], name="claims_of_a_chat"),
            models.Index(fields=["bot", "kind"], name="claims_of_a_bot"),
            models.Index(fields=["bot", "slot"], name="claims_in_a_slot"),
            models.Index(fields=["wording"], name="claims_by_wording"),
            GinIndex(fields=["keys"], name="claims_by_word", gin_pending_list_limit=128),
        ]

    @property
    def weight(self) -> int:
        """Its voice, except that people have the last word on their own aspects, as the owner's sources do."""
        return Voice.OWNER if self.voice == Voice.SELF and self.slot in Aspect.values else self.voice

    def get_absolute_url(self) -> str:
        """The URL of the claim's message in its dialog."""
        return Message(chat_id=self.chat_id, seq=self.seq).get_absolute_url()


class Match(TenantModel):
    """Two cards that may be duplicates or, with `apart`, that a member has said are different."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+")
    card = models.ForeignKey(Card, models.CASCADE, related_name="+")
    other = models.ForeignKey(Card, models.CASCADE, related_name="+")
    apart = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)


class ReadCursor(TenantModel):
    """How far a range of a chat's messages has been read. It advances in the transaction that stores the claims.

    A live chat has one range. An imported chat has several if cards were requested for only some of its imports.
    """

    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+", db_index=False)
    start = models.PositiveBigIntegerField(default=0, help_text="The stretch begins after this seq.")
    cursor = models.PositiveBigIntegerField(default=0)
    wanted_seq = models.PositiveBigIntegerField(default=0, help_text="An import asked for cards up to this.")

    class Meta:
        db_table = "cards_bookmark"
        constraints = [models.UniqueConstraint(fields=["chat", "start"], name="stretch_is_marked_once")]


class Reread(TenantModel):
    """A message behind the read cursor that is to be read once more."""

    class Reason(models.TextChoices):
        BLANK = "blank", "It gave no card"
        CHANGED = "changed", "It was edited, or a member asked for another try"
        SKIPPED = "skipped", "No answer on it could be used. It waits for a member."

    message = models.OneToOneField(Message, models.CASCADE, related_name="+")
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+")
    reason = models.TextField(choices=Reason)

    class Meta:
        db_table = "cards_leftover"


class Run(TenantModel):
    """One pass over a bot's unread messages. It holds no personal data, so erasure leaves it alone."""

    class Trigger(models.TextChoices):
        NIGHT = "night", _("Nightly")
        IMPORT = "import", _("After an import")
        MEMBER = "member", _("On request")

    class Status(models.TextChoices):
        PENDING = "pending", pgettext_lazy("a run", "Waiting")
        RUNNING = "running", pgettext_lazy("a run", "Reading")
        DONE = "done", pgettext_lazy("a run", "Done")
        STOPPED = "stopped", pgettext_lazy("a run", "Stopped")
        FAILED = "failed", pgettext_lazy("a run", "Failed")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+")
    trigger = models.TextField(choices=Trigger)
    status = models.TextField(choices=Status, default=Status.PENDING)
    cause = models.TextField(blank=True, help_text="Why it waits, or why it failed.")
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    # Progress
    chat_id = models.UUIDField(null=True)
    batch_messages = models.PositiveIntegerField(null=True, help_text="Lowered after an answer that was of no use.")
    batch_tokens = models.PositiveIntegerField(null=True, help_text="Lowered until a batch fits the model's window.")
    failures = models.PositiveIntegerField(default=0, help_text="Of one message, in a row.")
    skips_in_a_row = models.PositiveIntegerField(default=0)
    counted_at = models.DateTimeField(null=True, help_text="Model calls up to this are in its figures.")

    # Statistics
    expected = models.PositiveBigIntegerField(default=0, help_text="The seqs that it has to pass.")
    passed = models.PositiveBigIntegerField(default=0)
    messages = models.PositiveBigIntegerField(default=0)
    noise = models.PositiveBigIntegerField(default=0)
    blank = models.PositiveBigIntegerField(default=0)
    skipped = models.PositiveBigIntegerField(default=0)
    chats = models.PositiveIntegerField(default=0)
    statements = models.PositiveBigIntegerField(default=0)
    rejected = models.PositiveBigIntegerField(default=0)
    calls = models.PositiveBigIntegerField(default=0)
    tokens = models.PositiveBigIntegerField(default=0)
    cost = models.DecimalField(max_digits=20, decimal_places=10, null=True)
    seconds = models.FloatField(default=0)
    errors = models.JSONField(default=dict, help_text="How often each cause was met.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["bot", "status"], condition=Q(status__in=["pending", "running"]), name="one_run_at_a_time"
            )
        ]

    @property
    def is_unfinished(self) -> bool:
        return self.status in (self.Status.PENDING, self.Status.RUNNING)

    @property
    def percent(self) -> int:
        return 100 if self.status == self.Status.DONE else min(100 * self.passed // max(self.expected, 1), 99)

    @property
    def blank_share(self) -> float | None:
        """The share of the messages read by the model that produced no card."""
        read = self.messages - self.noise
        return min(self.blank / read, 1) if read else None

    @property
    def explanation(self) -> str:
        return explain(self.cause)

    @property
    def explained_errors(self) -> list[dict[str, object]]:
        return [{"code": cause, "error": explain(cause), "count": count} for cause, count in self.errors.items()]
