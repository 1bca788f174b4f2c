"""The people table and its CSV."""

from typing import Any

from django import forms
from django.http import HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.bots.models import Bot
from apps.chats.channel_types import channel_choices
from apps.core.errors import Refusal
from apps.core.spreadsheets import local_delimiter
from apps.dashboard.access import MemberRequest, page
from apps.dashboard.forms import cleaned, show_refusal
from apps.dashboard.frames import bot_page, page_of
from apps.memory.people import (
    MOST_SILENT_DAYS,
    Heading,
    Query,
    State,
    Test,
    find_chats,
    has_links,
    headings_of,
    rows_of,
)
from apps.memory.people_csv import people_csv

PER_PAGE = 50
_FILTERS = ("channel", "state", "silent_days", "field")


class QueryForm(forms.Form):
    q = forms.CharField(label=_("Search"), max_length=200)
    channel = forms.ChoiceField(
        label=_("Where"), choices=lambda: [("", _("All but the playground")), *channel_choices()]
    )
    state = forms.ChoiceField(label=_("Show"), choices=[("", _("All chats")), *State.choices])
    silent_days = forms.IntegerField(label=_("Silent for, days"), min_value=0, max_value=MOST_SILENT_DAYS)
    field = forms.ChoiceField(label=_("Field"))
    test = forms.ChoiceField(label=_("Condition"), choices=Test.choices)
    value = forms.CharField(label=_("Value"), max_length=200)
    sort = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, given: QueryDict, headings: list[Heading]) -> None:
        super().__init__(cleaned(given))
        self.fields["field"].choices = [("", "—"), *((h.key, h.label) for h in headings)]  # type: ignore[attr-defined]
        for field in self.fields.values():
            field.required = False

    @property
    def filters(self) -> int:
        return sum(bool(self.data.get(name)) for name in _FILTERS)


@page
def people(request: MemberRequest, bot: Bot) -> HttpResponse:
    headings = headings_of(bot)
    form = QueryForm(request.GET, headings)
    context: dict[str, Any] = {"form": form, "headings": headings, "today": timezone.localdate(timezone=bot.zone)}
    context["has_links"] = has_links(bot)
    context["has_diary"] = any(heading.daily for heading in headings)
    try:
        if form.is_valid():
            listed = page_of(request, find_chats(bot, headings, Query(**form.cleaned_data)), PER_PAGE)
            context |= {"page": listed, "rows": rows_of(list(listed), headings)}
    except Refusal as refusal:
        show_refusal(form, refusal)
    return bot_page(request, "people", bot, "people", sort=form.data.get("sort") or "-last_message", **context)


@page
def export_people(request: MemberRequest, bot: Bot) -> HttpResponseBase:
    form = QueryForm(request.GET, headings_of(bot))
    if not form.is_valid():
        return redirect(f"{reverse('chats', args=[bot.id])}?{request.GET.urlencode()}")
    return people_csv(bot, Query(**form.cleaned_data), delimiter=local_delimiter())
