"""Exporting and erasing what is stored about a chat or a person, and blocking them."""

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from apps.bots.access import user_accesses_of
from apps.chats.audience import set_blocked
from apps.chats.dialog import people_in
from apps.chats.models import Chat, Person
from apps.dashboard.access import MemberRequest, action, go_back, page
from apps.dashboard.admission import tell_outcome
from apps.dashboard.frames import chat_page, page_of
from apps.privacy import export, removal

PER_PAGE = 50


@page
def chat_data(request: MemberRequest, chat: Chat) -> HttpResponse:
    listed = page_of(request, people_in(chat), PER_PAGE)
    user_accesses = user_accesses_of(chat.bot).filter(
        channel=chat.channel, external_id__in=[p.external_id for p in listed]
    )
    return chat_page(
        request, "data", chat, "data", page=listed, user_accesses={s.external_id: s for s in user_accesses}
    )


@page
def export_chat(request: MemberRequest, chat: Chat) -> HttpResponseBase:
    return export.export_chat(chat)


@action()
def erase_chat(request: MemberRequest, chat: Chat) -> HttpResponse:
    removal.delete_chat(chat=chat, by=request.member)
    messages.success(request, _("The chat is erased."))
    return redirect("chats", chat.bot_id)


@page
def export_person(request: MemberRequest, person: Person) -> HttpResponseBase:
    return export.export_person(person)


@action()
def erase_person(request: MemberRequest, person: Person) -> HttpResponse:
    removal.erase_person(person=person, by=request.member)
    messages.success(request, _("The person's data is erased."))
    return redirect("chats", person.bot_id)


@action()
def block_person(request: MemberRequest, person: Person) -> HttpResponseBase:
    blocked = request.POST.get("blocked") == "yes"
    user_access = set_blocked(bot=person.bot, channel=person.channel, external_id=person.external_id, blocked=blocked)
    if blocked:
        messages.success(request, _("The bot now ignores this person."))
    else:
        tell_outcome(request, user_access, _("The block is lifted."))
    return go_back(request)
