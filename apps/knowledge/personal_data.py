"""What knowledge holds about people: the rules and documents of chats. The whole bot's are its owner's."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django.db.models import Q, QuerySet

from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message
from apps.core.database import purge
from apps.core.paging import each
from apps.core.progress import UNFINISHED
from apps.core.text import one_line
from apps.knowledge.documents import passages_of
from apps.knowledge.erasure import (
    chat_rules,
    forget_in_documents,
    forget_in_rules,
    replies_querying,
    replies_quoting,
    sentences_read_in,
    tables_in,
)
from apps.knowledge.models import Document, Passage
from apps.privacy.export import fields_of
from apps.privacy.reach import Reach
from apps.privacy.registry import PersonalData
from apps.privacy.requests import Candidate, Erasure, Forgetting
from apps.privacy.targets import LONGEST_CANDIDATE
from apps.tables.storing import exported_tables


class KnowledgeData(PersonalData):
    holds = ("knowledge.Rule", "knowledge.RuleVersion", "knowledge.Document", "knowledge.Passage")

    def candidates(self, chat: Chat, reach: Reach) -> Iterator[Candidate]:
        for rule in chat_rules(chat, reach).filter(replaced_at=None):
            yield Candidate(rule.id, one_line(rule.text)[:LONGEST_CANDIDATE], rule.title)

    def forget(self, chat: LockedChat, forgetting: Forgetting) -> None:
        forget_in_rules(chat, forgetting)
        forget_in_documents(chat, forgetting)

    def erase_messages(self, chat: LockedChat, erasure: Erasure) -> None:
        sent = Document.objects.filter(chat=chat).values_list("id", "source__seq")
        if documents := [one for one, seq in sent if seq in erasure.seqs]:
            theirs = Passage.objects.filter(chat=chat, document__in=documents)
            erasure.replies.update(replies_quoting(chat, sentences_read_in(chat, theirs)))
            erasure.replies.update(replies_querying(chat, tables_in(documents)))

    def export(self, chat: Chat, reach: Reach) -> Mapping[str, Any]:
        documents = Document.objects.filter(reach.owns(), chat=chat)
        return {
            "rules": list(chat_rules(chat, reach).values("title", "text", "always", "created_at", "replaced_at")),
            "documents": (
                {"id": one.id, "name": one.name, "passages": _passages(one), "tables": exported_tables(one.id)}
                for one in documents
            ),
        }

    def still_needs(self, chat: LockedChat, old: QuerySet[Message]) -> Iterator[Q]:
        being_read = Document.objects.filter(chat=chat, status__in=UNFINISHED, source__isnull=False)
        yield Q(id__in=being_read.values("source"))

    def expire(self, chat: LockedChat, messages: Sequence[Message]) -> None:
        """Deletes the messages' documents, unless a remaining message sent the same file and can become its source."""
        for document in Document.objects.filter(chat=chat, source__in=messages):
            again = Message.objects.filter(chat=chat, media__kind="document", media__document=str(document.id))
            rows = Document.objects.filter(id=document.id)
            if latest := again.order_by("-seq").first():
                rows.update(source=latest)
            else:
                purge(rows)


def _passages(document: Document) -> Iterator[dict[str, Any]]:
    return (fields_of(one, "heading", "page", "text") for one in each(passages_of(document), "position", "id"))
