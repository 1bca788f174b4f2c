"""What a bot writes first: the owner's schedules and its users' reminders."""

from collections.abc import Mapping
from typing import Any

from django.contrib import messages
from django.db.models import Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.billing.entitlements import require_plus
from apps.bots.models import Bot
from apps.chats.models import Chat
from apps.chats.playground import open_playground
from apps.core.encryption import digest_of
from apps.core.errors import Refusal
from apps.dashboard.access import MemberRequest, action, form_page, page
from apps.dashboard.audience_form import NOW, reach_of
from apps.dashboard.forms import cleaned, id_from, posted
from apps.dashboard.frames import bot_page, chat_in, in_zone, page_of
from apps.dashboard.repeats import CONFIRMED
from apps.dashboard.schedule_form import ScheduleForm
from apps.memory.people import headings_of
from apps.schedules.audience import with_audiences
from apps.schedules.editing import (
    broadcast_draft,
    create_schedule,
    delete_schedule,
    edit_schedule,
    is_ahead,
    schedules_of,
)
from apps.schedules.models import Schedule, Timer
from apps.schedules.occurrences import try_out
from apps.schedules.reach import Reach, reach_of_change

PER_PAGE = 30


@form_page()
def schedules(request: MemberRequest, bot: Bot) -> HttpResponse:
    chat = chat_in(request, bot)
    form = ScheduleForm(posted(request), bot, chat=chat, asked=cleaned(request.GET))
    question = None
    if form.is_valid():
        try:
            question = None if form.chat else _reach(bot, None, form.values)
            if form.is_confirmed or not question:
                made = create_schedule(bot=bot, chat=form.chat, values=form.values)
                at_once = form.cleaned_data["repeat"] == NOW and not made.quiet_from
                messages.success(request, _("It is on its way.") if at_once else _("It is scheduled."))
                return redirect(made)
        except Refusal as refusal:
            form.show(refusal)
    kinds = {"": is_ahead() & Q(source=None), "chats": is_ahead() & ~Q(source=None), "past": ~is_ahead()}
    shown = shown if (shown := request.GET.get("show", "")) in kinds else ""
    found = schedules_of(bot).filter(Q(chat=chat) if chat else kinds[shown]).select_related("chat__bot", "bot")
    listed = page_of(request, found.order_by("-created_at"), PER_PAGE)
    with_audiences(listed, form.headings)
    context: dict[str, Any] = {
        "page": listed,
        "reach": reach_of(form.shown, bot, form.headings, None),
        "shown": shown,
        "of_chat": chat,
        "question": question,
    }
    return bot_page(request, "assistant/schedules", bot, "schedules", form=form, **context)


@form_page()
def schedule_page(request: MemberRequest, schedule: Schedule) -> HttpResponse:
    bot, form = schedule.bot, ScheduleForm(posted(request), schedule.bot, schedule=schedule)
    question = None
    if form.is_valid():
        try:
            question = _reach(bot, schedule, form.values)
            if form.is_confirmed or not question:
                edit_schedule(schedule=schedule, values=form.values, to_the_rest=bool(question and question.at_once))
                messages.success(request, _("Saved."))
                return redirect(schedule)
        except Refusal as refusal:
            form.show(refusal)
    [shown] = with_audiences([get_object_or_404(schedules_of(bot), id=schedule.id)], form.headings)
    context: dict[str, Any] = {"schedule": shown, "form": form, "question": question}
    if schedule.chat_id is None:
        context["opted_out"] = Chat.objects.filter(bot=bot, opted_out=True).count()
        context["reach"] = reach_of(form.shown, bot, form.headings, schedule)
    if schedule.quiet_from:
        now = timezone.now()
        context["held"] = Timer.objects.filter(schedule=schedule, due_at__lte=now, wake_at__gt=now).count()
    return bot_page(request, "assistant/schedule", bot, "schedules", **context)


@page
def audience(request: MemberRequest, bot: Bot) -> HttpResponse:
    """Who would get what the schedule form now holds."""
    edited = id_from(request.GET, "schedule")
    schedule = get_object_or_404(Schedule, id=edited, bot=bot) if edited else None
    reach = reach_of(cleaned(request.GET), bot, headings_of(bot), schedule)
    return in_zone(request, "assistant/_reach", bot, reach=reach)


@action()
def switch(request: MemberRequest, schedule: Schedule) -> HttpResponse:
    values = {"active": request.POST.get("active") == "yes"}
    # A yes covers the broadcast as the question showed it, and not what another tab has made of it since.
    meant = (schedule.text, schedule.is_prompt, schedule.timing, schedule.private_only, schedule.audience, schedule.cap)
    confirmation = digest_of(repr(meant))
    is_unconfirmed = values["active"] and request.POST.get(CONFIRMED) != confirmation
    if is_unconfirmed and (question := _reach(schedule.bot, schedule, values)):
        context: dict[str, Any] = {"schedule": schedule, "question": question, "confirmation": confirmation}
        return bot_page(request, "assistant/resume", schedule.bot, "schedules", **context)
    edit_schedule(schedule=schedule, values=values)
    return redirect(schedule)


@action()
def try_in_playground(request: MemberRequest, schedule: Schedule) -> HttpResponse:
    require_plus(request.member.workspace)
    try_out(schedule=schedule, chat=open_playground(schedule.bot, request.member))
    return redirect(schedule.bot)


@action()
def delete(request: MemberRequest, schedule: Schedule) -> HttpResponse:
    delete_schedule(schedule=schedule)
    messages.success(request, _("The schedule is deleted."))
    return redirect(
        reverse("schedules", args=[schedule.bot_id], query={"show": "chats"} if schedule.source_id else None)
    )


def _reach(bot: Bot, schedule: Schedule | None, values: Mapping[str, Any]) -> Reach | None:
    """What the owner must confirm first, if anything."""
    return reach_of_change(schedule, broadcast_draft(bot=bot, schedule=schedule, values=values))
