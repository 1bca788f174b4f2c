import uuid
from zoneinfo import ZoneInfo

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.urls import reverse

from apps.accounts.models import TenantModel
from apps.bots import validators
from apps.bots.causes import EXPLANATIONS


class Language(models.TextChoices):
    ENGLISH = "en", "English"
    RUSSIAN = "ru", "Русский"


class Bot(TenantModel):
    class Access(models.TextChoices):
        EVERYONE = "everyone", "Anyone"
        LISTED = "listed", "Only the people I list"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=100, validators=[validators.holds_no_token])
    system_prompt = models.TextField(validators=[validators.at_most(32_000), validators.holds_no_token])
    memory_prompt = models.TextField(blank=True, validators=[validators.at_most(4_000), validators.holds_no_token])
    greeting = models.TextField(blank=True, validators=[validators.at_most(2_000), validators.holds_no_token])
    language = models.TextField(choices=Language, default=Language.ENGLISH)
    time_zone = models.CharField(max_length=64, default="UTC", validators=[validators.known_time_zone])
    model = models.CharField(max_length=200, blank=True, validators=[validators.holds_no_token])
    temperature = models.FloatField(null=True, blank=True, validators=[validators.usable_temperature])
    access = models.TextField(choices=Access, default=Access.EVERYONE)
    allowed_user_ids = ArrayField(models.BigIntegerField(), default=list, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [models.Index(fields=["workspace", "created_at"], name="bots_of_a_workspace")]

    def get_absolute_url(self) -> str:
        return reverse("playground", args=[self.id])

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    @property
    def reply_model(self) -> str:
        return self.model or str(settings.REPLY_MODEL)

    def admits(self, telegram_user_id: int) -> bool:
        return self.access == self.Access.EVERYONE or telegram_user_id in self.allowed_user_ids


class Problem(TenantModel):
    """The latest failure of each cause, kept for the owner to read."""

    class Area(models.TextChoices):
        REPLY = "reply", "Replies"
        MEMORY = "memory", "Memory"
        SUMMARY = "summary", "Summaries"
        TELEGRAM = "telegram", "Telegram"

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    area = models.TextField(choices=Area)
    cause = models.TextField()
    detail = models.TextField(blank=True)
    chat_id = models.UUIDField(null=True)
    at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bot", "area", "cause"], name="one_problem_per_cause")]

    @property
    def explanation(self) -> str:
        return EXPLANATIONS.get(self.cause, self.cause)
