"""What a bot opens on: whatever needs its owner today."""

from django.http import HttpResponse

from apps.bots.models import Bot
from apps.chats.activity import activity_of
from apps.chats.audience import awaits_a_member
from apps.chats.models import Chat
from apps.dashboard.access import MemberRequest, page
from apps.dashboard.frames import attention_page
from apps.dashboard.inbox import listed_items
from apps.webchat.models import WebChat

SHOWN_CHATS = 5


@page
def today(request: MemberRequest, bot: Bot) -> HttpResponse:
    yesterday, so_far = activity_of(bot, 2)
    context = {
        "so_far": so_far,
        "yesterday": yesterday,
        "longest_waiting": list(
            Chat.objects.filter(awaits_a_member(), bot=bot).order_by("last_message_at")[:SHOWN_CHATS]
        ),
        "has_web_chat": WebChat.objects.filter(bot=bot, enabled=True).exists(),
    }
    return attention_page(request, "today", bot, "attention", **context, **listed_items(request, bot=bot))
