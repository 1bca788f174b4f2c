"""Taking out of the cards what came from a chat. Call everything here with the chat locked."""

from collections.abc import Callable, Collection
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.cards.deck import cards_sharing, lock_deck, tidy
from apps.cards.models import Bookmark, Claim, Leftover, Mention, Name
from apps.cards.names import names_of_mentions
from apps.chats.models import Chat, Message, Person
from apps.core.database import purge


def gave_cards(chat: Chat) -> bool:
    return Mention.objects.filter(chat=chat).exists()


def erase_from_cards(chat: Chat, speaker: Person | None = None) -> None:
    """All that the chat gave; or one speaker's place in it, with what they and others said of them there."""
    _drop(chat, Mention.objects.filter(Q(person=speaker) if speaker else Q(), chat=chat))


def drop_what_came_of(chat: Chat, messages: QuerySet[Message]) -> None:
    """A wording that was drawn from several messages goes with any one of them."""
    if not gave_cards(chat):
        return
    lock_deck(chat.bot)
    claims = Claim.objects.filter(chat=chat, wording__in=Claim.objects.filter(message__in=messages).values("wording"))
    cards = cards_sharing(claims)
    purge(claims)
    purge(Name.objects.filter(message__in=messages))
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
    """After an edit. So are the messages with which it shared a wording."""
    if not Bookmark.objects.filter(chat=chat, cursor__gte=message.seq).exists():
        return
    shared = Claim.objects.filter(chat=chat, wording__in=Claim.objects.filter(message=message).values("wording"))
    ids = {message.id, *shared.values_list("message", flat=True)}
    drop_what_came_of(chat, Message.objects.filter(id=message.id))
    for message_id in ids:
        values = {"workspace_id": chat.workspace_id, "chat": chat, "reason": Leftover.Reason.CHANGED}
        Leftover.objects.update_or_create(message_id=message_id, defaults=values)


def _drop(chat: Chat, mentions: QuerySet[Mention]) -> None:
    if mentions.exists():
        lock_deck(chat.bot)
        found = dict(mentions.values_list("id", "card"))
        cards = {*found.values(), *cards_sharing(Claim.objects.filter(Q(mention__in=found) | Q(other__in=found)))}
        purge(Mention.objects.filter(id__in=found))
        tidy(cards)
