"""Writing and finding tombstones, which keep a quote or an import from bringing back what was erased."""

import hmac
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from apps.bots.models import Bot
from apps.chats.intake import Address
from apps.chats.models import Chat, Message, Person
from apps.chats.origins import Origin
from apps.core.database import copy_in, requires_transaction
from apps.core.text import fold_case
from apps.privacy.lines import pages_of_lines
from apps.privacy.models import Tombstone, TombstoneKey
from apps.privacy.people import is_known_by_name, is_telegram_id, lacks_an_id
from apps.privacy.places import place_of

Row = tuple[UUID, UUID | None, datetime, bool]


class Tombstones:
    """One bot's tombstones. The methods that are named after a thing give its digest."""

    def __init__(self, key: TombstoneKey) -> None:
        self._key, self._secret = key, key.secret.encode()

    @classmethod
    @requires_transaction
    def of(cls, bot: Bot, *, lock: bool = False) -> "Tombstones":
        """With `lock`, erasing a person and storing a batch of an import wait for each other."""
        keys = TombstoneKey.objects.select_for_update(no_key=True) if lock else TombstoneKey.objects.all()
        new = {"workspace_id": bot.workspace_id, "secret": secrets.token_hex(32)}
        return cls(keys.get_or_create(bot=bot, defaults=new)[0])

    @classmethod
    def if_any(cls, bot: Bot) -> "Tombstones | None":
        key = TombstoneKey.objects.filter(bot=bot).first()
        return cls(key) if key else None

    def place(self, chat: Chat | Address) -> UUID:
        return self._digest("place", place_of(chat))

    def chat(self, chat: Chat | Address, *, topic: str = "") -> UUID:
        return self._digest("chat", chat.channel, chat.external_id, topic, getattr(chat, "account", ""))

    def message(self, external_id: str) -> UUID:
        return self._digest("message", external_id)

    def person(self, channel: str, external_id: str) -> UUID:
        return self._digest("person", "telegram" if is_telegram_id(channel, external_id) else channel, external_id)

    def name(self, name: str) -> UUID:
        return self._digest("name", fold_case(name))

    def author(self, channel: str, origin: Origin) -> UUID:
        return self.person(channel, origin.author) if origin.author else self.name(origin.name)

    def has_a_message(self, places: Collection[UUID | None], sent_at: datetime) -> bool:
        return Tombstone.objects.filter(bot=self._key.bot_id, place__in=places, at=sent_at).exists()

    def exist(self) -> bool:
        return Tombstone.objects.filter(bot=self._key.bot_id).exists()

    def find(self, digests: Iterable[UUID]) -> defaultdict[UUID, list[Tombstone]]:
        found = defaultdict[UUID, list[Tombstone]](list)
        for tombstone in Tombstone.objects.filter(bot=self._key.bot_id, digest__in=set(digests)):
            found[tombstone.digest].append(tombstone)
        return found

    def add_messages(self, chat: Chat, messages: QuerySet[Message], *, author: Person | None = None) -> None:
        place = None if lacks_an_id(chat.channel, chat.external_id) else self.place(chat)
        for page in pages_of_lines(messages, "external_id", "part_ids", "sent_at", "person_id"):
            self._add(
                (self.message(external_id), place, one.sent_at, bool(author and one.person_id == author.id))
                for one in page
                for external_id in one.external_ids
            )

    def add_unseen_messages(self, chat: Chat, external_ids: Iterable[str]) -> None:
        """For messages that the bot knew only from quotes."""
        self._add((self.message(one), self.place(chat), timezone.now(), False) for one in external_ids)

    def add_chat(self, chat: Chat, *, topic: str) -> None:
        self._add([(self.chat(chat, topic=topic), None, timezone.now(), False)])

    def add_person(self, person: Person, chat: Chat | None = None) -> None:
        """In one chat's place, or everywhere."""
        digests = [self.person(person.channel, person.external_id)]
        if person.name and (chat or is_known_by_name(person)):
            digests.append(self.name(person.name))
        place = self.place(chat) if chat else None
        self._add((digest, place, timezone.now(), False) for digest in digests)

    def _add(self, rows: Iterable[Row]) -> None:
        if some := list(rows):
            owner = {"workspace_id": self._key.workspace_id, "bot_id": self._key.bot_id}
            copy_in(Tombstone, owner, ("digest", "place", "at", "with_author"), some)

    def _digest(self, *parts: str) -> UUID:
        return UUID(bytes=hmac.digest(self._secret, "\0".join(parts).encode(), "sha256")[:16])
