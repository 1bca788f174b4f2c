"""A bot's settings as a form. Each page shows some of its fields."""

import copy
import re
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from django import forms
from django.forms.utils import flatatt
from django.http import QueryDict
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _

from apps.billing.entitlements import Entitlements, models_for
from apps.bots.models import DAILY_SHARE, MOST_DAYS_KEPT, Bot
from apps.bots.retention import PERIODS
from apps.bots.validators import time_zones
from apps.chats.zones import zone_label
from apps.core.encryption import Undecryptable, decrypt, encrypt
from apps.dashboard.merging import MergingForm
from apps.llm.models import Duty
from apps.llm.routes import assignments
from apps.telegram.setup import TokenChange

if TYPE_CHECKING:
    _BotModelForm = forms.ModelForm[Bot]
else:
    _BotModelForm = forms.ModelForm

PROMPTS = ("system_prompt", "memory_prompt")
SETTINGS = (
    "name",
    "greeting",
    "language",
    "time_zone",
    "model",
    "temperature",
    "daily_cap",
    "daily_share",
    "tagging",
    *PERIODS,
    "telegram_token",
)
ACCESS = ("access", "allowed_user_ids")


class UserIdsField(forms.Field):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(map(str, value)) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[int]:
        words = re.findall(r"[^\s,;]+", value or "")
        for word in words:
            if not re.fullmatch(r"-?[0-9]{1,18}", word):
                mistake = _("“%(word)s” is not a Telegram user id. An id is a number, not a @name.")
                raise forms.ValidationError(mistake, params={"word": word[:40]})
        return list(dict.fromkeys(map(int, words)))


class TokenInput(forms.PasswordInput):
    """A text input that is never refilled. As type="password", browsers would save it over the account's password."""

    input_type = "text"


