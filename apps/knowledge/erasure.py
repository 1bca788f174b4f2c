"""Forgetting one fact in a chat's rules and documents. Erasing a message or a chat reaches them by cascade."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import QuerySet

from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message, Person
from apps.core.database import purge
from apps.knowledge.documents import documents_of, passages_of
from apps.knowledge.models import Document, Passage, Rule, RuleVersion
from apps.search.queries import indexed

_SENTENCE_END = re.compile(r"(?<=[.!?…]\s)")
_LINE_END = re.compile(r"(?<=\n)")
LONG_SENTENCE = 400  # A longer sentence is a list or a table, and is split into lines.

Test = Callable[[str], bool]


@dataclass
class Dropped:
    rules: int = 0
    documents: int = 0
    notes: set[UUID] = field(default_factory=set)
    reminders: int = 0
    seqs: set[int] = field(default_factory=set)  # The messages that the dropped items came from.
    # Dropped sentences by passage id, to find the replies that quoted them.
    sentences: dict[str, list[str]] = field(default_factory=dict)


def chat_rules(chat: Chat, person: Person | None) -> QuerySet[Rule]:
    """The chat's rules, replaced ones included. With a person, only that person's."""
    rules = Rule.objects.filter(chat=chat).select_related("source").order_by("created_at")
    return rules.filter(source__person=person) if person else rules


def forget_in_rules(
    chat: LockedChat, person: Person | None, states: Test, picked: Collection[UUID], dropped: Dropped
) -> None:
    for rule in chat_rules(chat, person):
        if rule.id in picked or states(rule.searched_text):
            dropped.rules += not rule.replaced_at
            dropped.seqs |= {rule.source.seq} if rule.source else set()
            Rule.objects.filter(id=rule.id).delete()
    for rule_version in RuleVersion.objects.filter(rule__in=chat_rules(chat, person)):
        if states(f"{rule_version.title} {rule_version.text}"):
            rule_version.delete()


def forget_in_documents(chat: LockedChat, person: Person | None, names: Test, states: Test, dropped: Dropped) -> None:
    """Delete the documents whose name matches. Others that state the fact lose those sentences and their file."""
    documents = documents_of(chat.bot, chat).select_related("source")
    for document in documents.filter(source__person=person) if person else documents:
        if names(document.name):
            dropped.documents += 1
            dropped.seqs |= {document.source.seq} if document.source else set()
            dropped.sentences |= sentences_read_in(chat, passages_of(document))
            purge(Document.objects.filter(id=document.id))
        elif gone := _drop_sentences(document, states):
            dropped.sentences |= gone
            Document.objects.filter(id=document.id).update(file=None, digest="")


def sentences_read_in(chat: Chat, passages: QuerySet[Passage]) -> dict[str, list[str]]:
    """The sentences of those passages that any reply in the chat was given, by passage id."""
    traces = Message.objects.filter(chat=chat, trace__has_key="passages").values_list("trace__passages", flat=True)
    given = passages.filter(id__in={one for ids in traces for one in ids})
    return {str(passage.id): _sentences(passage.text) for passage in given}


def _drop_sentences(document: Document, states: Test) -> dict[str, list[str]]:
    gone = {}
    for passage in passages_of(document):
        if not states(passage.searched_text):
            continue
        sentences, headings = _sentences(passage.text), passage.heading.split(" › ")
        if not (found := [part for part in (*sentences, *headings) if states(part)]):
            continue
        gone[str(passage.id)] = found
        passage.text = "".join(sentence for sentence in sentences if sentence not in found).strip()
        passage.heading = " › ".join(heading for heading in headings if heading not in found)
        row = passages_of(document).filter(id=passage.id)
        if passage.text:
            row.update(text=passage.text, heading=passage.heading, **indexed(passage.searched_text, document.bot_id))
        else:
            row.delete()
    return gone


def _sentences(text: str) -> list[str]:
    pieces = _SENTENCE_END.split(text)
    return [part for one in pieces for part in (_LINE_END.split(one) if len(one) > LONG_SENTENCE else [one])]
