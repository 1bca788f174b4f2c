import uuid
from datetime import date

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.urls import reverse
from django.utils import timezone

from apps.accounts.models import Member, TenantModel
from apps.attention.models import Notification
from apps.bots.models import Bot
from apps.chats.models import Message
from apps.search.dates import Days

LONGEST_QUESTION = 300


class Inquiry(TenantModel):
    """A question about everyone, and how much was read to answer it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    question = models.TextField(help_text="Empty once erased, until a routine deletes the row.")
    words = ArrayField(models.TextField(), null=True, help_text="More to search by. Null until the model is asked.")
    days = ArrayField(ArrayField(models.DateField(), size=2), default=list, help_text="Each period's first and last.")
    created_at = models.DateTimeField(default=timezone.now)
    searched_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    member = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+")
    channel = models.TextField(blank=True, help_text="With the external id, the admin's chat that it came from.")
    external_id = models.TextField(blank=True)
    notification = models.OneToOneField(Notification, models.SET_NULL, null=True, related_name="+")

    chats = models.PositiveIntegerField(default=0, help_text="Those that were searched in full.")
    chats_missed = models.PositiveIntegerField(default=0)
    messages = models.PositiveIntegerField(default=0, help_text="People's own, within the period.")
    by_words_alone = models.PositiveIntegerField(default=0, help_text="Of those, not searched by meaning.")
    shortlisted = models.PositiveIntegerField(default=0)
    left_out = models.PositiveIntegerField(default=0, help_text="Held a search word, but were over the cap.")
    read = models.PositiveIntegerField(default=0)
    unread = models.PositiveIntegerField(default=0, help_text="Shortlisted, but the model gave no sound verdict.")
    calls = models.PositiveSmallIntegerField(default=0)
    not_widened = models.BooleanField(default=False, help_text="The model gave no search words.")
    about_silence = models.BooleanField(default=False, help_text="It asks who did not write something.")
    cause = models.TextField(blank=True, help_text="Of the latest failure.")

    class Meta:
        indexes = [models.Index(fields=["bot", "created_at"], name="inquiries_of_a_bot")]

    def get_absolute_url(self) -> str:
        return reverse("question", args=[self.id])

    @property
    def periods(self) -> list[Days]:
        """Empty for all time."""
        pairs: list[list[date]] = self.days
        return [Days(*pair) for pair in pairs]


class Candidate(TenantModel):
    """A message for the model to judge. It is kept only if it matches."""

    inquiry = models.ForeignKey(Inquiry, models.CASCADE, related_name="+")
    # Rows are added for many chats without their locks, so a constraint could fail an erasure that runs meanwhile.
    message = models.ForeignKey(Message, models.CASCADE, related_name="+", db_constraint=False)
    tries = models.PositiveSmallIntegerField(default=0)
    matches = models.BooleanField(null=True, help_text="Null until it is judged.")
    # Offsets rather than the words, so that a message that is blanked leaves no copy here.
    quote_start = models.PositiveIntegerField(default=0)
    quote_end = models.PositiveIntegerField(default=0)
    edited_at = models.DateTimeField(null=True, help_text="The message's, when it was judged.")

    @property
    def is_edited(self) -> bool:
        return self.message.edited_at != self.edited_at
