import uuid

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.accounts.models import Member, TenantModel
from apps.bots.models import Bot
from apps.chats.models import Chat, Message

LONGEST_TITLE = 200
LONGEST_NOTE = 12_000


class Note(TenantModel):
    """A Markdown note of one chat, with the title and text of its latest version."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+")
    source = models.ForeignKey(Message, models.CASCADE, related_name="+", help_text="What asked for it.")
    title = models.TextField()
    text = models.TextField()
    version = models.PositiveIntegerField(default=0)
    keys = ArrayField(models.IntegerField(), default=list, help_text="A hash of each of its terms.")
    length = models.PositiveIntegerField(default=0, help_text="In terms.")
    created_at = models.DateTimeField(default=timezone.now)
    updated_at = models.DateTimeField(default=timezone.now)

    moves_with_its_chat = True

    class Meta:
        indexes = [models.Index(fields=["bot", "updated_at"], name="notes_of_a_bot")]

    def get_absolute_url(self) -> str:
        return reverse("note", args=[self.id])

    @property
    def code(self) -> str:
        """The short id by which a model refers to the note."""
        return self.id.hex[:8]


class NoteVersion(TenantModel):
    note = models.ForeignKey(Note, models.CASCADE, related_name="+", db_index=False)
    number = models.PositiveIntegerField()
    title = models.TextField()
    text = models.TextField()
    source = models.ForeignKey(Message, models.CASCADE, null=True, related_name="+")
    member = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["note", "number"], name="note_version_is_numbered_once")]


class Reason(models.TextChoices):
    """A fixed list of reasons, because free text could not be counted."""

    NO_TIME = "no_time", _("Not enough time")
    FORGOT = "forgot", _("Forgot")
    TIRED = "tired", _("Tired")
    HEALTH = "health", _("Unwell")
    PUT_OFF = "put_off", _("Put it off")
    PRIORITIES = "priorities", _("Something else came first")
    TOO_HARD = "too_hard", _("Too big or unclear")
    OTHER_PEOPLE = "other_people", _("Depended on others")
    CIRCUMSTANCES = "circumstances", _("Circumstances")
    OTHER = "other", _("Another reason")
    UNKNOWN = "unknown", _("Not said")


class FailureLogEntry(TenantModel):
    """A line of the failure log: something that was planned and did not happen."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+")
    source = models.ForeignKey(Message, models.CASCADE, related_name="+")
    what = models.TextField()
    day = models.DateField(help_text="The local day that it was planned for.")
    reason = models.TextField(choices=Reason)
    why = models.TextField(blank=True, help_text="As the user put it.")
    created_at = models.DateTimeField(default=timezone.now)

    moves_with_its_chat = True

    class Meta:
        db_table = "notebook_setback"
        indexes = [models.Index(fields=["bot", "day"], name="setbacks_of_a_bot")]
