"""Erasing a chat or a person at a member's request."""

from contextlib import suppress

from django.db import transaction

from apps.accounts.models import Member
from apps.assistant.erasure import drop_people_without_messages, erase_member, reach_of
from apps.assistant.rounds import erase_copies_of
from apps.bots.models import Problem
from apps.cards.erasure import erase_from_cards
from apps.chats.channel_types import channel_names
from apps.chats.dialog import chats_of, is_shared, people_in
from apps.chats.locking import Outdated, lock_chats, locked
from apps.chats.models import Chat, Person
from apps.chats.reactions import reactions_by
from apps.core.database import purge


@transaction.atomic
def delete_chat(*, chat: Chat) -> None:
    """Delete a chat and all its data. If its user writes again, a new chat begins."""
    rows = Chat.objects.filter(id=chat.id)
    for locked_chat in lock_chats(rows, to_delete=True):
        people = [person.id for person in people_in(chat)]
        Problem.objects.filter(bot=chat.bot_id, chat_id=chat.id).update(chat_id=None, detail="")
        erase_copies_of(chat)
        erase_from_cards(locked_chat)
        purge(rows)
        drop_people_without_messages(people)


def erase_person(*, person: Person) -> None:
    """Delete the person's own chats, and from shared chats their messages and whatever was made from them."""
    for chat in chats_of(person).select_related("bot"):
        with suppress(Outdated), locked(chat) as locked_chat:
            if not is_shared(chat, person):
                delete_chat(chat=chat)
            elif (reach := reach_of(chat, person)).seqs:
                erase_member(locked_chat, reach, None)
    with transaction.atomic():
        reactions_by(person).delete()
        drop_people_without_messages([person.id])


def delete_test_chats(member: Member) -> None:
    for chat in Chat.objects.filter(channel__in=channel_names(is_test=True), external_id=str(member.id)):
        delete_chat(chat=chat)
