"""Forgetting one fact, erasing one member of a group, and erasing a chat.

Each reaches only as far as the command that asked for it: messages sent after that are still to be answered.
Without a command, it reaches everything.
"""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.assistant.forget_knowledge import forget_knowledge, replies_quoting, traits_to_forget
from apps.assistant.rounds import erase_copies_of, erase_rounds
from apps.bots.models import Problem
from apps.cards.erasure import drop_derived_claims, erase_from_cards
from apps.chats.dialog import in_order, people_in, positioned_before, questions_by_answer
from apps.chats.locking import LockedChat, raise_epoch
from apps.chats.models import Chat, Message, Person, Reaction
from apps.chats.private_notes import delete_private_notes_about, private_notes_of
from apps.core.database import purge
from apps.knowledge.erasure import Dropped, sentences_read_in
from apps.knowledge.models import Passage
from apps.memory import erasure as memory
from apps.memory.erasure import Reach, Target
from apps.memory.keywords import Keywords
from apps.memory.models import Skip, Source, Trait
from apps.memory.replay.schedule import reset_drafts
from apps.memory.summaries import redo_from
from apps.notebook.erasure import forget_in_notes, undo_versions_by
from apps.schedules.models import Schedule
from apps.schedules.timers import set_zone
from apps.search.indexing import drop_withheld

_SAID = (Message.Kind.DIALOG, Message.Kind.RULE, Message.Kind.TRIGGER)


def reach_of(chat: Chat, person: Person | None) -> Reach:
    if person is None:
        return Reach()
    return Reach(person, frozenset(Message.objects.filter(chat=chat, person=person).values_list("seq", flat=True)))


def forget(chat: LockedChat, target: Target, reach: Reach, command: Message) -> Dropped | None:
    """Forget one fact, or return None if it is not found. The messages that held it are withheld, not deleted."""
    messages = _dialog_before(chat, command)
    texts = _user_texts(messages)
    removed = memory.forget_facts(chat, target, reach, texts)
    dropped = forget_knowledge(chat, target, reach, command, removed)
    values = Keywords.from_values(removed.values)
    keywords = target.asked | target.extra_keywords | values
    stating = {seq for seq, text in texts.items() if keywords.stated_in(text)}
    said = {seq for seq in removed.sources | stating | target.seqs if reach.covers_message(seq)}
    values |= _numbers_in(texts.get(seq, "") for seq in said)
    keywords |= values
    if reach.person:  # A note made by another member or by a schedule may hold the fact too.
        dropped.notes |= {note.id for note in forget_in_notes(chat, None, values.stated_in)}

    # In a group, replies to other members are kept unless they state this member's fact.
    repeats = _repeats(messages, values.stated_in if reach.person else keywords.echoed_in)
    held = said | _answers_to(messages, said) | repeats | replies_quoting(chat, dropped.sentences)
    withheld = Message.objects.filter(chat=chat, seq__in=held, withheld=False).update(withheld=True)
    # Every expired message is withheld, so those that held this fact need their cards dropped explicitly.
    expired = Message.objects.filter(chat=chat, seq__in=held, expired=True)
    withheld += expired.count()
    drop_derived_claims(chat, expired)
    # In a chat that is taken over, these messages may still be unanswered. The bot must not answer them later.
    Message.objects.filter(chat=chat, seq__in=held, seq__gt=chat.answered_seq).update(addressed=False)
    own_quotes = [m for m in messages if _may_unquote(m, reach) and keywords.stated_in(m.quote)]
    _clear_quotes(chat, own_quotes, of=[message for message in messages if message.seq in held])

    memory.forget_in_corrections(chat, keywords, reach)
    Skip.objects.filter(chat=chat, message__withheld=True).delete()
    in_summary = not reach.person and memory.forget_in_summary(chat, target.summary_lines, keywords)
    if withheld and (reach.person or not target.checked_by_model):
        # The summary's lines could not be picked out safely, so it is rewritten without the withheld messages.
        redo_from(chat, next(int(message.position) for message in messages if message.seq in held))
    Message.objects.filter(id=command.id).update(text="/forget", quote="")
    _finish_erasure(chat, command)
    return dropped if removed.values or withheld or own_quotes or in_summary or dropped != Dropped() else None


def erase_member(chat: LockedChat, reach: Reach, command: Message | None) -> None:
    assert reach.person
    messages = _dialog_before(chat, command)
    texts = _user_texts(messages)
    theirs = reach.seqs | _answers_to(messages, reach.seqs)  # Memory also cites the operators' answers to this person.
    keywords = memory.erase_person(chat, replace(reach, seqs=theirs), texts)
    keywords |= _numbers_in(texts.get(seq, "") for seq in reach.seqs)
    first = min(reach.seqs)
    Reaction.objects.filter(message__chat=chat, reader=reach.person.external_id).delete()
    repeats = {seq for seq in _repeats(messages, keywords.stated_in) if seq > first}
    their_passages = Passage.objects.filter(chat=chat, document__source__person=reach.person)
    repeats |= replies_quoting(chat, sentences_read_in(chat, their_passages))
    quoting = [message for message in messages if message.quote_author == reach.person.external_id]
    _clear_quotes(chat, quoting, of=[m for m in messages if m.seq in theirs or m.seq in repeats])
    Message.objects.filter(chat=chat, seq__in=repeats).update(withheld=True)
    undo_versions_by(chat, reach.person, command.seq if command else None)
    drop_derived_claims(chat, _before(chat, command).filter(seq__in=theirs))
    erase_from_cards(chat, reach.person)
    _before(chat, command).filter(seq__in=theirs).delete()
    forget_in_notes(chat, None, keywords.stated_in)
    delete_private_notes_about(chat, reach.person)
    Message.objects.filter(chat=chat, person=reach.person).exclude(scheduled=None).delete()
    redo_from(chat, first)
    _finish_erasure(chat, command)
    if command:
        _drop_people(command, [reach.person.id])


