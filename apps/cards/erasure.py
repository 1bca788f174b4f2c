"""Taking out of the cards what came from a chat. Call everything here with the chat locked."""

from collections.abc import Callable, Collection
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.cards.deck import cards_sharing, lock_deck, tidy
from apps.cards.models import Bookmark, Claim, Leftover, Mention, Name
from apps.cards.names import identity_of, names_of_mentions
from apps.cards.naming.spotting import Text
from apps.chats.models import Chat, Message, Person
from apps.core.database import purge

SOURCES_TRIED = 50


def gave_cards(chat: Chat) -> bool:
    return Mention.objects.filter(chat=chat).exists()


def erase_from_cards(chat: Chat, speaker: Person | None = None) -> None:
    """All that the chat gave; or one speaker's place in it, with what they and others said of them there."""
    mentions = Mention.objects.filter(chat=chat)
    theirs = Q(card__in=mentions.filter(person=speaker).values("card")) & (Q(person=speaker) | Q(speaks=False))
    _drop(chat, mentions.filter(theirs) if speaker else mentions)


def drop_what_came_of(chat: Chat, messages: QuerySet[Message]) -> None:
    """A wording or a name that came of them goes whole. The other messages that it served are read again."""
    if not gave_cards(chat):
        return
    lock_deck(chat.bot)
    wordings = Claim.objects.filter(message__in=messages).values("wording")
    cards = _unsay(chat, Claim.objects.filter(chat=chat, wording__in=wordings), messages)
    names = list(Name.objects.filter(message__in=messages).select_related("mention__card"))
    for name in names:
        _find_another_source(name, messages)
    purge(Name.objects.filter(message__in=messages))
    named = Name.objects.filter(mention=OuterRef("id")).exclude(role=Name.Role.HINT)
    nameless = list(Mention.objects.filter(~Exists(named), id__in={name.mention_id for name in names}))
    cards |= _unsay(chat, Claim.objects.filter(Q(mention__in=nameless) | Q(other__in=nameless)), messages)
    tidy(cards)


def drop_silent_speakers(chat: Chat, people: Collection[UUID]) -> None:
    """Those of them who have no message left in the chat."""
    writing = Message.objects.filter(chat=chat, person=OuterRef("person"))
    _drop(chat, Mention.objects.filter(~Exists(writing), chat=chat, person__in=people))


def forget_in_cards(chat: Chat, speaker: Person | None, states: Callable[[str], bool]) -> set[int]:
    """Returns the seqs of the messages whose claims state it. With a speaker, it reaches only what they said."""
    if not gave_cards(chat):
        return set()
    theirs = Q(message__person=speaker) if speaker else Q()
    names = names_of_mentions(Mention.objects.filter(chat=chat, speaks=False).select_related("card"))
    claims = Claim.objects.filter(theirs, chat=chat).values_list("seq", "mention", "text")
    seqs = {
        seq for seq, mention, text in claims if states(f"{names[mention].title} {text}" if mention in names else text)
    }
    learned = Name.objects.filter(theirs, mention__chat=chat, message__isnull=False)
    return seqs | {seq for seq, text in learned.values_list("message__seq", "text") if states(text)}


def read_again(chat: Chat, message: Message) -> None:
    """After an edit."""
    if Bookmark.objects.filter(chat=chat, cursor__gte=message.seq).exists():
        drop_what_came_of(chat, Message.objects.filter(id=message.id))
        _leave_for_later(chat, [message.id])


def _unsay(chat: Chat, claims: QuerySet[Claim], messages: QuerySet[Message]) -> set[UUID]:
    """Returns the cards that they were on."""
    cards = cards_sharing(claims)
    _leave_for_later(chat, set(claims.exclude(message__in=messages).values_list("message", flat=True)))
    purge(claims)
    return cards


def _find_another_source(name: Name, gone: QuerySet[Message]) -> None:
    identity = identity_of(name.mention.card.kind, name.text, name.role)
    claims = Claim.objects.filter(Q(mention=name.mention) | Q(other=name.mention)).exclude(message__in=gone)
    for message_id, text in claims.order_by("seq").values_list("message", "message__text")[:SOURCES_TRIED]:
        if Text(text).holds(identity):
            Name.objects.filter(id=name.id).update(message=message_id)
            return


def _leave_for_later(chat: Chat, ids: Collection[UUID]) -> None:
    place = {"workspace_id": chat.workspace_id, "chat": chat, "reason": Leftover.Reason.CHANGED}
    leftovers = [Leftover(**place, message_id=one) for one in ids]
    Leftover.objects.bulk_create(leftovers, update_conflicts=True, unique_fields=["message"], update_fields=["reason"])


def _drop(chat: Chat, mentions: QuerySet[Mention]) -> None:
    if mentions.exists():
        lock_deck(chat.bot)
        found = dict(mentions.values_list("id", "card"))
        cards = {*found.values(), *cards_sharing(Claim.objects.filter(Q(mention__in=found) | Q(other__in=found)))}
        purge(Mention.objects.filter(id__in=found))
        tidy(cards)
