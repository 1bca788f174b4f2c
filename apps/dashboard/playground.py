"""Talking to a bot from the browser. Each member has a chat of their own, answered by the ordinary turn."""

from django.http import HttpResponse
from django.shortcuts import redirect
from django_htmx.http import HttpResponseClientRefresh

from apps.assistant.sessions import post_message
from apps.bots.access import has_admin
from apps.bots.models import Bot
from apps.bots.starters import starters
from apps.chats.models import Chat
from apps.chats.playground import address_for, playground_of
from apps.dashboard.access import MemberRequest, action, form_page, is_htmx
from apps.dashboard.conversation import MessageForm, conversation, poll_state_of, update
from apps.dashboard.forms import posted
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
def start_over(request: MemberRequest, bot: Bot) -> HttpResponse:
    if chat := playground_of(bot, request.member):
        delete_chat(chat=chat, by=request.member)
    return redirect(bot)
