"""Taking out of the cards what came from a chat."""

from collections import defaultdict
from collections.abc import Callable, Collection
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.cards.deck import cards_sharing, lock_deck, tidy
from apps.cards.models import Claim, Mention, Name, ReadCursor, Reread
from apps.cards.names import identity_of, names_of_mentions
from apps.cards.naming.search import Text
from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message, Person
from apps.core.database import purge

SOURCES_TRIED = 50


def gave_cards(chat: Chat) -> bool:
    return Mention.objects.filter(chat=chat).exists()


def erase_from_cards(chat: LockedChat, speaker: Person | None = None) -> None:
    """All that the chat gave; or one speaker's place in it, with what they and others said of them there."""
    mentions = Mention.objects.filter(chat=chat)
    theirs = Q(card__in=mentions.filter(person=speaker).values("card")) & (Q(person=speaker) | Q(speaks=False))
    _drop(chat, mentions.filter(theirs) if speaker else mentions)


def drop_what_came_of(chat: LockedChat, messages: QuerySet[Message], *, edited: bool = False) -> None:
    """A wording or a name that came of them goes whole. The other messages that it served are read again.

    Expired ones cannot be, so they keep what they can without giving away what is being erased.
    """
    if not gave_cards(chat):
        return
    lock_deck(chat.bot)
    theirs = Claim.objects.filter(message__in=messages)
    shared = Claim.objects.filter(chat=chat, wording__in=theirs.values("wording"))
    if not chat.is_import:
        shared = shared.exclude(id__in=_spared(shared, theirs, messages, edited=edited))
    cards = _unsay(chat, shared, messages)
    names = list(Name.objects.filter(message__in=messages).select_related("mention__card"))
    for name in names:
        _find_another_source(name, messages)
    for name in sorted(names, key=lambda name: (name.role != Name.Role.NAME, len(name.text))):
        _rest_on_an_expired_source(name, messages)
    tidy(cards | _unname(chat, names, messages))


def drop_silent_speakers(chat: LockedChat, people: Collection[UUID]) -> None:
    """Those of them who have no message left in the chat."""
    writing = Message.objects.filter(chat=chat, person=OuterRef("person"))
    _drop(chat, Mention.objects.filter(~Exists(writing), chat=chat, person__in=people))


def forget_in_cards(chat: LockedChat, speaker: Person | None, states: Callable[[str], bool]) -> set[int]:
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
    stated = {one: seq for one, seq, text in learned.values_list("id", "message__seq", "text") if states(text)}
    if stated:  # They go here and now, or they would later come to rest on an expired message.
        lock_deck(chat.bot)
        in_reach = Message.objects.filter(Q(person=speaker) if speaker else Q(), chat=chat)
        forgotten = list(Name.objects.filter(id__in=stated).select_related("mention__card"))
        for name in forgotten:
            _find_another_source(name, in_reach)
        tidy(_unname(chat, forgotten, in_reach))
    return seqs | set(stated.values())


def read_again(chat: LockedChat, message: Message) -> None:
    """After an edit."""
    if ReadCursor.objects.filter(chat=chat, cursor__gte=message.seq).exists():
        drop_what_came_of(chat, Message.objects.filter(id=message.id), edited=True)
        _leave_for_later(chat, [message.id])


def _spared(shared: QuerySet[Claim], theirs: QuerySet[Claim], gone: QuerySet[Message], *, edited: bool) -> list[UUID]:
    """The claims of expired messages that keep a wording although another of its sources is edited or withheld.

    One that is deleted takes the wording along. So does another writer's, whose erasure could not reach it later.
    """
    expired = shared.filter(message__expired=True).exclude(message__in=gone)
    if not (candidates := list(expired.values_list("id", "wording", "message__person"))):
        return []
    sources = theirs.filter(wording__in=expired.values("wording"))
    writers, deleted = defaultdict(set), set()
    for wording, person, withheld in sources.values_list("wording", "message__person", "message__withheld"):
        writers[wording].add(person)
        if not (edited or withheld):
            deleted.add(wording)
    return [one for one, wording, person in candidates if wording not in deleted and writers[wording] == {person}]


def _unname(chat: Chat, names: Collection[Name], gone: QuerySet[Message]) -> set[UUID]:
    """Drops those that found no other source, and all that is said of whoever is left nameless. Returns the cards."""
    purge(Name.objects.filter(id__in=[name.id for name in names], message__in=gone))
    named = Name.objects.filter(mention=OuterRef("id")).exclude(role=Name.Role.HINT)
    nameless = list(Mention.objects.filter(~Exists(named), id__in={name.mention_id for name in names}))
    claims = Claim.objects.filter(Q(mention__in=nameless) | Q(other__in=nameless))
    return _unsay(chat, claims, Message.objects.filter(id__in=[name.message_id for name in names]))


def _unsay(chat: Chat, claims: QuerySet[Claim], messages: QuerySet[Message]) -> set[UUID]:
    """Returns the cards that they were on."""
    cards = cards_sharing(claims)
    readable = claims.filter(message__expired=False).exclude(message__in=messages)
    _leave_for_later(chat, set(readable.values_list("message", flat=True)))
    purge(claims)
    return cards


def _find_another_source(name: Name, gone: QuerySet[Message]) -> None:
    identity = identity_of(name.mention.card.kind, name.text, name.role)
    claims = _claims_naming(name, gone).filter(message__expired=False)
    for message_id, text in claims.values_list("message", "message__text")[:SOURCES_TRIED]:
        if Text(text).holds(identity):
            Name.objects.filter(id=name.id).update(message=message_id)
            return


def _rest_on_an_expired_source(name: Name, gone: QuerySet[Message]) -> None:
    """There is no text to check it against, so only the one name stays without which its claims would be lost."""
    lasting = Name.objects.filter(mention=name.mention).exclude(role=Name.Role.HINT).exclude(message__in=gone)
    claim = _claims_naming(name, gone).filter(message__expired=True).first()
    if claim and name.role != Name.Role.HINT and not lasting.exists():
        Name.objects.filter(id=name.id).update(message=claim.message_id)


def _claims_naming(name: Name, gone: QuerySet[Message]) -> QuerySet[Claim]:
    claims = Claim.objects.filter(Q(mention=name.mention) | Q(other=name.mention))
    return claims.exclude(message__in=gone).order_by("seq")


def _leave_for_later(chat: Chat, ids: Collection[UUID]) -> None:
    place = {"workspace_id": chat.workspace_id, "chat": chat, "reason": Reread.Reason.CHANGED}
    leftovers = [Reread(**place, message_id=one) for one in ids]
    Reread.objects.bulk_create(leftovers, update_conflicts=True, unique_fields=["message"], update_fields=["reason"])


def _drop(chat: Chat, mentions: QuerySet[Mention]) -> None:
    if mentions.exists():
        lock_deck(chat.bot)
        found = dict(mentions.values_list("id", "card"))
        cards = {*found.values(), *cards_sharing(Claim.objects.filter(Q(mention__in=found) | Q(other__in=found)))}
        purge(Mention.objects.filter(id__in=found))
        tidy(cards)
