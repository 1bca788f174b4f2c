import uuid
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, ClassVar, Self
from zoneinfo import ZoneInfo

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.functions import RandomUUID
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django_scopes import ScopedManager

from apps.accounts.models import Member, TenantModel
from apps.bots import validators
from apps.bots.advice import ADVICE
from apps.bots.causes import explain

CHANNEL_OF_LISTED_IDS = "telegram"
DAILY_SHARE = 20
HAND_BACK_MINUTES = 24 * 60
MOST_DAYS_KEPT = 36_500
_PERIOD = [MinValueValidator(1), MaxValueValidator(MOST_DAYS_KEPT)]


class Language(models.TextChoices):
    ENGLISH = "en", "English"
    RUSSIAN = "ru", "Русский"


class Ability(models.TextChoices):
    """What an owner switches on. Each gives the model one or more tools."""

    REMINDERS = "reminders", _("Reminders")
    NOTES = "notes", _("Notes")
    FAILURE_LOG = "failure_log", _("Failure log")
    WEB_SEARCH = "web_search", _("Web search")
    SPECIALISTS = "specialists", _("Specialists")
    HISTORY = "history", _("History")
    CARDS = "cards", _("Cards")


class UndeletedBots(models.Manager["Bot"]):
    def get_queryset(self) -> models.QuerySet["Bot"]:
        return super().get_queryset().filter(deleted=False)


class Bot(TenantModel):
    class Access(models.TextChoices):
        EVERYONE = "everyone", _("Anyone")
        LISTED = "listed", _("Only people whom I invite or list")
        ADMINS = "admins", _("Only its admins")

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    name = models.CharField(max_length=100, validators=[validators.holds_no_token])
    system_prompt = models.TextField(validators=[validators.at_most(32_000), validators.holds_no_token])
    memory_prompt = models.TextField(blank=True, validators=[validators.at_most(4_000), validators.holds_no_token])
    greeting = models.TextField(blank=True, validators=[validators.at_most(2_000), validators.holds_no_token])
    starter_buttons = ArrayField(models.TextField(), db_default=[], default=list, blank=True)
    answer_buttons = models.BooleanField(db_default=False, default=False, help_text="The model may offer answers.")
    commands = models.JSONField(
        db_default=models.Value([], models.JSONField()), default=list, blank=True, help_text="The owner's own."
    )
    hidden_commands = ArrayField(
        models.TextField(), db_default=[], default=list, blank=True, help_text="Built-in ones that the menu leaves out."
    )
    language = models.TextField(choices=Language, default=Language.ENGLISH)
    time_zone = models.CharField(max_length=64, default="UTC", validators=[validators.known_time_zone])
    model = models.CharField(max_length=200, blank=True, validators=[validators.holds_no_token])
    temperature = models.FloatField(null=True, blank=True, validators=[validators.usable_temperature])
    access = models.TextField(choices=Access, default=Access.EVERYONE)
    allowed_user_ids = ArrayField(models.BigIntegerField(), default=list, blank=True)
    daily_cap = models.PositiveIntegerField(null=True, blank=True, validators=[MinValueValidator(1)])
    daily_share = models.PositiveSmallIntegerField(
        db_default=DAILY_SHARE,
        default=DAILY_SHARE,
        validators=[MinValueValidator(1), MaxValueValidator(100)],
        help_text="The percentage of the month's allowance that one person may use in a day.",
    )
    tagging = models.BooleanField(db_default=False, default=False)
    tools = ArrayField(models.TextField(choices=Ability), db_default=[], default=list, blank=True)
    keep_messages_days = models.PositiveIntegerField(null=True, blank=True, validators=_PERIOD)
    keep_idle_chats_days = models.PositiveIntegerField(null=True, blank=True, validators=_PERIOD)
    periods_changed_at = models.DateTimeField(null=True, editable=False, help_text="Retention waits a while after it.")
    handoff = models.BooleanField(db_default=True, default=True, help_text="It may call for a person.")
    hand_back_minutes = models.PositiveIntegerField(
        null=True,
        blank=True,
        db_default=HAND_BACK_MINUTES,
        default=HAND_BACK_MINUTES,
        validators=[MinValueValidator(1), MaxValueValidator(365 * HAND_BACK_MINUTES)],
        help_text="A paused chat goes back to the bot once no member has answered for this long. Null for never.",
    )
    kept = models.BooleanField(db_default=False, help_text="Chosen to go on while there are more bots than allowed.")
    prompt_version = models.PositiveIntegerField(db_default=0)
    deleted = models.BooleanField(db_default=False, help_text="Its chats are still being erased.")
    created_at = models.DateTimeField(auto_now_add=True)

    open_problems: Sequence[Sequence[Any]] | None = None  # Set by `problems.first_with_problems`.

    objects: ClassVar[models.Manager[Self]] = ScopedManager(workspace="workspace_id", _manager_class=UndeletedBots)

    class Meta:
        indexes = [models.Index(fields=["workspace", "created_at"], name="bots_of_a_workspace")]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("playground", args=[self.id])

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)