class LongSelect(forms.Select):
    """A faster select. Django renders a template per option, which is slow for 600 time zones."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        options = ((key, " selected" if key == value else "", label) for key, label in self.choices)
        listed = format_html_join("", '<option value="{}"{}>{}</option>', options)
        return format_html('<select name="{}"{}>{}</select>', name, flatatt(attrs or {}), listed)


class BotForm(MergingForm, _BotModelForm):
    unmerged: Collection[str] = (*PROMPTS, "telegram_token")  # The prompts have versions of their own.

    time_zone = forms.ChoiceField(
        label=_("Time zone"),
        choices=lambda: [(zone, zone_label(zone).replace("_", " ")) for zone in time_zones()],
        initial="UTC",
        widget=LongSelect,
        help_text=_("For daily fields and schedules, in chats that have not named their own."),
    )
    allowed_user_ids = UserIdsField(
        label=_("Telegram user ids"),
        required=False,
        help_text=_("Optional, separated by commas. Someone without access who writes to the bot is told their id."),
    )
    telegram_token = forms.CharField(
        label=_("Token"),
        required=False,
        widget=TokenInput({"autocomplete": "off", "spellcheck": "false", "placeholder": "123456789:AAH…"}),
    )

    class Meta:
        model = Bot
        fields = [name for name in (*PROMPTS, *SETTINGS, *ACCESS) if name != "telegram_token"]
        labels = {
            "name": _("Bot's name"),
            "system_prompt": _("System prompt"),
            "memory_prompt": _("Memory prompt"),
            "greeting": _("Greeting"),
            "language": _("Language"),
            "model": _("Model"),
            "temperature": _("Temperature"),
            "daily_cap": _("Messages per person per day"),
            "daily_share": _("One person's daily share, %"),
            "tagging": _("Tag messages by topic and sentiment"),
            "keep_messages_days": _("Keep messages, days"),
            "keep_idle_chats_days": _("Keep idle chats, days"),
            "access": _("Who may write to it"),
        }
        help_texts = {
            "system_prompt": _("Who the bot is and how it should talk. Write as you would to a new assistant."),
            "memory_prompt": _("What to remember about each chat. Lines like “City: <where they live>” become fields."),
            "greeting": _("Sent in answer to /start."),
            "language": _("Of the bot's own notices and commands."),
            "daily_cap": _("Empty for no cap. Past it, a person is told once. Admins and commands do not count."),
            "daily_share": _(
                "How much of the month's replies and tokens one person may use in a day. Admins are not counted."
            ),
            "tagging": _(
                "On Plus, a model tags each new message, so that you can filter a chat by it. It uses tokens."
            ),
            "keep_messages_days": _("Older ones lose their text and files. Memory, summaries and cards stay."),
            "keep_idle_chats_days": _("A chat where nobody has written for this long is erased, with its memory."),
            "temperature": _("From 0 (steady) to 2 (wild). Leave empty for the model's default."),
        }
        widgets = {
            "system_prompt": forms.Textarea({"rows": 10}),
            "memory_prompt": forms.Textarea({"rows": 10}),
            "greeting": forms.Textarea({"rows": 2}),
            "temperature": forms.NumberInput({"min": 0, "max": 2, "step": "any"}),
            "daily_share": forms.NumberInput({"max": 100, "placeholder": DAILY_SHARE}),
            "model": forms.TextInput({"list": "models", "autocomplete": "off"}),
            **dict.fromkeys(PERIODS, forms.NumberInput({"placeholder": _("No limit"), "max": MOST_DAYS_KEPT})),
            "access": forms.RadioSelect,
        }

    def __init__(self, data: QueryDict | None, bot: Bot | None, shown: Collection[str], **more: Any) -> None:
        super().__init__(data, instance=copy.copy(bot), **more)  # Validation writes into the instance.
        self.preset: dict[str, Any] = {}  # Values that are saved with the form but have no field.
        self.fields = {name: field for name, field in self.fields.items() if name in shown}
        if bot is None:
            self.unmerged = tuple(self.fields)
        if "daily_share" in self.fields:
            self.fields["daily_share"].required = False
        for name in self.fields.keys() & {"daily_cap", "daily_share", *PERIODS}:
            self.fields[name].widget.attrs["min"] = 1

    def clean_daily_share(self) -> int:
        return DAILY_SHARE if (share := self.cleaned_data["daily_share"]) is None else int(share)

    def offer_models(self, allowed: Entitlements) -> None:
        """Suggest the workspace's models in the model field."""
        own, field = assignments().get(Duty.REPLIES), self.fields["model"]
        self.models = [own.model] if own else models_for(allowed)
        field.widget.attrs["placeholder"] = self.models[0]
        field.help_text = _("Leave empty for %(model)s.") % {"model": self.models[0]}

    @property
    def values(self) -> dict[str, Any]:
        """The values to save, without unchanged settings, which somebody else may have changed in the meantime."""
        untouched = self.fields.keys() - {*self.unmerged, *self.changed_data}
        given = self.preset | self.cleaned_data
        return {name: value for name, value in given.items() if name not in (*untouched, "telegram_token")}

    @property
    def seen_values(self) -> dict[str, Any]:
        """What was stored for the changed settings when this form was merged."""
        return {name: self.initial[name] for name in self.changed_data if name not in self.unmerged}

    @property
    def token(self) -> str:
        try:
            return str(self.data.get("telegram_token", "")).strip() or decrypt(self.data.get("sealed_token", ""))
        except Undecryptable:
            return ""

    @property
    def kept_token(self) -> str:
        """The pasted token, encrypted, so that a form shown again can keep it."""
        return encrypt(self.token) if self.token and "telegram_token" not in self.errors else ""

    @property
    def token_change(self) -> TokenChange | None:
        """The token to connect, if any. `webhook` holds the owner's choice when another service is using the token."""
        choice, pasted_since = self.data.get("webhook"), self.data.get("telegram_token")
        if choice == "keep" or not self.token:
            return None
        return TokenChange(self.token, replace_webhook=choice == "replace" and not pasted_since)
