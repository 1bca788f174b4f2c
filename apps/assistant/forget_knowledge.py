"""The part of forgetting that reaches beyond memory and the dialog."""

import re

from django.db.models import Q, QuerySet

from apps.cards.erasure import forget_in_cards
from apps.chats.dialog import people_in
from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message
from apps.core.words import stems
from apps.knowledge.erasure import Dropped, Test, forget_in_documents, forget_in_rules
from apps.memory.erasure import Reach, Removed, Target
from apps.memory.keywords import Keywords
from apps.memory.models import Trait
from apps.memory.profile import forget_traits, traits_in_reach
from apps.notebook.erasure import forget_in_notes
from apps.notebook.models import FailureLogEntry
from apps.schedules.models import Schedule

FEWEST_QUOTED_WORDS = 3

_FILE_WORDS = stems("file document pdf docx md txt note reminder файл документ заметка напоминание")


def traits_to_forget(chat: Chat, reach: Reach, command: Message) -> QuerySet[Trait]:
    """The traits that /forget may reach: those learned in this chat, and the sender's that are used in it."""
    if reach.person:
        return traits_in_reach(chat, [reach.person.id]).filter(chat=chat)
    people = [command.person_id] if command.person_id else [person.id for person in people_in(chat)]
    used_here = traits_in_reach(chat, [] if chat.is_group else people)
    return Trait.objects.filter(Q(chat=chat) | Q(id__in=used_here.values("id")))


def forget_knowledge(chat: LockedChat, target: Target, reach: Reach, command: Message, removed: Removed) -> Dropped:
    """Forget the target in traits, rules, documents, notes, reminders and cards, adding to `removed`.

    A deleted trait's value is searched for in turn. The other words of a rule or a document are not.
    """
    named, traits = (
        target.asked | target.extra_keywords | Keywords.from_values(removed.values),
        traits_to_forget(chat, reach, command),
    )
    for trait in forget_traits(traits, lambda trait: trait.id in target.rows or named.stated_in(trait.line)):
        removed.values.append(trait.value)
        removed.sources |= {trait.source.seq} if trait.chat_id == chat.id else set()
    named |= Keywords.from_values(removed.values)
    names = named | Keywords(frozenset(words - _FILE_WORDS or words for words in target.asked.sets))
    dropped = Dropped()
    forget_in_rules(chat, reach.person, named.stated_in, target.rows, dropped)
    forget_in_documents(chat, reach.person, names.stated_in, named.stated_in, dropped)
    for note, seqs in forget_in_notes(chat, reach.person, named.stated_in, names=names.stated_in).items():
        dropped.notes.add(note.id)
        dropped.seqs |= seqs
    _forget_what_tools_stored(chat, reach, lambda text: names.stated_in(text) or named.stated_in(text), target, dropped)
    removed.sources |= dropped.seqs | forget_in_cards(chat, reach.person, named.stated_in)
    return dropped


def stored_by_tools(chat: Chat, reach: Reach) -> dict[Schedule | FailureLogEntry, str]:
    """The reminders and failure log entries within reach, each mapped to its text."""
    theirs = {"chat": chat, **({"source__person": reach.person} if reach.person else {})}
    reminders = Schedule.objects.filter(**theirs).select_related("source").order_by("created_at")
    failures = FailureLogEntry.objects.filter(**theirs).select_related("source").order_by("created_at")
    found: dict[Schedule | FailureLogEntry, str] = {one: f"{one.what} {one.why}" for one in failures}
    return found | {one: f"{one.title} {one.text}".strip() if one.source else one.shown_to_users for one in reminders}


def _forget_what_tools_stored(chat: Chat, reach: Reach, states: Test, target: Target, dropped: Dropped) -> None:
    for row, words in stored_by_tools(chat, reach).items():
        if row.id in target.rows or states(words):
            dropped.reminders += isinstance(row, Schedule)
            dropped.seqs |= {row.source.seq} if row.source else set()
            Message.objects.filter(chat=chat, scheduled=row.id).update(withheld=True, addressed=False)
            row.delete()


def replies_quoting(chat: Chat, sentences: dict[str, list[str]]) -> set[int]:
    """The seqs of the replies that were given one of these passages and repeat a sentence or a number from it."""
    replies = Message.objects.filter(chat=chat, trace__has_key="passages") if sentences else Message.objects.none()
    return {
        seq
        for seq, text, given in replies.values_list("seq", "text", "trace__passages")
        if any(_quotes(text, sentence) for passage in given for sentence in sentences.get(passage, ()))
    }


def _quotes(reply: str, sentence: str) -> bool:
    words, shared = stems(sentence), stems(sentence) & stems(reply)
    if any(re.search(r"\d{3}", word) for word in shared):
        return True
    return bool(shared) and len(shared) >= min(FEWEST_QUOTED_WORDS, len(words))
