import re
from typing import TYPE_CHECKING, Any

from django import forms
from django.conf import settings
from django.http import QueryDict

from apps.assistant.sessions import LONGEST_MESSAGE
from apps.bots.models import Bot
from apps.bots.validators import at_most, time_zones
from apps.core.encryption import Undecryptable, decrypt, encrypt
from apps.core.text import clean_text

if TYPE_CHECKING:
    _BotModelForm = forms.ModelForm[Bot]
else:
    _BotModelForm = forms.ModelForm


def cleaned(posted: QueryDict) -> QueryDict:
    """Browsers send line ends as two characters, which would count twice against a limit."""
    copy = posted.copy()
    for name, values in posted.lists():
        copy.setlist(name, [clean_text(str(value)) for value in values])
    return copy


class UserIdsField(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(map(str, value)) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[int]:
        words = re.findall(r"[^\s,;]+", super().clean(value))
        for word in words:
            if not re.fullmatch(r"-?[0-9]{1,18}", word):
                raise forms.ValidationError(f"“{word[:40]}” is not a Telegram user id. An id is a number, not a @name.")
        return list(dict.fromkeys(map(int, words)))


class TokenInput(forms.PasswordInput):
    """Never filled in again, like a password; but as one, browsers would offer to save it over the account's."""

    input_type = "text"


class BotForm(_BotModelForm):
    time_zone = forms.ChoiceField(
        choices=lambda: [(zone, zone.replace("_", " ")) for zone in time_zones()],
        initial="UTC",
        help_text="Daily fields start afresh at midnight here.",
    )
    allowed_user_ids = UserIdsField(
        label="Telegram user ids",
        required=False,
        help_text="Separated by commas. Someone who is not listed and writes to the bot is told their id.",
    )
    telegram_token = forms.CharField(label="Token", required=False, widget=TokenInput({"autocomplete": "off"}))
    sealed_token = forms.CharField(required=False)

    class Meta:
        model = Bot
        fields = [
            *("name", "system_prompt", "memory_prompt", "greeting", "language", "time_zone", "model", "temperature"),
            *("access", "allowed_user_ids"),
        ]
        labels = {"access": "Who may write to it"}
        help_texts = {
            "system_prompt": "Who the bot is and how it should talk. Write as you would to a new assistant.",
            "memory_prompt": "What to remember about each chat. Lines like “City: <where they live>” become fields.",
            "greeting": "Sent in answer to /start.",
            "language": "Of the bot's own notices and commands.",
            "model": "Leave empty for the service's default.",
            "temperature": "From 0 (steady) to 2 (wild). Leave empty for the model's default.",
        }
        widgets = {
            "system_prompt": forms.Textarea({"rows": 9}),
            "memory_prompt": forms.Textarea({"rows": 8}),
            "greeting": forms.Textarea({"rows": 2}),
            "temperature": forms.NumberInput({"min": 0, "max": 2, "step": "any"}),
            "access": forms.RadioSelect,
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, label_suffix="", **kwargs)  # type: ignore[misc]
        self.fields["model"].widget.attrs["placeholder"] = settings.REPLY_MODEL

    @property
    def values(self) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in self.Meta.fields}

    @property
    def token(self) -> str:
        try:
            return str(self.data.get("telegram_token", "")).strip() or decrypt(self.data.get("sealed_token", ""))
        except Undecryptable:
            return ""

    @property
    def kept_token(self) -> str:
        """A form shown again keeps a pasted token, but only in encrypted form."""
        return encrypt(self.token) if self.token and "telegram_token" not in self.errors else ""


class PlaygroundForm(forms.Form):
    text = forms.CharField(validators=[at_most(LONGEST_MESSAGE)], error_messages={"required": "Write something first."})


class KeyForm(forms.Form):
    name = forms.CharField(label="What is it for?", max_length=100, label_suffix="")
