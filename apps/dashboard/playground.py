"""Talking to a bot from the browser. Each member has a chat of their own, answered by the ordinary turn."""

from typing import Any
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from apps.assistant.sessions import post_message
from apps.bots.models import Bot
from apps.bots.problems import recent_problems
from apps.chats.dialog import in_order
from apps.chats.intake import Address
from apps.chats.models import ChannelName, Chat, Message
from apps.core.jobs.enqueue import is_pending
from apps.dashboard.access import MemberRequest, member_view
from apps.dashboard.bots import bot_page
from apps.dashboard.forms import PlaygroundForm, cleaned
from apps.llm.setup import is_configured
from apps.memory.apps import UPDATE_MEMORY
from apps.memory.inspection import inspect_memory

SHOWN_MESSAGES = 100


@member_view
def playground(request: MemberRequest, bot_id: UUID) -> HttpResponse:
    bot = get_object_or_404(Bot, id=bot_id)
    address = Address(ChannelName.PLAYGROUND, str(request.member.id), title=request.member.user.email)
    form = PlaygroundForm(cleaned(request.POST) if request.method == "POST" else None)
    if form.is_valid():
        post_message(bot=bot, address=address, text=form.cleaned_data["text"])
        if "HX-Request" not in request.headers:
            return redirect(bot)
    state = _state(bot, address)
    if "HX-Request" not in request.headers:
        return bot_page(request, "playground", bot, tab="playground", form=form, **state)
    if request.GET.get("stamp") == state["stamp"]:
        return HttpResponse(status=204)  # Nothing is new, and a swap would drop the reader's place and selection.
    frame = {"bot": bot, "form": form, "problems": recent_problems(bot), "model_is_set": is_configured()}
    return render(request, "dashboard/_playground_update.html", frame | state, status=422 if form.errors else 200)


def _state(bot: Bot, address: Address) -> dict[str, Any]:
    chats = Chat.objects.filter(bot=bot, channel=address.channel, external_id=address.external_id)
    if (chat := chats.first()) is None:
        return {"memory": inspect_memory(Chat(bot=bot)), "stamp": "new"}
    # Work is looked for before its results are read, so that polling never stops one step short.
    answering = Message.objects.filter(chat=chat, seq__gt=chat.answered_seq, addressed=True).exists()
    remembering = is_pending(UPDATE_MEMORY, chat.id)
    memory = inspect_memory(chat)
    latest = recent_problems(bot).values_list("at", flat=True).first()
    return {
        "chat": chat,
        "dialog": in_order(Message.objects.filter(chat=chat).order_by("-seq")[:SHOWN_MESSAGES]),
        "memory": memory,
        "answering": answering,
        "remembering": remembering,
        "stamp": f"{chat.last_seq}-{memory.version}-{answering}-{remembering}-{latest and latest.timestamp()}",
    }
