"""What surrounds a page: its bot's heading, tabs and warnings."""

from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from apps.attention import inbox
from apps.attention.notifying import admins_of
from apps.bots.access import has_admin
from apps.bots.models import Ability, Bot
from apps.bots.parked import latest_parked
from apps.bots.problems import recent_problems
from apps.cards.display import suggestions_of
from apps.chats.audience import awaits_a_member, is_shut_out
from apps.chats.models import Chat
from apps.core.mail import mail_is_set_up
from apps.dashboard.forms import id_from
from apps.dashboard.navigation import menu_at
from apps.llm.models import Duty
from apps.llm.routes import assignments
from apps.llm.setup import is_configured
from apps.telegram.setup import connection_of

_ROUTES = {"playground": "playground", "people": "chats", "access": "bot-access", "health": "health"}
_ROUTES |= {"settings": "bot-settings", "edit": "prompts", "versions": "prompt-versions", "split": "split-prompt"}
_ROUTES |= {"runs": "card-runs", "mcp": "mcp-servers", "web_chat": "web-chat"}


def in_zone(request: HttpRequest, template: str, bot: Bot, *, status: int = 200, **context: Any) -> HttpResponse:
    """Render a template with times in the bot's zone, in which its days begin."""
    with timezone.override(bot.zone):
        return render(request, f"dashboard/{template}.html", {"bot": bot} | context, status=status)


def warnings_of(bot: Bot) -> dict[str, Any]:
    return {"problems": list(recent_problems(bot)), "model_is_set": is_configured() or Duty.REPLIES in assignments()}


def bot_page(request: HttpRequest, template: str, bot: Bot, tab: str, **context: Any) -> HttpResponse:
    connection = connection_of(bot)
    answers_nobody = bool(connection and bot.access == Bot.Access.ADMINS and not has_admin(bot))
    frame: dict[str, Any] = {"tab": tab, "connection": connection, "answers_nobody": answers_nobody}
    frame["waiting_chats"] = Chat.objects.filter(awaits_a_member(), bot=bot).count()
    frame["open_items"] = inbox.items().filter(bot=bot).count()
    frame |= warnings_of(bot) | {"parked": latest_parked(bot)}
    frame["troubles"] = len(frame["problems"]) + len(frame["parked"])
    counts = {"attention": frame["open_items"], "chats": frame["waiting_chats"], "health": frame["troubles"]}
    frame |= {"menu": menu_at(_route_of(tab, context.get("section", ""))), "counts": counts | context.pop("counts", {})}
    return in_zone(request, template, bot, **frame, **context)


def _route_of(tab: str, section: str) -> str:
    return _ROUTES.get(tab) or _ROUTES.get(section, section)


def chat_page(request: HttpRequest, template: str, chat: Chat, section: str, **context: Any) -> HttpResponse:
    return bot_page(
        request,
        f"chat/{template}",
        chat.bot,
        "people",
        chat=chat,
        section=section,
        help_page={"data": "privacy", "timeline": "memory", "diary": "memory", "summaries": "memory"}.get(section),
        shut_out=is_shut_out(chat),
        **context,
    )


def attention_page(request: HttpRequest, template: str, bot: Bot, section: str = "", **context: Any) -> HttpResponse:
    frame = {"section": section or template, "has_admins": bool(admins_of(bot)), "is_mailed": mail_is_set_up()}
    return bot_page(request, f"attention/{template}", bot, "attention", **frame, **context)


def connections_page(request: HttpRequest, template: str, bot: Bot, section: str, **context: Any) -> HttpResponse:
    return bot_page(request, f"connections/{template}", bot, "connections", section=section, **context)


def cards_page(request: HttpRequest, template: str, bot: Bot, section: str, **context: Any) -> HttpResponse:
    frame: dict[str, Any] = {"section": section, "counts": {"suggestions": suggestions_of(bot).count()}}
    return bot_page(
        request, f"cards/{template}", bot, "cards", reads_own_chats=Ability.CARDS in bot.tools, **frame, **context
    )


def page_of(request: HttpRequest, rows: "QuerySet[Any, Any] | list[Any]", size: int, default: int = 1) -> "Page[Any]":
    return Paginator(rows, size).get_page(request.GET.get("page", default))


def chat_in(request: HttpRequest, bot: Bot) -> Chat | None:
    """The chat that `?chat=` filters a list by, if any."""
    chat_id = id_from(request.GET, "chat")
    return Chat.objects.filter(bot=bot, id=chat_id).first() if chat_id else None
