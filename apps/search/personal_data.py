"""What the index holds about people: the hashed terms, vector and tags of each message."""

from collections.abc import Mapping, Sequence
from typing import Any

from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message
from apps.core.database import purge
from apps.privacy.registry import PersonalData
from apps.privacy.requests import Erasure
from apps.search.indexing import drop_withheld
from apps.search.models import IndexedMessage


class IndexData(PersonalData):
    holds = ("search.IndexedMessage",)

    def clean_up(self, chat: LockedChat, erasure: Erasure) -> None:
        if not chat.is_import:
            drop_withheld(chat)

    def export_messages(self, chat: Chat, messages: Sequence[Message]) -> Mapping[int, Mapping[str, Any]]:
        tagged = IndexedMessage.objects.filter(message__in=messages).exclude(sentiment="")
        rows = tagged.values_list("seq", "topic", "sentiment")
        return {seq: {"topic": topic, "sentiment": sentiment} for seq, topic, sentiment in rows}

    def expire(self, chat: LockedChat, messages: Sequence[Message]) -> None:
        purge(IndexedMessage.objects.filter(message__in=messages))
