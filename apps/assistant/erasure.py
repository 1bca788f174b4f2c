"""Forgetting one fact, erasing one member of a group, and erasing a chat. Call each with the chat locked.

Each reaches only as far as the command that asked for it: messages sent after that are still to be answered.
"""

from collections.abc import Collection, Iterable
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from apps.bots.models import Problem
from apps.chats.dialog import in_order, positioned_before
from apps.chats.locking import raise_epoch
from apps.chats.models import Chat, Message, Person
from apps.memory import erasure as memory
from apps.memory.clues import Clues
from apps.memory.erasure import Reach, Target
from apps.memory.summaries import redo_from


def reach_of(chat: Chat, person: Person | None) -> Reach:
    if person is None:
        return Reach()
    return Reach(person, frozenset(Message.objects.filter(chat=chat, person=person).values_list("seq", flat=True)))


def forget(chat: Chat, target: Target, reach: Reach, command: Message) -> bool:
    """Returns whether anything was found. The messages that held the fact stay readable by the owner alone."""
    messages = _dialog_before(chat, command)
    texts = _user_texts(messages)
    in_memory, sources = memory.forget_facts(chat, target, reach, texts)
    stating = {seq for seq, text in texts.items() if target.clues.stated_in(text)}
    said = {seq for seq in sources | stating | target.seqs if reach.covers_message(seq)}
    # A member who never said it cannot make the bot forget what it told the others.
    replies = _replies_to(messages, said, target.clues) if said or in_memory or not reach.person else set()
    withheld = Message.objects.filter(chat=chat, seq__in=said | replies, withheld=False).update(withheld=True)
    in_quotes = _clear_quotes(m for m in messages if _may_unquote(m, reach) and target.clues.stated_in(m.quote))

    in_summary = not reach.person and memory.forget_in_summary(chat, target)
    if withheld and (reach.person or not target.checked_by_model):
        # Lines could not be picked out safely, so the summary is written again without those messages.
        redo_from(chat, next(int(message.position) for message in messages if message.seq in said | replies))
    Message.objects.filter(id=command.id).update(text="/forget", quote="")
    _close(chat, command)
    return bool(in_memory or withheld or in_quotes or in_summary)


def erase_member(chat: Chat, reach: Reach, command: Message) -> None:
    assert reach.person
    messages = _dialog_before(chat, command)
    clues = memory.erase_person(chat, reach, _user_texts(messages))
    _clear_quotes(m for m in messages if m.quote_author == reach.person.external_id or clues.stated_in(m.quote))
    _before(chat, command).filter(seq__in=reach.seqs | _replies_to(messages, reach.seqs, clues)).delete()
    redo_from(chat, min(reach.seqs))
    _close(chat, command)
    _drop_people(command, [reach.person.id])


def erase_chat(chat: Chat, command: Message) -> None:
    people = list(Message.objects.filter(chat=chat).exclude(person=None).values_list("person", flat=True).distinct())
    memory.erase_memory(chat)
    _before(chat, command).delete()
    Chat.objects.filter(id=chat.id, is_group=False).update(title="")
    _close(chat, command)
    _drop_people(command, people)


def _before(chat: Chat, command: Message) -> QuerySet[Message]:
    return Message.objects.filter(positioned_before(command.seq), chat=chat)


def _dialog_before(chat: Chat, command: Message) -> list[Message]:
    return in_order(_before(chat, command).filter(kind=Message.Kind.DIALOG).defer("trace", "metadata"))


def _user_texts(messages: Iterable[Message]) -> dict[int, str]:
    return {message.seq: message.text for message in messages if message.role == Message.Role.USER}


def _replies_to(messages: Iterable[Message], seqs: Collection[int], clues: Clues) -> set[int]:
    """The replies that answered one of `seqs`, and those that repeat a clue."""
    replies, awaited = set(), False
    for message in messages:
        if message.role == Message.Role.USER:
            awaited = awaited or (message.addressed and message.seq in seqs)
        else:
            if awaited or clues.echoed_in(message.text):
                replies.add(message.seq)
            awaited = False
    return replies


def _may_unquote(message: Message, reach: Reach) -> bool:
    return reach.covers_message(message.seq) or bool(reach.person and message.quote_author == reach.person.external_id)


def _clear_quotes(messages: Iterable[Message]) -> int:
    return Message.objects.filter(id__in=[message.id for message in messages]).update(quote="", quote_author="")


def _close(chat: Chat, command: Message) -> None:
    """Remove the stray copies, and void the jobs that read the chat before."""
    _before(chat, command).filter(kind=Message.Kind.LISTING).delete()
    Problem.objects.filter(bot=chat.bot, chat_id=chat.id, cause="model_rejected").update(detail="")
    raise_epoch(chat)


def _drop_people(command: Message, ids: Collection[UUID]) -> None:
    """A name is personal data too, so it goes with the person's last message to this bot."""
    Message.objects.filter(id=command.id).update(person=None, quote="", quote_author="", metadata=None)
    locked = [person.id for person in Person.objects.filter(id__in=ids).order_by("id").select_for_update()]
    Person.objects.filter(~Exists(Message.objects.filter(person=OuterRef("id"))), id__in=locked).delete()
