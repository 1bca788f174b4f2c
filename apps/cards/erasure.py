"""Removes from cards what came from a chat."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.cards.deck import cards_sharing, lock_deck, prune_cards
from apps.cards.models import Claim, Mention, Name, ReadCursor, Reread
from apps.cards.names import cards_called_like, identity_of, names_of_mentions
from apps.cards.naming.search import Text
from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message, Person
from apps.core.database import purge
from apps.core.paging import pages
from apps.privacy.reach import Seqs

SOURCES_TRIED = 50


def gave_cards(chat: Chat) -> bool:
    return Mention.objects.filter(chat=chat).exists()


def erase_from_cards(chat: LockedChat, speaker: Person | None = None) -> None:
    """Erase all that the chat put on cards, or only one speaker and what was said about them in that chat."""
    mentions = Mention.objects.filter(chat=chat)
    own = mentions.filter(person=speaker).select_related("card") if speaker else ()
    theirs = Q(card__in=[card for one in own for card in cards_called_like(one)]) & (
        Q(person=speaker) | Q(speaks=False)
    )
    _drop(chat, mentions.filter(theirs) if speaker else mentions)


def drop_derived_claims(chat: LockedChat, batches: Iterable[QuerySet[Message]], *, edited: bool = False) -> None:
    """Drop the claims and names that came from these messages. Other messages that shared them are read again.

    Expired messages cannot be read again, so they keep the claims that do not reveal what is being erased.
    """
    if gave_cards(chat):
        lock_deck(chat.bot)
        prune_cards({card for messages in batches for card in _drop_derived(chat, messages, edited=edited)})


def _drop_derived(chat: Chat, messages: QuerySet[Message], *, edited: bool) -> set[UUID]:
    """Return the ids of the cards that have changed."""
    theirs, cards = Claim.objects.filter(message__in=messages), set[UUID]()
    if theirs.exists():
        shared = Claim.objects.filter(chat=chat, wording__in=theirs.values("wording"))
        others = Claim.objects.filter(id__in=list(shared.exclude(message__in=messages).values_list("id", flat=True)))
        if not chat.is_import:
            others = others.exclude(id__in=_spared(others, theirs, edited=edited))
        cards = _delete_claims(chat, others, messages) | cards_sharing(theirs)
        purge(theirs)
    names = list(Name.objects.filter(message__in=messages).select_related("mention__card"))
    for name in names:
        _find_another_source(name, messages)
    for name in sorted(names, key=lambda name: (name.role != Name.Role.NAME, len(name.text))):
        _move_to_expired_source(name, messages)
    return cards | _delete_names(chat, names, messages) if names else cards


def drop_silent_speakers(chat: LockedChat, people: Collection[UUID]) -> None:
    """Drop the mentions of those people who have no message left in the chat."""
    writing = Message.objects.filter(chat=chat, person=OuterRef("person"))
    _drop(chat, Mention.objects.filter(~Exists(writing), chat=chat, person__in=people))


def forget_in_cards(chat: LockedChat, speaker: Person | None, states: Callable[[str], bool]) -> Seqs:
    """Drop the names that state the fact, and return the seqs of the messages whose claims or names state it.

    With a speaker, only that speaker's messages are considered.
    """
    seqs, theirs = Seqs(), Q(message__person=speaker) if speaker else Q()
    if not gave_cards(chat):
        return seqs
    for claims in pages(Claim.objects.filter(theirs, chat=chat).only("seq", "mention", "text"), "id"):
        mentions = Mention.objects.filter(id__in={claim.mention_id for claim in claims}, speaks=False)
        titles = {one: naming.title for one, naming in names_of_mentions(mentions.select_related("card")).items()}
        seqs.update(claim.seq for claim in claims if states(f"{titles.get(claim.mention_id, '')} {claim.text}"))
    learned = Name.objects.filter(theirs, mention__chat=chat, message__isnull=False)
    stated = {one: seq for one, seq, text in learned.values_list("id", "message__seq", "text") if states(text)}
    if stated:  # Drop the names now, or `drop_derived_claims` could move them to an expired message.
        lock_deck(chat.bot)
        in_reach = Message.objects.filter(Q(person=speaker) if speaker else Q(), chat=chat)
        forgotten = list(Name.objects.filter(id__in=stated).select_related("mention__card"))
        for name in forgotten:
            _find_another_source(name, in_reach)
        prune_cards(_delete_names(chat, forgotten, in_reach))
    seqs.update(stated.values())
    return seqs


def drop_claims_retelling(chat: LockedChat, retells: Callable[[str, int], bool]) -> None:
    """Drop the later claims whose words came from an erased message. Their own messages are read again."""
    for page in pages(Claim.objects.filter(chat=chat).only("text", "seq"), "id"):
        if ids := [claim.id for claim in page if retells(claim.text, claim.seq)]:
            lock_deck(chat.bot)
            prune_cards(_delete_claims(chat, Claim.objects.filter(id__in=ids), Message.objects.none()))


def read_again(chat: LockedChat, message: Message) -> None:
    """After an edit, drop what the message put on cards and queue it to be read again."""
    if ReadCursor.objects.filter(chat=chat, cursor__gte=message.seq).exists():
        drop_derived_claims(chat, [Message.objects.filter(id=message.id)], edited=True)
        _queue_rereads(chat, [message.id])


def _spared(others: QuerySet[Claim], theirs: QuerySet[Claim], *, edited: bool) -> list[UUID]:
    """The ids of expired messages' claims that are kept although a message with the same wording is being dropped.

    A claim is kept only if that message was edited or withheld, not deleted, and has the same writer. Erasing a
    different writer later could no longer reach the claim.
    """
    expired = others.filter(message__expired=True)
    if not (candidates := list(expired.values_list("id", "wording", "message__person"))):
        return []
    sources = theirs.filter(wording__in=expired.values("wording"))
    writers, deleted = defaultdict(set), set()
    for wording, person, withheld in sources.values_list("wording", "message__person", "message__withheld"):
        writers[wording].add(person)
        if not (edited or withheld):
            deleted.add(wording)
    return [one for one, wording, person in candidates if wording not in deleted and writers[wording] == {person}]


def _delete_names(chat: Chat, names: Collection[Name], gone: QuerySet[Message]) -> set[UUID]:
    """Delete the names that found no other source, and the claims of mentions left nameless. Return the card ids."""
    purge(Name.objects.filter(id__in=[name.id for name in names], message__in=gone))
    named = Name.objects.filter(mention=OuterRef("id")).exclude(role=Name.Role.HINT)
    nameless = list(Mention.objects.filter(~Exists(named), id__in={name.mention_id for name in names}))
    claims = Claim.objects.filter(Q(mention__in=nameless) | Q(other__in=nameless))
    return _delete_claims(chat, claims, Message.objects.filter(id__in=[name.message_id for name in names]))


def _delete_claims(chat: Chat, claims: QuerySet[Claim], messages: QuerySet[Message]) -> set[UUID]:
    """Delete the claims, queue their other readable messages to be read again, and return the card ids."""
    cards = cards_sharing(claims)
    readable = claims.filter(message__expired=False).exclude(message__in=messages)
    _queue_rereads(chat, set(readable.values_list("message", flat=True)))
    purge(claims)
    return cards


def _find_another_source(name: Name, gone: QuerySet[Message]) -> None:
    identity = identity_of(name.mention.card.kind, name.text, name.role)
    claims = _claims_naming(name, gone).filter(message__expired=False)
    for message_id, text in claims.values_list("message", "message__text")[:SOURCES_TRIED]:
        if Text(text).holds(identity):
            Name.objects.filter(id=name.id).update(message=message_id)
            return


def _move_to_expired_source(name: Name, gone: QuerySet[Message]) -> None:
    """Move a name to an expired message, which has no text to check, only if its mention has no other name left."""
    lasting = Name.objects.filter(mention=name.mention).exclude(role=Name.Role.HINT).exclude(message__in=gone)
    claim = _claims_naming(name, gone).filter(message__expired=True).first()
    if claim and name.role != Name.Role.HINT and not lasting.exists():
        Name.objects.filter(id=name.id).update(message=claim.message_id)


def _claims_naming(name: Name, gone: QuerySet[Message]) -> QuerySet[Claim]:
    claims = Claim.objects.filter(Q(mention=name.mention) | Q(other=name.mention))
    return claims.exclude(message__in=gone).order_by("seq")


def _queue_rereads(chat: Chat, ids: Collection[UUID]) -> None:
    place = {"workspace_id": chat.workspace_id, "chat": chat, "reason": Reread.Reason.CHANGED}
    rereads = [Reread(**place, message_id=one) for one in ids]
    Reread.objects.bulk_create(rereads, update_conflicts=True, unique_fields=["message"], update_fields=["reason"])


def _drop(chat: Chat, mentions: QuerySet[Mention]) -> None:
    if mentions.exists():
        lock_deck(chat.bot)
        found = dict(mentions.values_list("id", "card"))
        cards = {*found.values(), *cards_sharing(Claim.objects.filter(Q(mention__in=found) | Q(other__in=found)))}
        purge(Mention.objects.filter(id__in=found))
        prune_cards(cards)
