"""Joining what two chats of one person have put on cards."""

from django.db.models import F

from apps.cards.deck import lock_deck, prune_cards
from apps.cards.models import Claim, Mention, ReadCursor, Reread
from apps.cards.reading.batches import readable
from apps.cards.reading.resolving import account_of
from apps.chats.locking import LockedChat
from apps.chats.models import Message, Person


def join_cards(home: LockedChat, other: LockedChat, *, person: Person, shift: int) -> None:
    """`other`'s messages are in `home` already, with `shift` added to their seqs."""
    if (read := ReadCursor.objects.filter(chat=other).first()) is None:
        return
    lock_deck(home.bot)
    speakers = Mention.objects.filter(chat=other, speaks=True)
    left = set(speakers.values_list("card", flat=True))
    if known := Mention.objects.filter(chat=home, person=person, speaks=True).first():
        speakers.update(card=known.card_id)
    speakers.update(account=account_of(home, person))
    Mention.objects.filter(chat=other).exclude(person=None).update(person=person)
    Mention.objects.filter(chat=other).update(chat=home)
    Claim.objects.filter(chat=other).update(chat=home, seq=F("seq") + shift)
    Reread.objects.filter(chat=other).update(chat=home)
    prune_cards(left)

    # The cursor passes what was read in the other chat, so what it skips in this one is noted to be read.
    cursor, _ = ReadCursor.objects.get_or_create(workspace_id=home.workspace_id, chat=home, start=0)
    unread = readable(home).filter(role=Message.Role.USER, seq__range=(cursor.cursor + 1, shift))
    skipped = unread.values_list("id", flat=True)
    ours = {"workspace_id": home.workspace_id, "chat": home, "reason": Reread.Reason.CHANGED}
    Reread.objects.bulk_create((Reread(message_id=one, **ours) for one in skipped), 1000, ignore_conflicts=True)
    ReadCursor.objects.filter(id=cursor.id).update(cursor=read.cursor + shift)
