import uuid
from decimal import Decimal
from typing import Any

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.core.validators import MinValueValidator
from django.db import models
from django.db.models import Q
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from apps.accounts.models import TenantModel

IN_FLIGHT = "in_flight"
IN_GOOD_STANDING = ("active", "trialing")  # Stripe's statuses of a subscription on which nothing is owed.
_STATES = {
    "active": pgettext_lazy("a subscription", "Active"),
    "trialing": pgettext_lazy("a subscription", "Trial"),
    "past_due": pgettext_lazy("a subscription", "Past due"),
    "unpaid": pgettext_lazy("a subscription", "Unpaid"),
    "paused": pgettext_lazy("a subscription", "Paused"),
    "canceled": pgettext_lazy("a subscription", "Cancelled"),
    "incomplete": pgettext_lazy("a subscription", "Awaiting payment"),
    "incomplete_expired": pgettext_lazy("a subscription", "Never paid"),
}
_NOT_NEGATIVE = [MinValueValidator(Decimal(0))]
_A_MILLIONTH = Decimal("0.000001")


class Plan(models.TextChoices):
    FREE = "free"
    PLUS = "plus"


class Grant(TenantModel):
    """A plan set by hand."""

    plan = models.TextField(choices=Plan)
    until = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace"], name="one_grant_per_workspace")]


class Override(TenantModel):
    """The operator's suspension and raised limits for one workspace. A plan's limit applies where it is higher."""

    suspended = models.BooleanField(default=False, help_text="No model is called for it, on any key.")
    bots = models.PositiveIntegerField(null=True, blank=True)
    replies = models.PositiveBigIntegerField("replies a month", null=True, blank=True)
    tokens = models.PositiveBigIntegerField("tokens a month", null=True, blank=True)
    more_models = ArrayField(
        models.TextField(), default=list, blank=True, help_text="Besides its plan's. Separate them with commas."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace"], name="one_override_per_workspace")]

    def __str__(self) -> str:
        return "Where the plan allows more, the plan counts."


class ListedModel(models.Model):
    """A row of the price table."""

    name = models.CharField(max_length=200, unique=True, help_text="Exactly as the provider takes it.")
    input_price = models.DecimalField(
        max_digits=10, decimal_places=4, validators=_NOT_NEGATIVE, help_text="US dollars for a million tokens read."
    )
    output_price = models.DecimalField(
        max_digits=10, decimal_places=4, validators=_NOT_NEGATIVE, help_text="US dollars for a million tokens written."
    )
    cached_price = models.DecimalField(
        "cache read price",
        max_digits=10,
        decimal_places=4,
        null=True,
        blank=True,
        validators=_NOT_NEGATIVE,
        help_text="For a million input tokens read from the provider's cache. If empty, the input price.",
    )
    cache_write_price = models.DecimalField(
        "cache write price",
        max_digits=10,
        decimal_places=4,
        null=True,
        blank=True,
        validators=_NOT_NEGATIVE,
        help_text="For a million input tokens written to the provider's cache. If empty, the input price.",
    )
    free = models.BooleanField("on Free", default=False, help_text="Bots on Free may choose it.")
    plus = models.BooleanField("on Plus", default=False, help_text="Bots on Plus may choose it.")

    class Meta:
        verbose_name = "model price"

    def __str__(self) -> str:
        return self.name

    def cost_of(self, prompt: Any, output: Any, cached: Any = 0, written: Any = 0) -> Any:
        """US dollars for these tokens, which are numbers or columns. `cached` and `written` are parts of `prompt`."""
        read, write = (self.input_price if one is None else one for one in (self.cached_price, self.cache_write_price))
        plain = prompt - cached - written
        return (plain * self.input_price + cached * read + written * write + output * self.output_price) * _A_MILLIONTH


class Purpose(models.TextChoices):
    REPLY = "reply", _("Replies")
    MEMORY = "memory", _("Memory")
    SUMMARY = "summary", _("Summaries")
    EMBEDDING = "embedding", _("Embeddings")
    RULES = "rules", _("Rules")
    TAGS = "tags", _("Tags")
    PHOTOS = "photos", _("Photo descriptions")
    TRANSCRIPTION = "transcription", _("Transcription")
    CARDS = "cards", _("Cards")
    TOOLS = "tools", _("Tools")
    WEB_SEARCH = "web_search", _("Web search")
    QUESTIONS = "questions", _("Questions about everyone")
    CHECK = "check", _("Key checks")


class Meter(models.Model):
    """One month's used replies and tokens of an allowance, and the amounts that running calls have reserved."""

    holder = models.UUIDField(help_text="On Plus the workspace; on Free the account of one of its owners.")
    month = models.DateField()
    replies = models.PositiveBigIntegerField(db_default=0)
    tokens = models.PositiveBigIntegerField(db_default=0)
    held_replies = models.BigIntegerField(db_default=0)
    held_tokens = models.BigIntegerField(db_default=0)
    warnings = ArrayField(models.TextField(), db_default=[], help_text="The marks that its owners were told of.")
    started_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["holder", "month"], name="one_meter_per_month")]


class MeterPart(TenantModel):
    """What one workspace has put on a meter. It names the meter by value, since it outlives a deleted account's."""

    holder = models.UUIDField()
    month = models.DateField()
    replies = models.PositiveBigIntegerField()
    tokens = models.PositiveBigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "month", "holder"], name="one_part_per_meter")]


class DailyMeter(TenantModel):
    """What one person has used of a bot's allowance in a local day. It names nobody, and erasure does not reset it."""

    day = models.DateField()
    digest = models.TextField(help_text="Keyed, of the bot and the person.")
    replies = models.PositiveBigIntegerField(db_default=0)
    tokens = models.PositiveBigIntegerField(db_default=0)
    held_replies = models.BigIntegerField(db_default=0)
    held_tokens = models.BigIntegerField(db_default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["day", "digest"], name="one_meter_per_person_and_day")]


