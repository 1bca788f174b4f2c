"""The runs that make cards, and the switch for the bot's own chats."""

from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from apps.bots.editing import save_bot
from apps.bots.models import Ability, Bot
from apps.cards import runs as stored
from apps.cards.unread import unread_chats
from apps.dashboard.access import MemberRequest, action, form_page, go_back, is_htmx
from apps.dashboard.frames import cards_page, in_zone, page_of

PER_PAGE = 20


@form_page()
def runs(request: MemberRequest, bot: Bot) -> HttpResponse:
    if request.method == "POST":
        stored.start_run(bot=bot, retry_skipped="retry" in request.POST)
        return redirect("card-runs", bot.id)
    listed = page_of(request, stored.runs_of(bot), PER_PAGE)
    context: dict[str, Any] = {
        "page": listed,
        "working": any(run.is_unfinished for run in listed),
        "skipped": stored.skipped_in(bot).count(),
    }
    if is_htmx(request):
        return in_zone(request, "cards/_runs", bot, **context)
    return cards_page(request, "runs", bot, "card-runs", **context)


@action()
def stop(request: MemberRequest, bot: Bot) -> HttpResponse:
    stored.stop_runs(bot=bot)
    messages.success(request, _("Stopped. What was read is kept, and the next run goes on from there."))
    return redirect("card-runs", bot.id)


@action()
def switch(request: MemberRequest, bot: Bot) -> HttpResponseBase:
    is_on = request.POST.get("on") == "yes"
    tools = [one for one in Ability.values if (is_on if one == Ability.CARDS else one in bot.tools)]
    with transaction.atomic():
        save_bot(by=request.member, bot=bot, values={"tools": tools})
        if is_on and unread_chats(bot).exists():
            stored.start_run(bot=bot)
    return go_back(request)
