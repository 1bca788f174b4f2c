"""The landing page, the list of bots, and a visitor's language and theme."""

from django.conf import settings
from django.db.models import Count, Exists, OuterRef, Subquery
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.views.decorators.http import require_POST, require_safe

from apps.attention import inbox
from apps.bots.models import Bot
from apps.bots.problems import recent_problems
from apps.chats.audience import awaits_a_member
from apps.chats.channel_types import channel_names
from apps.chats.models import Chat
from apps.dashboard.access import MemberRequest, go_back, page
from apps.dashboard.public import plan_limits, plans
from apps.dashboard.wizard import offered_starters
from apps.telegram.state import states_of

SHOWN_ITEMS = 5

_CHOICES = {settings.LANGUAGE_COOKIE_NAME: [code for code, _ in settings.LANGUAGES], "theme": ["auto", "light", "dark"]}


@require_safe
def home(request: HttpRequest) -> HttpResponseBase:
    if request.user.is_authenticated:
        return bot_list(request)
    return render(request, "dashboard/landing.html", plans() | offered_starters(request))


@page
def bot_list(request: MemberRequest) -> HttpResponse:
    chats = Chat.objects.filter(bot=OuterRef("id")).exclude(channel__in=channel_names(is_test=True)).values("bot")
    items = inbox.items().filter(bot=OuterRef("id"))
    latest = inbox.items().select_related("bot", "chat", "message__person").order_by("-created_at")[:SHOWN_ITEMS]
    bots = Bot.objects.order_by("created_at").annotate(
        chats=Subquery(chats.annotate(count=Count("*")).values("count")),
        waiting=Exists(Chat.objects.filter(awaits_a_member(), bot=OuterRef("id"))),
        open_items=Subquery(items.values("bot").annotate(count=Count("*")).values("count")),
        troubled=Exists(recent_problems(OuterRef("id"))),
    )
    states = states_of(bots, request.entitlements)
    context = {"bots": bots, "states": states, "latest": latest, "awaited": [bot for bot in bots if bot.waiting]}
    return render(request, "dashboard/bots.html", context | plan_limits() | offered_starters(request))


@require_POST
def preferences(request: HttpRequest) -> HttpResponseBase:
    response = go_back(request, request.POST.get("next", ""))
    for name, allowed in _CHOICES.items():
        if (chosen := request.POST.get(name)) in allowed:
            response.set_cookie(name, chosen, max_age=settings.LANGUAGE_COOKIE_AGE, samesite="Lax")
    return response
