"""Reading a bot's chats and their memory."""

from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404

from apps.bots.models import Bot
from apps.chats.dialog import in_order
from apps.chats.models import Chat, Message
from apps.dashboard.access import MemberRequest, member_view
from apps.dashboard.bots import bot_page
from apps.memory.inspection import inspect_memory
from apps.memory.models import Skip
from apps.memory.summaries import summary_of

CHATS_PER_PAGE = 50
MESSAGES_PER_PAGE = 100


@member_view
def chat_list(request: MemberRequest, bot_id: UUID) -> HttpResponse:
    bot = get_object_or_404(Bot, id=bot_id)
    chats = Chat.objects.filter(bot=bot).order_by("-last_message_at", "id")
    page = Paginator(chats, CHATS_PER_PAGE).get_page(request.GET.get("page"))
    return bot_page(request, "chats", bot, tab="chats", page=page)


@member_view
def chat_detail(request: MemberRequest, chat_id: UUID) -> HttpResponse:
    """Shows the latest messages, or with `?at=SEQ` those around that one."""
    chat = get_object_or_404(Chat.objects.select_related("bot"), id=chat_id)
    at = request.GET.get("at", "")
    asked = at.isascii() and at.isdigit() and len(at) < 18
    last = max(int(at) + MESSAGES_PER_PAGE // 2, MESSAGES_PER_PAGE) if asked else chat.last_seq
    messages = Message.objects.filter(chat=chat, seq__lte=last).select_related("person").order_by("-seq")
    newest_first = list(messages[: MESSAGES_PER_PAGE + 1])
    summary = summary_of(chat)
    return bot_page(
        request,
        "chat",
        chat.bot,
        tab="chats",
        chat=chat,
        dialog=in_order(newest_first[:MESSAGES_PER_PAGE]),
        earlier=newest_first[-1].seq if len(newest_first) > MESSAGES_PER_PAGE else None,
        later=last + 1 if last < chat.last_seq else None,
        skipped=set(Skip.objects.filter(chat=chat).values_list("message_id", flat=True)),
        memory=inspect_memory(chat),
        summary=summary and summary.text(chat.bot.language),
    )
