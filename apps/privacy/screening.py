"""Which messages of a history from elsewhere were erased or forgotten here, and must not be stored again."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from apps.bots.models import Bot
from apps.chats.channel_types import channel_names
from apps.chats.locking import LockedChat
from apps.chats.models import Person
from apps.chats.origins import Origin
from apps.privacy.models import Tombstone
from apps.privacy.people import lacks_an_id
from apps.privacy.tombstones import Tombstones

CLOCKS_APART = timedelta(days=2)  # An old export names no zone, and a reply is stored before it is sent.
ZONE_STEP = timedelta(minutes=15)


@dataclass(frozen=True)
class Arrival:
    external_id: str  # Empty for a table's row.
    sent_at: datetime | None
    sender: str
    name: str
    origin: Origin  # Empty unless it is a forward.


class Screen:
    """The tombstones that concern one batch. No person is erased between this look and the batch's commit."""

    def __init__(self, chat: LockedChat, batch: Sequence[Arrival]) -> None:
        self._chat, self._tombstones = chat, (tombstones := Tombstones.of(chat.bot, lock=True))
        self._has_none = not tombstones.exist()
        batch = [] if self._has_none else batch
        self._place, self._whole = tombstones.place(chat), tombstones.chat(chat)
        self._senders = {one.sender: self._digests_of(one) for one in batch if one.sender}
        origins = {one.origin for one in batch if one.origin.author or one.origin.name}
        self._authors = {origin: tombstones.author(chat.channel, origin) for origin in origins}
        people = [*self._authors.values(), *(digest for digests in self._senders.values() for digest in digests)]
        self._found = tombstones.find([self._whole, *people, *(tombstones.message(one.external_id) for one in batch)])
        self._returned = _using_the_bot(chat.bot, list(filter(self.is_erased, self._senders)))
        for one in batch:
            self._recognise_its_sender(one)

    def is_gone(self, arrival: Arrival) -> bool:
        if self._has_none:
            return False
        if (
            self._own_tombstones(arrival)
            or _precedes(arrival, self._found[self._whole])
            or self._forwards_the_erased(arrival)
        ):
            return True
        erasures = self._erasures_of(arrival.sender)
        return _precedes(arrival, erasures) if arrival.sender in self._returned else bool(erasures)

    def is_erased(self, sender: str) -> bool:
        return bool(self._erasures_of(sender))

    def _forwards_the_erased(self, arrival: Arrival) -> bool:
        """An export does not say when the original was sent, so it may be from before the erasure."""
        if arrival.origin not in self._authors or arrival.origin.author == arrival.sender:
            return False
        return any(one.place in (None, self._place) for one in self._found[self._authors[arrival.origin]])

    def _digests_of(self, arrival: Arrival) -> list[UUID]:
        by_name = [self._tombstones.name(arrival.name)] if lacks_an_id(self._chat.channel, arrival.sender) else []
        return [self._tombstones.person(self._chat.channel, arrival.sender), *by_name]

    def _erasures_of(self, sender: str) -> list[Tombstone]:
        found = (one for digest in self._senders.get(sender, ()) for one in self._found[digest])
        return [one for one in found if one.place in (None, self._place)]

    def _own_tombstones(self, arrival: Arrival) -> list[Tombstone]:
        found = self._found[self._tombstones.message(arrival.external_id)]
        return [one for one in found if self._is_of(one, arrival)]

    def _is_of(self, tombstone: Tombstone, arrival: Arrival) -> bool:
        """Every chat has a message number 5, so where either chat's id is unknown, the times must agree exactly."""
        if arrival.sent_at is None:
            return False
        apart = abs(tombstone.at - arrival.sent_at)
        if tombstone.place and not lacks_an_id(self._chat.channel, self._chat.external_id):
            return tombstone.place == self._place and apart <= CLOCKS_APART
        return apart <= CLOCKS_APART and not apart % ZONE_STEP

    def _recognise_its_sender(self, arrival: Arrival) -> None:
        """Another kind of export may know an erased person by another id or name. One of their messages shows which."""
        sender, chat = arrival.sender, self._chat
        if sender and any(one.with_author for one in self._own_tombstones(arrival)) and not self.is_erased(sender):
            self._tombstones.add_person(Person(channel=chat.channel, external_id=sender), chat)
            self._found |= self._tombstones.find(self._senders[sender])


def erased_among(bot: Bot, channel: str, ids: Iterable[str]) -> set[str]:
    """The people who were erased everywhere, and have not come back. Nobody else is erased until the commit."""
    tombstones = Tombstones.of(bot, lock=True)
    digests = {one: tombstones.person(channel, one) for one in ids}
    found = tombstones.find(digests.values())
    erased = {one for one, digest in digests.items() if any(each.place is None for each in found[digest])}
    return erased - _using_the_bot(bot, erased)


def _using_the_bot(bot: Bot, erased: Collection[str]) -> set[str]:
    """The erased people who have written to the bot again. Only what they said before their erasure stays out."""
    live = channel_names(has_telegram_ids=True, is_imported=False)
    people = Person.objects.filter(bot=bot, channel__in=live, external_id__in=erased)
    return set(people.values_list("external_id", flat=True))


def _precedes(arrival: Arrival, erasures: list[Tombstone]) -> bool:
    return any(arrival.sent_at is None or arrival.sent_at <= one.at for one in erasures)
