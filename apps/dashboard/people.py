"""The people table and its CSV."""

from typing import Any

from django import forms
from django.http import HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.bots.models import Bot
from apps.chats.channel_types import channel_choices, channel_names
from apps.core.errors import Refusal
from apps.core.spreadsheets import local_delimiter
from apps.dashboard.access import MemberRequest, page
from apps.dashboard.audience_form import PRIVATE
from apps.dashboard.filters_form import FiltersForm
from apps.dashboard.forms import cleaned, show_refusal
from apps.dashboard.frames import bot_page, page_of
from apps.memory.people import Heading, Query, State, find_chats, has_links, headings_of, rows_of
from apps.memory.people_csv import people_csv
from apps.schedules.audience import FILTERS

PER_PAGE = 50
_FILTERS = ("channel", "state", "silent_days", "field")


class QueryForm(FiltersForm):
    channel = forms.ChoiceField(
        label=_("Where"), required=False, choices=lambda: [("", _("All but the playground")), *channel_choices()]
    )
    sort = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, given: QueryDict, headings: list[Heading]) -> None:
        super().__init__(cleaned(given))
        self.offer(headings)

    @property
    def for_a_broadcast(self) -> dict[str, Any] | None:
        """The query of a new schedule for these people. None if no broadcast can reach them."""
        given = self.cleaned_data
        if given["state"] == State.LEFT or given["channel"] not in ("", *channel_names(gets_broadcasts=True)):
            return None
        unused = () if given["field"] else ("test", "value")
        return {"to": PRIVATE} | {name: given[name] for name in FILTERS if given[name] and name not in unused}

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
            if query := form.for_a_broadcast:
                context["write_to_them"] = reverse("schedules", args=[bot.id], query=query, fragment="new")
    except Refusal as refusal:
        show_refusal(form, refusal)
    return bot_page(request, "people", bot, "chats", sort=form.data.get("sort") or "-last_message", **context)


@page
def export_people(request: MemberRequest, bot: Bot) -> HttpResponseBase:
    form = QueryForm(request.GET, headings_of(bot))
    if not form.is_valid():
        return redirect(f"{reverse('chats', args=[bot.id])}?{request.GET.urlencode()}")
    return people_csv(bot, Query(**form.cleaned_data), delimiter=local_delimiter())
