"""Reading a chat, answering in the bot's place, and asking why it said something."""

from django.http import Http404, HttpResponse
from django.shortcuts import redirect

from apps.assistant.explanation import briefings_for, explain_reply, remarks_before, rules_passed_over
from apps.attention.takeover import answer_as_person, set_paused
from apps.chats.models import Chat, Message
from apps.core.errors import Refusal
from apps.dashboard.access import MemberRequest, action, form_page, is_htmx, page
from apps.dashboard.conversation import MessageForm, conversation, poll_state_of, update
from apps.dashboard.forms import number_from, posted
from apps.dashboard.frames import bot_page, chat_page, page_of
from apps.dashboard.private_notes import notes_panel
from apps.dashboard.tools import TOOL_NAMES

SHOWN = 20


@form_page()
def dialog(request: MemberRequest, chat: Chat) -> HttpResponse:
    """Shows the latest messages, or with `?at=SEQ` those around that one."""
    form = MessageForm(posted(request))
    if form.is_valid():
        try:
            answer_as_person(chat=chat, text=form.cleaned_data["text"], by=request.member)
        except Refusal as refusal:
            form.add_error("text", refusal.detail)
        if not (form.errors or is_htmx(request)):
            return redirect(chat)
    if is_htmx(request):
        return update(request, chat, form)
    shown = conversation(chat, poll_state_of(chat), around=number_from(request.GET, "at")) | notes_panel(chat)
    return bot_page(request, "chat/dialog", chat.bot, "chats", section="dialog", form=form, **shown)


@action()
def pause(request: MemberRequest, chat: Chat) -> HttpResponse:
    set_paused(chat=chat, paused=request.POST.get("paused") == "yes")
    return redirect(chat)


@page
def why(request: MemberRequest, message: Message) -> HttpResponse:
    if message.trace is None:
        raise Http404
    missed = {
        "passed_over": page_of(request, rules_passed_over(message), SHOWN),
        "remarks": remarks_before(message)[:SHOWN],
    }
    explained = explain_reply(message)
    named = TOOL_NAMES | briefings_for(explained.tool_calls)
    return chat_page(request, "why", message.chat, "", reply=message, why=explained, named=named, **missed)
