"""A chat's past: the versions of its memory, its diary and its summaries."""

from contextlib import suppress
from datetime import date, timedelta

from django.contrib import messages
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from apps.bots.models import Bot
from apps.chats.models import Chat
from apps.core.spreadsheets import local_delimiter
from apps.dashboard.access import MemberRequest, action, page
from apps.dashboard.charts import line_chart
from apps.dashboard.forms import number_from
from apps.dashboard.frames import chat_page, page_of
from apps.memory.diary import diary_of, last_day_of
from apps.memory.diary_csv import diaries_csv, diary_csv
from apps.memory.editing import roll_back
from apps.memory.history import steps_of, versions_of
from apps.memory.models import Summary
from apps.memory.store import progress_of
from apps.memory.summaries import summaries_in_use

PER_PAGE = 20
DIARY_DAYS = 30


@page
def timeline(request: MemberRequest, chat: Chat) -> HttpResponse:
    """List memory's versions. `?at=NUMBER` opens the page that holds that version."""
    current = progress_of(chat).version
    newer = current - (number_from(request.GET, "at") or current)
    listed = page_of(request, versions_of(chat), PER_PAGE, default=max(newer, 0) // PER_PAGE + 1)
    return chat_page(
        request, "timeline", chat, "timeline", page=listed, steps=steps_of(chat, list(listed)), current=current
    )


@action()
def roll_back_memory(request: MemberRequest, chat: Chat) -> HttpResponse:
    if (to := number_from(request.POST, "to")) is None:
        raise Http404
    if roll_back(chat=chat, to=to, by=request.member, seen=number_from(request.POST, "version")):
        messages.success(request, _("Memory is rolled back to version %(number)d.") % {"number": to})
    else:
        messages.success(request, _("Nothing changed: apart from pinned entries, memory already reads like that."))
    return redirect("timeline", chat.id)


@page
def diary(request: MemberRequest, chat: Chat) -> HttpResponse:
    latest = until = last_day_of(chat)
    with suppress(ValueError):
        until = min(max(date.fromisoformat(request.GET.get("until", "")), date(1970, 1, 1)), latest)
    found = diary_of(chat, until=until, days=DIARY_DAYS)
    numeric = (series for series in found.series if series.is_numeric)
    days = zip(found.days, *(series.values for series in found.series), strict=True)
    context = {
        "diary": found,
        "charts": [line_chart(series.title, found.days, series.numbers) for series in numeric],
        "days": [(day, list(zip(found.series, values, strict=True))) for day, *values in days if any(values)][::-1],
        "later": min(until + timedelta(days=DIARY_DAYS), latest) if until < latest else None,
    }
    return chat_page(request, "diary", chat, "diary", **context)


@page
def export_diary(request: MemberRequest, chat: Chat) -> HttpResponseBase:
    return diary_csv(chat, delimiter=local_delimiter())


@page
def export_diaries(request: MemberRequest, bot: Bot) -> HttpResponseBase:
    return diaries_csv(bot, delimiter=local_delimiter())


@page
def summaries(request: MemberRequest, chat: Chat) -> HttpResponse:
    listed = page_of(request, Summary.objects.filter(chat=chat).order_by("-through_seq"), PER_PAGE)
    return chat_page(request, "summaries", chat, "summaries", page=listed, in_use=summaries_in_use(chat))
