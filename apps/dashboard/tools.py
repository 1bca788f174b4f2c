"""Switching a bot's tools on, and choosing its specialists."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from apps.bots.editing import save_bot
from apps.bots.models import Ability, Bot
from apps.bots.specialists import LONGEST_DESCRIPTION, set_specialists, specialists_of
from apps.core.errors import Refusal
from apps.dashboard.access import MemberRequest, form_page
from apps.dashboard.forms import posted, show_refusal
from apps.dashboard.frames import bot_page
from apps.dashboard.merging import MergingForm
from apps.llm.setup import can_search_the_web

ABOUT: dict[str, Any] = {
    Ability.REMINDERS: _("People set their own: “Every morning at 8, send me my plan”."),
    Ability.NOTES: _("“Note this down”, typed or spoken, makes a note that the bot can find and revise."),
    Ability.FAILURE_LOG: _("Records which plans fell through and why, and tells the most common reasons."),
    Ability.WEB_SEARCH: _("Looks up fresh facts, and links its sources."),
    Ability.SPECIALISTS: _("Hands a question to your other bots, such as an accountant or a vet."),
    Ability.HISTORY: _("Searches the chat again by words, date or speaker, when the first look was not enough."),
    Ability.CARDS: _(
        "Reads the bot's chats each night into cards on people, projects and topics, and looks them up by name."
    ),
}
CLOSED = _("This one is closed, so it is called only for people who may write to it and for the calling bot's admins.")
TOOL_NAMES = {
    "set_reminder": _("Setting a reminder"),
    "list_reminders": _("Listing reminders"),
    "cancel_reminder": _("Cancelling a reminder"),
    "set_time_zone": _("Setting the time zone"),
    "save_note": _("Saving a note"),
    "find_notes": _("Finding notes"),
    "read_note": _("Reading a note"),
    "revise_note": _("Revising a note"),
    "delete_note": _("Deleting a note"),
    "log_failure": _("Adding to the failure log"),
    "count_failures": _("Reading the failure log"),
    "ask_specialist": _("Asking a specialist"),
    "search_web": _("Web search"),
    "search_history": _("Searching the history"),
    "look_up_card": _("Looking up a name"),
    "query_table": _("Querying a table"),
}


class ToolsForm(MergingForm, forms.Form):
    """The tools form. Each other bot has a description field, and filling it in makes that bot a specialist."""

    tools = forms.MultipleChoiceField(choices=Ability.choices, required=False)

    def __init__(self, data: QueryDict | None, bot: Bot) -> None:
        described = {str(one.expert_id): one.description for one in specialists_of(bot)}
        super().__init__(data, initial={"tools": bot.tools, **described})
        others = Bot.objects.exclude(id=bot.id).order_by("created_at")
        for other, name, access in others.values_list("id", "name", "access"):
            about = "" if access == Bot.Access.EVERYONE else CLOSED
            self.fields[str(other)] = forms.CharField(
                label=name, required=False, max_length=LONGEST_DESCRIPTION, help_text=about
            )

    @property
    def others(self) -> list[forms.BoundField]:
        return [field for field in self if field.name != "tools"]

    @property
    def descriptions(self) -> dict[UUID, str]:
        return {UUID(name): text for name, text in self.cleaned_data.items() if text and name != "tools"}


@form_page()
def tools(request: MemberRequest, bot: Bot) -> HttpResponse:
    form = ToolsForm(posted(request), bot)
    if form.is_valid():
        try:
            with transaction.atomic():
                set_specialists(bot=bot, descriptions=form.descriptions)
                chosen = [one for one in Ability.values if one in form.cleaned_data["tools"]]
                save_bot(by=request.member, bot=bot, values={"tools": chosen})
        except Refusal as refusal:
            show_refusal(form, refusal)
        else:
            messages.success(request, _("Saved."))
            return redirect("tools", bot.id)
    abilities = [(ability, ABOUT[ability], ability in form["tools"].value()) for ability in Ability]
    context: dict[str, Any] = {
        "form": form,
        "abilities": abilities,
        "can_search": can_search_the_web(),
    }
    return bot_page(request, "assistant/tools", bot, "tools", **context)
