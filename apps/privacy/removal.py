"""Erasing a chat or a person at a member's request."""

from contextlib import suppress

from django.db import transaction
from django.db.models import Q, QuerySet

from apps.accounts.models import Member
from apps.accounts.roles import require
from apps.bots.models import Problem
from apps.bots.problems import subject_for
from apps.chats.channel_types import channel_names
from apps.chats.dialog import chats_of, is_shared
from apps.chats.locking import Outdated, lock_chats, locked
from apps.chats.models import Chat, Message, Person
from apps.core.database import purge
from apps.privacy.erasure import erase_chat, erase_member
from apps.privacy.forwards import forwards_of
from apps.privacy.people import channels_of, drop_people_without_messages, namesakes_without_ids, same_account
from apps.privacy.reach import Reach, reach_of
from apps.privacy.registry import holders
from apps.privacy.signals import erasure_requested
from apps.privacy.tombstones import Tombstones


@transaction.atomic
def delete_chat(*, chat: Chat, by: Member) -> None:
    """Delete a chat and all its data. If its user writes again, a new chat begins."""
    require(by, Member.Role.EDITOR)
    for locked_chat in lock_chats(Chat.objects.filter(id=chat.id), to_delete=True):
        erasure_requested.send(Chat, bot=chat.bot, chat=locked_chat, person=None)
    drop_chat(chat=chat)


@transaction.atomic
def drop_chat(*, chat: Chat, for_good: bool = True) -> None:
    """The same where no member asks for this chat, as in retention."""
    rows = Chat.objects.filter(id=chat.id)
    for locked_chat in lock_chats(rows, to_delete=True):
        erase_chat(locked_chat, Reach(), for_good=for_good)
        Problem.objects.filter(bot=chat.bot_id, subject=subject_for(chat.id)).delete()
        Problem.objects.filter(bot=chat.bot_id, chat_id=chat.id).update(chat_id=None, detail="")
        purge(rows)


def erase_person(*, person: Person, by: Member) -> None:
    """Delete the person's own chats, and their part of shared and imported ones with whatever was made from it."""
    require(by, Member.Role.EDITOR)
    with transaction.atomic():  # First, so that a running import adds nothing to the chats that are found below.
        tombstones = Tombstones.of(person.bot, lock=True)
        accounts = list(same_account(person))
        people = [*accounts, *{one for account in accounts for one in namesakes_without_ids(account)}]
        for one in people:
            tombstones.add_person(one)
            erasure_requested.send(Person, bot=person.bot, chat=None, person=one)
    # The row that was asked for goes last, so that an interrupted erasure can be asked for again.
    for one in sorted(people, key=lambda one: one == person):
        _erase(one)


def delete_test_chats(member: Member) -> None:
    for chat in Chat.objects.filter(channel__in=channel_names(is_test=True), external_id=str(member.id)):
        drop_chat(chat=chat)


def _erase(person: Person) -> None:
    with transaction.atomic():
        for holder in holders():
            holder.erase_person(person)
    for chat in _chats_that_only_repeat(person).select_related("bot"):
        with suppress(Outdated), locked(chat) as locked_chat:
            erase_member(locked_chat, Reach(person))
    for chat in chats_of(person).select_related("bot"):
        with suppress(Outdated), locked(chat) as locked_chat:
            if not is_shared(chat, person):
                drop_chat(chat=chat)
            elif (reach := reach_of(chat, person)).seqs:
                erase_member(locked_chat, reach)
    with transaction.atomic():
        drop_people_without_messages([person.id])


def _chats_that_only_repeat(person: Person) -> QuerySet[Chat]:
    """Those in which the bot got the person's words only because somebody replied to them or forwarded them."""
    chats = Chat.objects.filter(bot=person.bot_id, channel__in=channels_of(person))
    quoting = Message.objects.filter(~Q(quote=""), chat__in=chats, quote_author=person.external_id)
    written = Message.objects.filter(person__in=same_account(person))
    repeating = Q(id__in=quoting.values("chat")) | Q(id__in=forwards_of(person).values("message__chat"))
    return Chat.objects.filter(repeating, bot=person.bot_id).exclude(id__in=written.values("chat"))