def of_a_deleted_bot(model: type[models.Model]) -> models.Q:
    """A condition on the model's rows: their bot is deleted, and they are waiting to be erased."""
    paths = {"bot": "bot", "chat": "chat__bot", "person": "person__bot"}
    relations = {field.name for field in model._meta.fields if field.is_relation}
    return next(
        (models.Q(**{f"{path}__deleted": True}) for name, path in paths.items() if name in relations), models.Q()
    )


class Specialist(TenantModel):
    """Another bot of the same workspace that a bot can consult."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    expert = models.ForeignKey(Bot, models.CASCADE, related_name="+")
    description = models.TextField(help_text="When to call it.")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["bot", "expert"], name="specialist_is_listed_once"),
            models.CheckConstraint(condition=~models.Q(bot=models.F("expert")), name="specialist_is_another_bot"),
        ]


class PromptVersion(TenantModel):
    """Both prompts as they were after one save."""

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    number = models.PositiveIntegerField()
    system_prompt = models.TextField()
    memory_prompt = models.TextField(blank=True)
    fields = models.JSONField(help_text="The memory prompt's fields, each with its id, label, hint and daily switch.")
    member = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bot", "number"], name="prompt_version_is_numbered_once")]


class Expiring(TenantModel):
    expires_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    @property
    def has_ended(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()

    @property
    def last_moment(self) -> datetime | None:
        """The end as it is shown, so that an end at midnight falls on the day that was chosen."""
        return self.expires_at and self.expires_at - timedelta(microseconds=1)


class Link(Expiring):
    """The payload of a t.me deep link. With a member, it makes one account the bot's admin; without, it invites."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+")
    code = models.TextField(unique=True)
    name = models.TextField(blank=True)
    member = models.ForeignKey(Member, models.CASCADE, null=True, related_name="+")
    made_by = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+")
    uses = models.PositiveIntegerField(default=0)
    max_uses = models.PositiveIntegerField(null=True)
    created_at = models.DateTimeField(default=timezone.now)
    replaced_at = models.DateTimeField(null=True, help_text="When it got a new address, because an editor had gone.")

    class Meta:
        constraints = [
            models.CheckConstraint(condition=models.Q(uses__lte=models.F("max_uses")), name="link_is_not_overused")
        ]

    @property
    def is_used_up(self) -> bool:
        return self.uses == self.max_uses


class UserAccess(Expiring):
    """What a bot's owner decided about one user. It holds no name, so that it can outlive their erasure.

    Taking access away sets `expires_at` to that moment.
    """

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    channel = models.TextField()
    external_id = models.TextField()
    member = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+", help_text="Whose account it is.")
    invited = models.BooleanField(default=False)
    blocked = models.BooleanField(default=False)
    let_in_by = models.ForeignKey(Member, models.SET_NULL, null=True, related_name="+")
    needs_review = models.BooleanField(
        default=False, db_default=False, help_text="Whoever let them in can no longer edit."
    )
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "bots_standing"
        constraints = [models.UniqueConstraint(fields=["bot", "channel", "external_id"], name="one_standing_per_user")]
        indexes = [models.Index(fields=["bot", "created_at"], name="standings_of_a_bot")]

    @property
    def is_admin(self) -> bool:
        return self.member is not None and self.member.can_edit

    def is_listed_by(self, bot: Bot) -> bool:
        has_an_id = self.channel == CHANNEL_OF_LISTED_IDS and self.external_id != ""
        return has_an_id and int(self.external_id) in bot.allowed_user_ids


class Problem(TenantModel):
    """The latest failure of each cause and subject, kept for the owner to read."""

    class Area(models.TextChoices):
        REPLY = "reply", _("Replies")
        MEMORY = "memory", _("Memory")
        SUMMARY = "summary", _("Summaries")
        RULES = "rules", _("Rules")
        SEARCH = "search", _("Search by meaning")
        TAGS = "tags", _("Tags")
        VOICE = "voice", _("Voice messages")
        PHOTOS = "photos", _("Photos")
        TOOLS = "tools", _("Tools")
        WEB_SEARCH = "web_search", _("Web search")
        SPECIALISTS = "specialists", _("Specialists")
        CARDS = "cards", _("Cards")
        SYNC = "sync", _("Account sync")
        ATTENTION = "attention", _("Attention")
        ACTIONS = "actions", _("Actions")
        MCP = "mcp", _("MCP servers")
        WEBHOOKS = "webhooks", _("Webhooks")
        SITES = "sites", _("Sites")
        WEB_CHAT = "web_chat", _("Web chat")
        TELEGRAM = "telegram", "Telegram"

    bot = models.ForeignKey(Bot, models.CASCADE, related_name="+", db_index=False)
    area = models.TextField(choices=Area)
    cause = models.TextField()
    subject = models.TextField(db_default="", help_text="A digest of what failed, if not the whole bot.")
    occurrence = models.UUIDField(db_default=RandomUUID(), help_text="New with each report.")
    detail = models.TextField(blank=True)
    chat_id = models.UUIDField(null=True)
    at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["bot", "area", "cause", "subject"], name="one_problem_per_subject")
        ]

    @property
    def explanation(self) -> str:
        return f"{explain(self.cause)} {ADVICE.get(self.cause, '')}".strip()
