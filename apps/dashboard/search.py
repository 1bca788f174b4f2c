"""Searching a chat's history, and how much of a bot can be found by meaning."""

import json
import math
from contextlib import suppress
from functools import reduce
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext_lazy

from apps.bots.models import Bot
from apps.chats.dialog import people_in
from apps.chats.models import Chat, Message
from apps.dashboard.access import MemberRequest, action, page
from apps.dashboard.forms import cleaned
from apps.dashboard.frames import chat_page, in_zone
from apps.search.embedding import progress_of
from apps.search.excerpts import excerpt
from apps.search.messages import Filters, is_still_indexing, search_messages, topics_of
from apps.search.models import Sentiment
from apps.search.question import LONGEST, Question
from apps.search.tagging import tag_earlier

HITS = 50
LONGEST_HIT = 450
MOST_CHOICES = 300

_ANY = ("", pgettext_lazy("a filter", "Any"))
_DAY = forms.DateInput({"type": "date"})


class SearchForm(forms.Form):
    q = forms.CharField(max_length=LONGEST, required=False)
    since = forms.DateField(label=gettext_lazy("From the day"), required=False, widget=_DAY)
    until = forms.DateField(label=gettext_lazy("To the day"), required=False, widget=_DAY)
    speaker = forms.ChoiceField(label=gettext_lazy("Speaker"), required=False)
    metadata = forms.CharField(
        label=gettext_lazy("API metadata"), required=False, widget=forms.TextInput({"placeholder": "order=17"})
    )
    topic = forms.ChoiceField(label=gettext_lazy("Topic"), required=False)
    sentiment = forms.ChoiceField(label=gettext_lazy("Sentiment"), required=False, choices=[_ANY, *Sentiment.choices])

    def offer(self, chat: Chat) -> None:
        sides = [] if chat.is_import else [("user", _("Any person")), ("assistant", _("The bot"))]
        people = [(f":{person.external_id}", person.label) for person in people_in(chat)[:MOST_CHOICES]]
        self.topics = list(topics_of(chat)[:MOST_CHOICES])
        for name, choices in (("speaker", sides + people), ("topic", [(topic, topic) for topic in self.topics])):
            field: Any = self.fields[name]
            field.choices = [_ANY, *choices]

    def clean_metadata(self) -> tuple[dict[str, Any], ...]:
        """Turn "name=value" into filters that match both 17 and "17". A dot in the name leads into a nested object."""
        if not (text := self.cleaned_data["metadata"]):
            return ()
        name, sign, value = map(str.strip, text.partition("="))
        if not (name and sign):
            raise forms.ValidationError(_("Write a name and a value, like order=17."))
        values: list[Any] = [value]
        with suppress(ValueError, RecursionError):
            if isinstance(typed := json.loads(value), int) or (isinstance(typed, float) and math.isfinite(typed)):
                values.append(typed)
        values += [[one] for one in values]
        paths = ([name], name.split(".", 10))
        return tuple(reduce(lambda inner, key: {key: inner}, path[::-1], one) for path in paths for one in values)

    @property
    def filters(self) -> Filters:
        given = self.cleaned_data
        role, _, user_id = given["speaker"].partition(":")
        named = {name: given[name] for name in ("since", "until", "metadata", "topic", "sentiment")}
        return Filters(role=role, user_id=user_id, **named)


@page
def search(request: MemberRequest, chat: Chat) -> HttpResponse:
    form = SearchForm(cleaned(request.GET))
    form.offer(chat)
    hits: list[tuple[Message, str]] = []
    question = None
    if form.is_valid():
        question = Question(form.cleaned_data["q"], chat.bot, chat, request.entitlements)
        found = search_messages(chat, question, form.filters, HITS)
        hits = [
            (one, one.text if len(one.text) <= LONGEST_HIT else excerpt(one.text, question.terms, LONGEST_HIT))
            for one in found
        ]
    filtered = bool(form.errors) or form.filters != Filters()
    context = {"form": form, "hits": hits, "question": question, "filtered": filtered, "cut": len(hits) == HITS}
    return chat_page(request, "search", chat, "search", behind=is_still_indexing(chat), **context)


@action()
def tag(request: MemberRequest, chat: Chat) -> HttpResponse:
    messages.success(request, _("Messages being tagged: %(count)d.") % {"count": tag_earlier(chat=chat)})
    return redirect("search", chat.id)


@page
def embeddings(request: MemberRequest, bot: Bot) -> HttpResponse:
    """The embedding progress, loaded separately because counting a large bot's messages is slow."""
    return in_zone(request, "knowledge/_embeddings", bot, progress=progress_of(bot, request.entitlements))
