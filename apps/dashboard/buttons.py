"""A bot's answer buttons, starter buttons and command menu."""

import re
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from apps.assistant.menu import Entry, checked_commands
from apps.assistant.notices import MENU
from apps.bots.editing import save_bot
from apps.bots.models import Bot
from apps.bots.starter_buttons import checked_starter_buttons
from apps.dashboard.access import MemberRequest, form_page
from apps.dashboard.forms import posted
from apps.dashboard.frames import bot_page
from apps.dashboard.merging import MergingForm

# BotFather takes "prices - Show the prices", and people also put a dash, a colon or nothing between the two.
_COMMAND_LINE = re.compile(r"\s*(\S+?)(?:\s*[:–—]|\s+-|\s|$)(.*)")


class ButtonsForm(MergingForm, forms.Form):
    answer_buttons = forms.BooleanField(label=_("Let the bot offer answer buttons"), required=False)
    starter_buttons = forms.CharField(
        label=_("Buttons under the greeting"),
        required=False,
        widget=forms.Textarea({"rows": 4, "placeholder": _("How much is delivery?")}),
        help_text=_("One on each line, up to ten. A press sends the button's words as the person's message."),
    )
    commands = forms.CharField(
        label=_("Your own commands"),
        required=False,
        widget=forms.Textarea({"rows": 4, "placeholder": _("prices - Show the price list")}),
        help_text=_(
            "One on each line: a name in Latin letters, a dash, and what it asks for. "
            "People see that description, and the bot takes it as their request."
        ),
    )
    listed = forms.MultipleChoiceField(required=False, choices=[(name, name) for name in MENU])

    def __init__(self, data: QueryDict | None, bot: Bot) -> None:
        initial = {
            "answer_buttons": bot.answer_buttons,
            "starter_buttons": "\n".join(bot.starter_buttons),
            "commands": "\n".join(f"{one['command']} - {one['description']}" for one in bot.commands),
            "listed": [name for name in MENU if name not in bot.hidden_commands],
        }
        super().__init__(data, initial=initial)

    def clean_starter_buttons(self) -> list[str]:
        return checked_starter_buttons(self.cleaned_data["starter_buttons"].splitlines())

    def clean_commands(self) -> list[Entry]:
        lines = map(_COMMAND_LINE.fullmatch, self.cleaned_data["commands"].splitlines())
        return checked_commands((line[1], line[2]) for line in lines if line)

    @property
    def values(self) -> dict[str, Any]:
        values = dict(self.cleaned_data)
        listed = values.pop("listed")
        return values | {"hidden_commands": [name for name in MENU if name not in listed]}


@form_page()
def buttons(request: MemberRequest, bot: Bot) -> HttpResponse:
    form = ButtonsForm(posted(request), bot)
    if form.is_valid():
        save_bot(by=request.member, bot=bot, values=form.values)
        messages.success(request, _("Saved."))
        return redirect("buttons", bot.id)
    built_in = [(name, purpose.text, name in form["listed"].value()) for name, purpose in MENU.items()]
    return bot_page(request, "assistant/buttons", bot, "buttons", form=form, built_in=built_in)
