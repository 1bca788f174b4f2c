from typing import ClassVar, Self

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext_lazy as _
from django_scopes import ScopedManager
from pgvector.django import VectorField

from apps.accounts.models import TenantModel
from apps.bots.models import Bot
from apps.chats.models import Chat, Message


class WithoutVectors(models.Manager["Searchable"]):
    """Defers the large `vector` and `keys` columns, which searches compare inside Postgres."""

    def get_queryset(self) -> models.QuerySet["Searchable"]:
        return super().get_queryset().defer("vector", "keys")


class Searchable(TenantModel):
    """A text's hashed terms and its embedding. Neither holds the text itself."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    keys = ArrayField(models.IntegerField(), default=list, help_text="A hash of each of its terms.")
    length = models.PositiveIntegerField(default=0, help_text="In terms.")
    # No fixed size, since any model will do; and no approximate index, which would drop a small tenant's rows.
    vector = VectorField(null=True)
    vector_model = models.TextField(default="", help_text="The last one that it was given to; empty while it waits.")
    vector_size = models.PositiveIntegerField(default=0, help_text="0 if it is found by words only.")

    urgency: ClassVar[int]  # Lower values are embedded first. 0 is embedded even when the token allowance is low.

    objects: ClassVar[models.Manager[Self]] = ScopedManager(workspace="workspace_id", _manager_class=WithoutVectors)

    class Meta:
        abstract = True

    @property
    def searched_text(self) -> str:
        raise NotImplementedError

    @property
    def deserves_a_vector(self) -> bool:
        return True


def search_indexes(name: str) -> list[models.Index]:
    return [
        # Every lookup scans the GIN pending list, which all tenants share, so the list is kept short.
        GinIndex(fields=["keys"], name=f"{name}_by_word", gin_pending_list_limit=128),
        models.Index(fields=["bot", "vector_model", "vector_size"], name=f"{name}_by_model"),
    ]


class Sentiment(models.TextChoices):
    NEUTRAL = "neutral", _("Neutral")
    POSITIVE = "positive", _("Positive")
    NEGATIVE = "negative", _("Negative")


class IndexedMessage(Searchable):
    """The index row of exactly one message, so that deleting the message leaves no trace of it in the index."""

    message = models.OneToOneField(Message, models.CASCADE, related_name="indexed")
    chat = models.ForeignKey(Chat, models.CASCADE, related_name="+", db_index=False)
    seq = models.PositiveBigIntegerField()
    sent_at = models.DateTimeField()
    untagged = models.BooleanField(default=False, help_text="Waits for its topic and sentiment.")
    topic = models.TextField(default="")
    sentiment = models.TextField(choices=Sentiment, default="")

    urgency = 2

    class Meta:
        indexes = [
            *search_indexes("messages"),
            models.Index(fields=["chat", "sent_at"], include=["length"], name="messages_by_time"),
            models.Index(fields=["chat", "topic"], condition=~Q(topic=""), name="messages_by_topic"),
            models.Index(fields=["bot"], condition=Q(untagged=True), name="untagged_messages"),
        ]

    @property
    def deserves_a_vector(self) -> bool:
        return not self.message.over_cap

    @property
    def searched_text(self) -> str:
        person = self.message.person if self.chat.has_many_speakers else None
        return f"{person.name}: {self.message.content}" if person and person.name else self.message.content