class Usage(TenantModel):
    """One call to a model. Bot and chat are plain ids, so that the row survives their erasure."""

    bot_id = models.UUIDField(null=True)
    chat_id = models.UUIDField(null=True)
    purpose = models.TextField(choices=Purpose)
    model = models.TextField()
    own_key = models.BooleanField(db_default=False)
    input_tokens = models.PositiveIntegerField()
    output_tokens = models.PositiveIntegerField()
    cached_tokens = models.PositiveIntegerField(db_default=0, help_text="Of the input, read from the provider's cache.")
    cache_write_tokens = models.PositiveIntegerField(db_default=0, help_text="Of the input, written to that cache.")
    cost = models.DecimalField(max_digits=20, decimal_places=10, null=True, help_text="US dollars, if it has a price.")
    milliseconds = models.PositiveIntegerField()
    failure = models.TextField(blank=True)
    meter_id = models.BigIntegerField(null=True)
    daily_meter_id = models.BigIntegerField(null=True)
    held_tokens = models.PositiveIntegerField(db_default=0)
    at = models.DateTimeField(db_default=Now())

    class Meta:
        indexes = [
            models.Index(fields=["workspace", "at"], name="usage_by_time"),
            models.Index(fields=["meter_id"], condition=Q(failure=IN_FLIGHT), name="usage_in_flight"),
        ]


class DailyUsage(TenantModel):
    """The calls of one UTC day, added up as they end, so that no page reads them one by one."""

    day = models.DateField()
    bot_id = models.UUIDField(null=True)
    purpose = models.TextField(choices=Purpose)
    model = models.TextField()
    own_key = models.BooleanField()
    calls = models.PositiveBigIntegerField()
    input_tokens = models.PositiveBigIntegerField()
    output_tokens = models.PositiveBigIntegerField()
    cached_tokens = models.PositiveBigIntegerField(
        db_default=0, help_text="Of the input, read from the provider's cache."
    )
    cache_write_tokens = models.PositiveBigIntegerField(db_default=0, help_text="Of the input, written to that cache.")
    cost = models.DecimalField(max_digits=20, decimal_places=10, null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["workspace", "day", "bot_id", "purpose", "model", "own_key"],
                nulls_distinct=False,
                name="one_total_per_day",
            )
        ]


class Subscription(TenantModel):
    """A workspace's customer at Stripe, and that customer's subscription as it was last fetched."""

    customer_id = models.TextField(unique=True)
    live = models.BooleanField(help_text="Whether the customer was made in live mode.")
    checkout_id = models.TextField(blank=True, help_text="The only Checkout session whose address was given out.")
    payer = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    status = models.TextField(blank=True, help_text="Stripe's word; empty before the first subscription.")
    plus = models.BooleanField(default=False, help_text="Whether it gives Plus, up to its end if it has one.")
    ends_at = models.DateTimeField(null=True)
    renews_at = models.DateTimeField(null=True)
    prepaid_until = models.DateTimeField(null=True, help_text="What was left of an earlier payer's period.")
    reminded = models.BooleanField(default=False, help_text="The owners were told that it is past due.")
    fetches = models.PositiveBigIntegerField(default=0, help_text="How many fetches have begun.")
    stored_fetch = models.PositiveBigIntegerField(default=0, help_text="The number of the one that is stored.")
    fetched_at = models.DateTimeField(db_default=Now())

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace"], name="one_subscription_per_workspace")]

    @property
    def state(self) -> str:
        """The subscription's status as it is shown to owners."""
        ending = self.status in IN_GOOD_STANDING and self.renews_at is None
        return str(_STATES.get("canceled" if ending else self.status, self.status))


class Payment(TenantModel):
    """A paid invoice."""

    invoice_id = models.TextField(unique=True)
    amount = models.DecimalField(max_digits=16, decimal_places=3, help_text="Without tax.")
    currency = models.TextField()
    paid_at = models.DateTimeField()

    class Meta:
        indexes = [models.Index(fields=["workspace", "paid_at"], name="payments_of_a_workspace")]


class ClosedTotal(models.Model):
    """A deleted workspace's cost or revenue for one month, kept anonymously so that the operator's totals hold."""

    month = models.DateField()
    cost = models.DecimalField(max_digits=20, decimal_places=10, default=0)
    revenue = models.DecimalField(max_digits=16, decimal_places=3, default=0)
    currency = models.TextField(blank=True)


class StripeEvent(models.Model):
    """A received webhook event. The payload is not stored: it may be out of date, and holds the payer's details."""

    id = models.TextField(primary_key=True)
    kind = models.TextField()
    customer_id = models.TextField(blank=True)
    received_at = models.DateTimeField(db_default=Now())


class Cancellation(models.Model):
    """A subscription to cancel because its payer has left. The row outlives the workspace until Stripe is told."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    customer_id = models.TextField()
    live = models.BooleanField()
    checkout_id = models.TextField(blank=True)


class SitePage(models.Model):
    """A public page that the operator writes."""

    class Name(models.TextChoices):
        TERMS = "terms", _("Terms of service")
        PRIVACY = "privacy", _("Privacy")
        SUPPORT = "support", _("Support")

    name = models.TextField(choices=Name)
    language = models.TextField(choices=settings.LANGUAGES)
    text = models.TextField(help_text="Markdown. HTML is shown as text.")
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["name", "language"], name="one_page_per_language")]

    def __str__(self) -> str:
        return f"{self.name} ({self.language})"
