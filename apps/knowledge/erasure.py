"""Forgetting one fact in a chat's rules and documents. Erasing a message or a chat reaches them by cascade."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from uuid import UUID

from django.db.models import QuerySet

from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message
from apps.core.database import purge
from apps.core.paging import each
from apps.core.words import stems
from apps.knowledge.documents import documents_of, passages_of
from apps.knowledge.models import Document, Passage, Rule, RuleVersion
from apps.knowledge.rules import delete_rule
from apps.privacy.reach import Reach
from apps.privacy.requests import Forgetting
from apps.search.queries import indexed
from apps.tables.models import Table
from apps.tables.storing import forget_rows

_SENTENCE_END = re.compile(r"(?<=[.!?…]\s)")
_LINE_END = re.compile(r"(?<=\n)")
_TABLE_ROW = re.compile(r"^(.* \|.*\n?)", re.MULTILINE)
LONG_SENTENCE = 400  # A longer sentence is a list or a table, and is split into lines.
FEWEST_QUOTED_WORDS = 3

Test = Callable[[str], bool]
Sentences = dict[str, list[str]]  # By passage id.


def chat_rules(chat: Chat, reach: Reach) -> QuerySet[Rule]:
    """The chat's rules within reach, replaced ones included."""
    return Rule.objects.filter(reach.owns(), chat=chat).select_related("source").order_by("created_at")


def forget_in_rules(chat: LockedChat, forgetting: Forgetting) -> None:
    for rule in chat_rules(chat, forgetting.reach):
        if rule.id in forgetting.target.picked or forgetting.stated_in(rule.searched_text):
            forgetting.removed["rules"] += not rule.replaced_at
            forgetting.sources.update([rule.source.seq] if rule.source else [])
            delete_rule(rule=rule)
    for rule_version in RuleVersion.objects.filter(rule__in=chat_rules(chat, forgetting.reach)):
        if forgetting.stated_in(f"{rule_version.title} {rule_version.text}"):
            rule_version.delete()


def forget_in_documents(chat: LockedChat, forgetting: Forgetting) -> None:
    """Delete the documents whose name matches. Others that state the fact lose those sentences and their file."""
    dropped: Sentences = {}
    tables = set[str]()
    for document in documents_of(chat.bot, chat).filter(forgetting.reach.owns()).select_related("source"):
        if forgetting.named_in(document.name):
            forgetting.removed["documents"] += 1
            forgetting.sources.update([document.source.seq] if document.source else [])
            dropped |= sentences_read_in(chat, passages_of(document))
            tables |= tables_in([document.id])
            purge(Document.objects.filter(id=document.id))
            continue
        gone, changed = _drop_sentences(document, forgetting.stated_in), forget_rows(document.id, forgetting.stated_in)
        if gone or changed:
            dropped |= gone
            tables |= changed
            forgetting.found = True
            Document.objects.filter(id=document.id).update(file=None, digest="")
    forgetting.replies.update(replies_quoting(chat, dropped))
    forgetting.replies.update(replies_querying(chat, tables))


def tables_in(documents: Iterable[UUID]) -> set[str]:
    return {str(one) for one in Table.objects.filter(document__in=documents).values_list("id", flat=True)}


def replies_querying(chat: Chat, tables: Collection[str]) -> Iterator[int]:
    """The seqs of the replies that queried one of these tables. Any of them may be made of its rows."""
    replies = Message.objects.filter(chat=chat, trace__tables__has_any_keys=list(tables)).only("seq")
    return (reply.seq for reply in (each(replies, "seq") if tables else ()))


def sentences_read_in(chat: Chat, passages: QuerySet[Passage]) -> Sentences:
    """The sentences of those passages that any reply in the chat was given."""
    if not passages.exists():
        return {}
    given = passages.filter(id__in={one for reply in _replies_with_passages(chat) for one in reply.trace["passages"]})
    return {str(passage.id): _sentences(passage.text) for passage in each(given, "id")}


def replies_quoting(chat: Chat, sentences: Sentences) -> Iterator[int]:
    """The seqs of the replies that were given one of these passages and repeat a sentence or a number from it."""
    for reply in _replies_with_passages(chat) if sentences else ():
        if any(_quotes(reply.text, one) for passage in reply.trace["passages"] for one in sentences.get(passage, ())):
            yield reply.seq


def _replies_with_passages(chat: Chat) -> Iterator[Message]:
    return each(Message.objects.filter(chat=chat, trace__has_key="passages").only("seq", "text", "trace"), "seq")


def _quotes(reply: str, sentence: str) -> bool:
    words, shared = stems(sentence), stems(sentence) & stems(reply)
    if any(re.search(r"\d{3}", word) for word in shared):
        return True
    return bool(shared) and len(shared) >= min(FEWEST_QUOTED_WORDS, len(words))


def _drop_sentences(document: Document, states: Test) -> Sentences:
    gone = {}
    for passage in each(passages_of(document), "position", "id"):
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
    """A table's row counts as one sentence, whatever full stops its cells have."""
    parts = [part for part in _TABLE_ROW.split(text) if part]
    pieces = [one for part in parts for one in ([part] if " |" in part else _SENTENCE_END.split(part))]
    return [part for one in pieces for part in (_LINE_END.split(one) if len(one) > LONG_SENTENCE else [one])]
