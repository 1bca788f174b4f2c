"""What surrounds a page: its bot's heading, tabs and warnings."""

from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from apps.attention import inbox
from apps.attention.notifying import admins_of
from apps.bots.models import Ability, Bot
from apps.bots.parked import latest_parked
from apps.bots.problems import recent_problems
from apps.cards.display import suggestions_of
from apps.chats.audience import awaits_a_member, is_shut_out
from apps.chats.models import Chat
from apps.core.mail import mail_is_set_up
from apps.dashboard.access import MemberRequest
from apps.dashboard.forms import id_from
from apps.dashboard.navigation import menu_at
from apps.telegram.setup import connection_of
from apps.telegram.state import state_of


def in_zone(request: HttpRequest, template: str, bot: Bot, *, status: int = 200, **context: Any) -> HttpResponse:
    """Render a template with times in the bot's zone, in which its days begin."""
    with timezone.override(bot.zone):
        return render(request, f"dashboard/{template}.html", {"bot": bot} | context, status=status)


def warnings_of(bot: Bot) -> dict[str, Any]:
    return {"problems": list(recent_problems(bot))}


def bot_page(request: MemberRequest, template: str, bot: Bot, tab: str, **context: Any) -> HttpResponse:
    """`tab` is the route of the menu's section that the page belongs to."""
    frame: dict[str, Any] = {"tab": tab, "menu": menu_at(tab), "connection": connection_of(bot)}
    frame |= warnings_of(bot) | {"bot_state": state_of(bot, request.entitlements), "parked": latest_parked(bot)}
    frame["waiting_chats"] = Chat.objects.filter(awaits_a_member(), bot=bot).count()
    frame["troubles"] = len(frame["problems"]) + len(frame["parked"])
    counts = {"attention": inbox.items().filter(bot=bot).count(), "chats": frame["waiting_chats"]}
    frame["counts"] = counts | {"health": frame["troubles"]} | context.pop("counts", {})
    return in_zone(request, template, bot, **frame, **context)


def chat_page(request: MemberRequest, template: str, chat: Chat, section: str, **context: Any) -> HttpResponse:
    return bot_page(
        request,
        f"chat/{template}",
        chat.bot,
        "chats",
        chat=chat,
        section=section,
        help_page={"data": "privacy", "timeline": "memory", "diary": "memory", "summaries": "memory"}.get(section),
        shut_out=is_shut_out(chat),
        **context,
    )


def attention_page(request: MemberRequest, template: str, bot: Bot, tab: str = "", **context: Any) -> HttpResponse:
    frame = {"has_admins": bool(admins_of(bot)), "is_mailed": mail_is_set_up()}
    return bot_page(request, f"attention/{template}", bot, tab or template, **frame, **context)


def cards_page(request: MemberRequest, template: str, bot: Bot, tab: str, **context: Any) -> HttpResponse:
    frame = {"counts": {"suggestions": suggestions_of(bot).count()}, "reads_own_chats": Ability.CARDS in bot.tools}
    return bot_page(request, f"cards/{template}", bot, tab, **frame, **context)


def page_of(request: HttpRequest, rows: "QuerySet[Any, Any] | list[Any]", size: int, default: int = 1) -> "Page[Any]":
    return Paginator(rows, size).get_page(request.GET.get("page", default))


def chat_in(request: HttpRequest, bot: Bot) -> Chat | None:
    """The chat that `?chat=` filters a list by, if any."""
    chat_id = id_from(request.GET, "chat")
    return Chat.objects.filter(bot=bot, id=chat_id).first() if chat_id else None
