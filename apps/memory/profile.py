"""Lasting facts about a person, which follow them into their other private chats with the bot.

A group or a shared session uses only the traits that were learned in it, because other people read it. So do
a subscriber's direct messages with a channel, and what is learned in those stays there.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import date
from uuid import UUID

from django.db.models import Q, QuerySet

from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message
from apps.core.days import day_in_words
from apps.core.text import one_line
from apps.core.words import mostly_within, stems
from apps.memory.models import Trait
from apps.memory.prompt import LONGEST_LABEL, fold
from apps.memory.proposals import TraitUpdate, plain_label
from apps.memory.sheet import Changes, Fact
from apps.memory.store import Reading
from apps.privacy.keywords import pieces_of

MOST_TRAITS = 30
LONGEST_VALUE = 200


def speakers_of(messages: Iterable[Message]) -> set[UUID]:
    return {message.person_id for message in messages if message.person_id}


def traits_in_reach(chat: Chat, people: Collection[UUID]) -> QuerySet[Trait]:
    traits = Trait.objects.filter(person__in=people)
    if chat.is_group:  # The topics of a forum have the same readers.
        return traits.filter(chat__channel=chat.channel, chat__external_id=chat.external_id)
    if chat.direct_messages_id or _is_shared_session(chat, people, traits):
        return traits.filter(chat=chat)
    return traits.filter(Q(chat__account="") | Q(chat=chat))


def profile_in(chat: Chat, people: Collection[UUID]) -> list[Trait]:
    return latest(traits_in_reach(chat, people)) if people else []


def latest(traits: QuerySet[Trait]) -> list[Trait]:
    """The most recently said trait for each person and label, across chats."""
    rows = traits.filter(replaced=False).select_related("person", "source").order_by("said_at", "source__seq")
    return sorted({(trait.person_id, trait.key): trait for trait in rows}.values(), key=lambda trait: trait.key)


def lines_of(
    chat: Chat, traits: Collection[Trait], written: Callable[[Trait, date | None], str] | None = None
) -> list[str]:
    """Formats traits for a prompt, each with the day on which it was said. `written` overrides the format."""

    def with_its_day(trait: Trait, day: date | None) -> str:
        return f"{trait.line} ({day_in_words(day, chat.bot.language)})" if day else trait.line

    named = chat.is_group or len({trait.person_id for trait in traits}) > 1
    return [f"[{one.person.label}] " * named + (written or with_its_day)(one, _day_of(chat, one)) for one in traits]


def _day_of(chat: Chat, trait: Trait) -> date | None:
    is_undated = trait.chat_id == chat.id and chat.time_of(trait.source) is None
    return None if is_undated else trait.said_at.astimezone(chat.zone).date()


def learn(
    chat: LockedChat,
    batch: Sequence[Message],
    updates: Iterable[TraitUpdate],
    shown: Iterable[Trait],
    *,
    corrected: bool,
) -> None:
    """Stores the proposed traits, each for the sender of its source message. Forwarded messages are ignored."""
    if corrected:
        Trait.objects.filter(source__in=batch).update(replaced=True)
    # Models repeat the traits that they were shown. A stored copy would survive an erasure in the original chat.
    echoes = {(trait.person_id, trait.value.casefold()) for trait in shown}
    for update in updates:
        label, value = plain_label(update.label), one_line(update.value or "")
        number = 1 if update.source is None and len(batch) == 1 else update.source or 0
        if not (1 <= number <= len(batch) and fold(label) and len(label) <= LONGEST_LABEL):
            continue
        message = batch[number - 1]
        if (message.person_id, value.casefold()) in echoes and not stems(value) <= stems(message.text):
            continue
        if message.person_id and not message.forwarded and len(value) <= LONGEST_VALUE:
            _learn(chat, message, message.person_id, label, value)


def follow_changes(
    chat: LockedChat, traits: Collection[Trait], reading: Reading, changes: Changes, *, by_hand: bool
) -> None:
    """Marks a trait as replaced when its fact is removed from an entry, so that replies stop seeing the fact.

    A member's edit affects any matching trait. The model also makes routine updates, such as "Trip: Paris" to "Rome",
    so its change affects only a trait with the entry's label or source.
    """
    for slot, new in changes.items():
        if (old := reading.sheet.get(slot)) is None:
            continue
        label = column.label if (column := reading.layout.column_of(slot)) else old.label
        for trait in traits:
            akin = trait.key == fold(label) or (trait.chat_id == chat.id and trait.source.seq in old.sources)
            if (
                slot.subject in (None, trait.person_id)
                and (akin or by_hand)
                and _was_removed(trait, old, new, akin=akin)
            ):
                traits_in_reach(chat, [trait.person_id]).filter(key=trait.key).update(replaced=True)


def _was_removed(trait: Trait, old: Fact, new: Fact | None, *, akin: bool) -> bool:
    """Whether the trait says something that `old` did and `new` does not."""
    kept, told = stems(new.value) if new else frozenset(), stems(trait.value) or stems(trait.label)
    for piece in pieces_of(old.value):
        gone = stems(piece) - kept
        if akin and gone & told:
            return True
        # A bare number, or one word of several, may be the same by chance.
        if any(map(str.isalpha, gone & told)) and (mostly_within(told, stems(piece)) or stems(piece) <= told):
            return True
        if any(len(word) > 4 and word.isdigit() for word in gone & told):
            return True
    return False


def forget_traits(traits: QuerySet[Trait], states: Callable[[Trait], bool]) -> list[Trait]:
    """Deletes the matching traits, and older values under the same label, which would otherwise take their place."""
    rows = list(traits.select_related("source"))
    named = {(trait.person_id, trait.key) for trait in rows if not trait.replaced and states(trait)}
    found = [trait for trait in rows if (trait.person_id, trait.key) in named or states(trait)]
    Trait.objects.filter(id__in=[trait.id for trait in found]).delete()
    return found


def delete_trait(*, trait: Trait) -> None:
    """Deletes the person's traits under this label in every chat, on any plan."""
    Trait.objects.filter(person=trait.person_id, key=trait.key).delete()


def _learn(chat: Chat, message: Message, person_id: UUID, label: str, value: str) -> None:
    known, key = traits_in_reach(chat, [person_id]), fold(label)
    if not value:
        Trait.objects.filter(id__in=known.filter(key=key).values("id"), said_at__lte=message.sent_at).update(
            replaced=True
        )
        return
    profile = {trait.key: trait for trait in latest(known)}
    old = profile.get(key)
    if (old.value == value or old.said_at > message.sent_at) if old else len(profile) >= MOST_TRAITS:
        return
    Trait.objects.filter(person=person_id, chat=chat, key=key).update(replaced=True)
    values = {"source": message, "key": key, "label": label, "value": value, "said_at": message.sent_at}
    Trait.objects.create(workspace_id=chat.workspace_id, person_id=person_id, chat=chat, **values)


def _is_shared_session(chat: Chat, people: Collection[UUID], traits: QuerySet[Trait]) -> bool:
    """A session in which several users write is treated as a group, so it sees only the traits learned in it."""
    if not chat.channel_type.has_shared_sessions or not traits.exclude(chat=chat).exists():
        return False
    return (
        len(people) > 1 or Message.objects.filter(chat=chat, person__isnull=False).exclude(person__in=people).exists()
    )
