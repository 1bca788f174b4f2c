"""What the index holds about people: the hashed terms, vector and tags of each message."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.db.models import QuerySet

from apps.billing.entitlements import entitlements_of
from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message
from apps.core.database import purge
from apps.privacy.registry import PersonalData
from apps.privacy.requests import Erasure
from apps.search import ranking
from apps.search.indexing import catch_up, drop_withheld
from apps.search.models import IndexedMessage
from apps.search.queries import similarities, word_matches
from apps.search.question import Question

MOST_FOUND = 200


class IndexData(PersonalData):
    holds = ("search.IndexedMessage",)

    def messages_like(self, chat: Chat, text: str, among: QuerySet[Message]) -> Sequence[int]:
        catch_up(chat)
        question = Question(text, chat.bot, chat, entitlements_of(chat.workspace))
        rows = IndexedMessage.objects.filter(chat=chat, message__in=among)
        words = word_matches(rows, question.terms, chat.id, by="seq").scores()
        return ranking.shortlist(words, ranking.by_meaning(similarities(rows, question, by="seq")), MOST_FOUND)

    def clean_up(self, chat: LockedChat, erasure: Erasure) -> None:
        if not chat.is_import:
            drop_withheld(chat)

    def export_messages(self, chat: Chat, messages: Sequence[Message]) -> Mapping[int, Mapping[str, Any]]:
        tagged = IndexedMessage.objects.filter(message__in=messages).exclude(sentiment="")
        rows = tagged.values_list("seq", "topic", "sentiment")
        return {seq: {"topic": topic, "sentiment": sentiment} for seq, topic, sentiment in rows}

    def expire(self, chat: LockedChat, messages: Sequence[Message]) -> None:
        purge(IndexedMessage.objects.filter(message__in=messages))
