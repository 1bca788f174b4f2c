from django.contrib.postgres.fields import ArrayField
from django.db import models

from apps.accounts.models import TenantModel
from apps.bots.models import Bot
from apps.chats.models import Message
from apps.core.encryption import EncryptedField


class TombstoneKey(TenantModel):
    """The secret behind a bot's tombstones, without which every Telegram id could be tried against them.

    It is stored rather than derived from a setting, so that tombstones still match after the service's keys change.
    """

    bot = models.OneToOneField(Bot, models.CASCADE, related_name="+")
    secret = EncryptedField()


class Tombstone(TenantModel):
    """Says that a message, a chat or a person was erased, in keyed digests that tell nothing else."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    digest = models.UUIDField()
    place = models.UUIDField(null=True, help_text="The digest of its chat. Null for all chats, or an unknown one.")
    at = models.DateTimeField(help_text="When the message was sent, or the chat or person erased.")
    with_author = models.BooleanField(default=False, help_text="The message went because its author was erased.")

    class Meta:
        indexes = [models.Index(fields=["bot", "digest"], name="tombstones_by_digest")]


class Copy(TenantModel):
    """Something erased that another chat's replies drew on. The row lasts until that chat has been cleaned."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+")
    chat_id = models.UUIDField(db_index=True)
    words = EncryptedField()
    since = models.PositiveBigIntegerField(help_text="The seq of the first reply that was given it.")
    seqs = ArrayField(models.PositiveBigIntegerField(), help_text="The replies that go whatever their words.")
    forwards = ArrayField(models.BigIntegerField(), db_default=[], help_text="The ids of the forwards that go.")


class Forward(TenantModel):
    """Says that a message is, or quotes, a forward of somebody else's words, so that erasing them finds it."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    message = models.ForeignKey(Message, models.CASCADE, related_name="+")
    in_quote = models.BooleanField(default=False)
    author = models.TextField(blank=True, help_text="Their Telegram id.")
    name = models.TextField(blank=True, help_text="Only where Telegram gives no id.")
    sent_at = models.DateTimeField(null=True, help_text="When they sent it. An export does not say.")

    class Meta:
        indexes = [models.Index(fields=["bot", "author"], name="forwards_by_author")]
