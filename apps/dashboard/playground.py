"""Talking to a bot from the browser. Each member has a chat of their own, answered by the ordinary turn."""

from contextlib import suppress

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django_htmx.http import HttpResponseClientRefresh

from apps.assistant.sessions import post_message
from apps.bots.access import has_admin
from apps.bots.models import Bot
from apps.bots.starters import starters
from apps.chats.buttons import DeadButton, press
from apps.chats.intake import Incoming
from apps.chats.locking import locked
from apps.chats.models import Chat, Message
from apps.chats.playground import address_for, playground_of
from apps.dashboard.access import MemberRequest, action, form_page, is_htmx
from apps.dashboard.conversation import MessageForm, conversation, poll_state_of, update
from apps.dashboard.forms import id_from, number_from, posted
from apps.dashboard.frames import bot_page
from apps.privacy.removal import delete_chat


@form_page()
def playground(request: MemberRequest, bot: Bot) -> HttpResponse:
    form = MessageForm(posted(request))
    if form.is_valid():
        post_message(bot=bot, address=address_for(request.member), text=form.cleaned_data["text"])
        if not is_htmx(request):
            return redirect(bot)
    if (chat := playground_of(bot, request.member)) is None:
        if is_htmx(request) and not form.is_bound:
            return HttpResponseClientRefresh()
        chat = Chat(
            bot=bot, channel=address_for(request.member).channel, last_seq=0, answered_seq=0, epoch=0, paused=False
        )
    if is_htmx(request):
        return update(request, chat, form, tab="playground")
    example = next((s.first_words for s in starters().values() if s.values["system_prompt"] == bot.system_prompt), "")
    context = {"form": form, "example": example, "has_admin": has_admin(bot)}
    return bot_page(request, "playground", bot, "playground", **context, **conversation(chat, poll_state_of(chat)))


@action()
def press_button(request: MemberRequest, bot: Bot) -> HttpResponse:
    """A dead button is not reported: the page that comes back shows it as disabled."""
    if (chat := playground_of(bot, request.member)) is None:
        raise Http404
    with suppress(DeadButton), locked(chat) as locked_chat:
        message = get_object_or_404(Message, chat=chat, id=id_from(request.POST, "message"))
        presser = Incoming(address_for(request.member), None, "")
        press(locked_chat, message, number_from(request.POST, "position") or 0, presser)
    if not is_htmx(request):
        return redirect(bot)
    chat.refresh_from_db()
    return update(request, chat, MessageForm(), tab="playground")


@action()
def start_over(request: MemberRequest, bot: Bot) -> HttpResponse:
    if chat := playground_of(bot, request.member):
        delete_chat(chat=chat, by=request.member)
    return redirect(bot)