def erase_chat(chat: LockedChat, command: Message) -> None:
    people = [person.id for person in people_in(chat)]
    memory.erase_memory(chat)
    erase_from_cards(chat)
    Trait.objects.filter(id__in=traits_to_forget(chat, Reach(), command).values("id")).delete()
    _before(chat, command).delete()
    Message.objects.filter(chat=chat).exclude(scheduled=None).delete()  # Includes those sent since the command.
    Schedule.objects.filter(chat=chat).delete()
    private_notes_of(chat).delete()
    set_zone(chat=chat, name="")
    Chat.objects.filter(id=chat.id, is_group=False).update(title="")
    _finish_erasure(chat, command)
    _drop_people(command, people)


def erase_history(chat: LockedChat, seqs: Collection[int]) -> None:
    """Erase imported messages from a live chat, with the memory, summaries and cards made from them."""
    messages = Message.objects.filter(chat=chat, seq__in=seqs)
    # A long history is erased in batches, so reading the whole dialog for each would take quadratic time.
    cited = Message.objects.filter(id__in=Source.objects.filter(entry__chat=chat).values("message"))
    memory.erase_person(chat, Reach(Person(), frozenset(seqs)), _user_texts(cited))
    drop_derived_claims(chat, messages)
    purge(messages)
    redo_from(chat, min(seqs))
    _finish_erasure(chat, None)


def _before(chat: Chat, command: Message | None) -> QuerySet[Message]:
    return Message.objects.filter(positioned_before(command.seq) if command else Q(), chat=chat)


def _dialog_before(chat: Chat, command: Message | None) -> list[Message]:
    return in_order(_before(chat, command).filter(kind__in=_SAID).defer("trace", "metadata"))


def _user_texts(messages: Iterable[Message]) -> dict[int, str]:
    """The texts that memory is made from, by seq: users' messages and operators' answers."""
    return {one.seq: one.content for one in messages if one.role == Message.Role.USER or one.operator}


def _numbers_in(texts: Iterable[str]) -> Keywords:
    """The long numbers in the texts. A phone or account number reveals its fact in any sentence."""
    return Keywords.of(number for text in texts for number in re.findall(r"\d{5,}", text))


def _answers_to(messages: Iterable[Message], seqs: Collection[int]) -> set[int]:
    return {seq for seq, asked in questions_by_answer(messages).items() if any(one in seqs for one in asked)}


def _repeats(messages: Iterable[Message], holds_the_fact: Callable[[str], bool]) -> set[int]:
    return {m.seq for m in messages if m.role == Message.Role.ASSISTANT and holds_the_fact(m.text)}


def _may_unquote(message: Message, reach: Reach) -> bool:
    return reach.covers_message(message.seq) or bool(reach.person and message.quote_author == reach.person.external_id)


def _clear_quotes(chat: Chat, messages: Iterable[Message], *, of: Iterable[Message]) -> None:
    """Clears the quotes in `messages`, and all quotes of the messages in `of`."""
    originals = {external_id for message in of for external_id in message.external_ids}
    quoting = Q(id__in=[message.id for message in messages]) | Q(quote_of__in=originals)
    Message.objects.filter(quoting, chat=chat).update(quote="", quote_author="")


def _finish_erasure(chat: LockedChat, command: Message | None) -> None:
    """Delete the remaining copies of erased data, and invalidate the jobs that read the chat before the erasure."""
    _before(chat, command).filter(kind__in=(Message.Kind.LISTING, Message.Kind.ASIDE)).delete()
    erase_rounds(chat)
    erase_copies_of(chat)
    drop_derived_claims(chat, Message.objects.filter(chat=chat, withheld=True, expired=False))
    drop_withheld(chat)
    Problem.objects.filter(bot=chat.bot, chat_id=chat.id, cause="model_rejected").update(detail="")
    reset_drafts(chat)
    raise_epoch(chat)


def _drop_people(command: Message, ids: Collection[UUID]) -> None:
    Message.objects.filter(id=command.id).update(person=None, quote="", quote_author="", metadata=None)
    drop_people_without_messages(ids)


def drop_people_without_messages(ids: Collection[UUID]) -> None:
    """Delete those of the people who have no message left with this bot, since a name is personal data too."""
    locked = [person.id for person in Person.objects.filter(id__in=ids).order_by("id").select_for_update()]
    Person.objects.filter(~Exists(Message.objects.filter(person=OuterRef("id"))), id__in=locked).delete()
