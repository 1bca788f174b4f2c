"""Storing one chat of an export as an imported chat, which never joins a live one."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from apps.bots.models import Bot
from apps.chats.locking import locked
from apps.chats.models import ChannelName, Chat, Message, Person
from apps.core.jobs.leases import Lease
from apps.search.indexing import index_some

_PRIVATE = ("personal_chat", "bot_chat", "saved_messages")


@dataclass(frozen=True)
class Source:
    id: str
    name: str
    type: str
    messages: int
    senders: frozenset[str]  # The first few.

    def account(self, exporter: str) -> str:
        """Whose numbering its messages have. A supergroup or a channel numbers them alike for everyone."""
        if self.type.endswith(("supergroup", "channel")):
            return ""
        if exporter or self.type not in _PRIVATE:
            return exporter
        # An export of one chat does not name its account. In a private chat, that is whoever is not the other side.
        others = self.senders - {self.id, ""}
        return self.id if self.type == "saved_messages" else min(others) if len(others) == 1 else ""


class History:
    def __init__(self, bot: Bot, source: Source, exporter: str) -> None:
        key = {"bot": bot, "channel": ChannelName.IMPORT, "external_id": source.id, "account": source.account(exporter)}
        values = {"workspace_id": bot.workspace_id, "title": source.name, "is_group": source.type not in _PRIVATE}
        self._chat, _ = Chat.objects.get_or_create(**key, topic="", defaults=values)
        stored = Message.objects.filter(chat=self._chat).values_list("external_id", flat=True)
        self._stored = set(stored)

    def add(self, batch: list[dict[str, Any]], lease: Lease) -> int:
        """Returns how many were new. They are searchable by words from the same commit."""
        chat, new = self._chat, {one["id"]: one for one in batch if one["id"] not in self._stored}
        if not new:
            return 0
        with locked(chat):
            lease.check()
            people = self._people({one["from_id"]: one["from"] for one in new.values() if one["from_id"]})
            messages = [self._message(one, seq, people) for seq, one in enumerate(new.values(), chat.last_seq + 1)]
            Message.objects.bulk_create(messages)
            latest = max(message.sent_at for message in messages)
            chat.last_message_at = max(latest, chat.last_message_at) if chat.last_seq else latest
            # Nobody wrote them to the bot, so they are neither answered nor counted in its activity.
            chat.last_seq = chat.answered_seq = chat.counted_seq = messages[-1].seq
            chat.save(update_fields=["last_seq", "answered_seq", "counted_seq", "last_message_at"])
            index_some(chat)
        self._stored |= new.keys()
        return len(new)

    def _people(self, names: dict[str, str]) -> dict[str, UUID]:
        place = {"workspace_id": self._chat.workspace_id, "bot_id": self._chat.bot_id, "channel": ChannelName.IMPORT}
        people = [Person(**place, external_id=key, name=name) for key, name in sorted(names.items())]
        Person.objects.bulk_create(people, ignore_conflicts=True)
        stored = Person.objects.filter(**place, external_id__in=names).order_by("id").select_for_update(no_key=True)
        return dict(stored.values_list("external_id", "id"))

    def _message(self, given: dict[str, Any], seq: int, people: dict[str, UUID]) -> Message:
        return Message(
            workspace_id=self._chat.workspace_id,
            chat=self._chat,
            seq=seq,
            role=Message.Role.USER,
            external_id=given["id"],
            sent_at=datetime.fromtimestamp(given["at"], UTC),
            person_id=people.get(given["from_id"]),
            quote_of=given["reply_to"],
            over_cap=Message.Cap.WITHIN,
            **{name: given[name] for name in ("text", "attachment", "forwarded")},
        )
