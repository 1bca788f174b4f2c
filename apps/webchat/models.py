from django.contrib.postgres.fields import ArrayField
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from apps.accounts.models import TenantModel
from apps.bots.models import Bot
from apps.core.encryption import EncryptedField

_CAP = [MinValueValidator(1), MaxValueValidator(1_000_000)]
_FOLLOWS_PLAN = "Messages a day. Null to follow the plan."


class WebChat(TenantModel):
    """A bot's settings for its public page. A bot without a row has it switched off."""

    bot = models.OneToOneField(Bot, models.CASCADE, primary_key=True, related_name="+")
    enabled = models.BooleanField(default=False)
    sites = ArrayField(models.TextField(), default=list, blank=True, help_text="The origins that may frame the page.")
    signed_only = models.BooleanField(default=False, help_text="Anonymous visitors cannot write.")
    secret = EncryptedField(default="", blank=True, help_text="With it, a site signs the ids of its users.")
    visitor_cap = models.PositiveIntegerField(default=50, validators=_CAP, help_text="Messages a day.")
    address_cap = models.PositiveIntegerField(null=True, blank=True, validators=_CAP, help_text=_FOLLOWS_PLAN)
    bot_cap = models.PositiveIntegerField(null=True, blank=True, validators=_CAP, help_text=_FOLLOWS_PLAN)
    allowance_cap = models.PositiveSmallIntegerField(
        default=80,
        validators=[MinValueValidator(1), MaxValueValidator(100)],
        help_text="It takes no messages once this percentage of the month's allowance is used.",
    )
