"""What code brings into a reply besides memory and the dialog: profile, rules, passages, cards, older messages."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.utils import timezone

from apps.assistant.cards import SelectedCards, select_cards
from apps.assistant.recall import Recalled, recall
from apps.assistant.tables import Listed, list_tables
from apps.billing.entitlements import Entitlements
from apps.chats.media import media_of
from apps.chats.models import Chat, Message
from apps.core.database import fetch
from apps.knowledge.documents import fetch_passages
from apps.knowledge.models import Passage, Rule
from apps.knowledge.rules import fetch_rules
from apps.knowledge.sending import Sendable, fetch_sendable
from apps.memory.models import Trait
from apps.memory.profile import lines_of, profile_in, speakers_of
from apps.search.dates import Days, dates_in
from apps.search.question import Question
from apps.search.terms import terms_of

LONGEST_READ = 600  # Characters of a message that are scanned for a date, or added to a search.
FEW_TERMS = 3  # A message this short, such as "and in winter?", is searched together with the one before it.
FRESH_MESSAGES = 10
FOLLOW_UPS = 2

# Plain SQL, because every turn on Plus asks this of five unrelated tables, and the ORM would take six queries.
_ANYTHING = """
SELECT EXISTS (SELECT FROM knowledge_rule WHERE bot_id = %(bot)s AND chat_id IS NULL)
        OR EXISTS (SELECT FROM knowledge_rule WHERE chat_id = %(chat)s),
       EXISTS (SELECT FROM knowledge_document WHERE bot_id = %(bot)s AND chat_id IS NULL)
        OR EXISTS (SELECT FROM knowledge_document WHERE chat_id = %(chat)s),
       EXISTS (SELECT FROM knowledge_document WHERE bot_id = %(bot)s AND chat_id IS NULL AND sendable),
       EXISTS (SELECT FROM knowledge_document AS document JOIN tables_table ON document_id = document.id
               WHERE bot_id = %(bot)s AND (chat_id IS NULL OR chat_id = %(chat)s)),
       EXISTS (SELECT FROM memory_trait WHERE person_id = ANY(%(people)s)),
       EXISTS (SELECT FROM cards_card WHERE bot_id = %(bot)s AND statements > 0)
"""


@dataclass(frozen=True)
class Retrieved:
    profile: list[Trait] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)
    passages: list[Passage] = field(default_factory=list)
    files: Sendable | None = None
    tables: Listed | None = None
    recalled: list[Message] = field(default_factory=list)
    recalled_lines: dict[int, str] = field(default_factory=dict)  # By seq.
    matches_left_out: int = 0
    still_indexing: bool = False
    cards: SelectedCards | None = None
    words_only: bool = False

    @property
    def trace(self) -> dict[str, Any]:
        rows: dict[str, Sequence[Any]] = {"profile": self.profile, "rules": self.rules, "passages": self.passages}
        found: dict[str, Any] = {name: [str(row.id) for row in some] for name, some in rows.items()}
        found |= {"recalled": [message.seq for message in self.recalled], "words_only": self.words_only}
        return {name: value for name, value in found.items() if value} | (self.cards.trace if self.cards else {})

    @property
    def can_be_lighter(self) -> bool:
        return bool(self.passages or self.recalled or (self.cards and self.cards.sheets))

    def rules_for_prompt(self, *, always: bool) -> dict[str, Any]:
        rules = [rule for rule in self.rules if rule.always == always]
        return {
            "bot_rules": [rule for rule in rules if not rule.chat_id],
            "chat_rules": [rule for rule in rules if rule.chat_id],
        }

    def for_prompt(self, chat: Chat) -> dict[str, Any]:
        return {
            "profile": lines_of(chat, self.profile),
            **self.rules_for_prompt(always=False),
            "passages": self.passages,
            "has_addresses": any(passage.document.address for passage in self.passages),
            "files": self.files,
            "tables": self.tables,
            "cards": self.cards,
            "recalled": [self.recalled_lines[message.seq] for message in self.recalled],
            "matches_left_out": self.matches_left_out,
            "still_indexing": self.still_indexing,
        }


def retrieve(chat: Chat, new: list[Message], shown: list[Message], allowed: Entitlements, *, older: bool) -> Retrieved:
    """Fetch what a reply needs. `shown` is the history in the prompt; `older` says that the chat has more."""
    people = speakers_of(new)
    whose = {"bot": chat.bot_id, "chat": chat.id, "people": list(people)}
    [(rules, documents, files, tables, traits, cards)] = fetch(_ANYTHING, whose)
    said = "\n".join(message.content for message in new)
    about_a_day = _asks_about_a_day(chat, said)
    question = Question("", chat.bot, chat, allowed)
    if rules or documents or older:
        question = Question(said if about_a_day else _with_its_context(said, new, shown), chat.bot, chat, allowed)
    found = Recalled()
    if older and (about_a_day or question.terms):
        found = recall(chat, question, [*shown, *new], about_a_day=about_a_day, has_cards=cards)
    recent = map(media_of, (*shown[-FRESH_MESSAGES:], *new))
    passages = fetch_passages(question, [UUID(m.document) for m in recent if m and m.document]) if documents else []
    return Retrieved(
        profile=profile_in(chat, people) if traits else [],
        rules=fetch_rules(question) if rules else [],
        passages=passages,
        files=fetch_sendable(question) if files else None,
        tables=list_tables(chat.bot_id, chat.id, passages) if tables else None,
        recalled=found.messages,
        recalled_lines=found.lines,
        matches_left_out=found.left_out,
        still_indexing=found.still_indexing,
        cards=select_cards(chat, [said, *_said_before(new, shown)], has_cards=cards),
        words_only=question.failed,
    )


def _asks_about_a_day(chat: Chat, said: str) -> bool:
    """Whether the text names a day. "Today" counts only in a question, since people also say it when reporting."""
    today = timezone.localdate(timezone=chat.zone)
    days, _ = dates_in(said[:LONGEST_READ], today)
    return any(one != Days(today, today) or "?" in said for one in days)


def _with_its_context(said: str, new: list[Message], shown: list[Message]) -> str:
    asked = [message.content for message in shown if message.addressed]
    before = [message.quote for message in new if message.quote] or (
        asked[-1:] if len(terms_of(said[:LONGEST_READ])) <= FEW_TERMS else []
    )
    return "\n".join([said, *(text[:LONGEST_READ] for text in before)])


def _said_before(new: list[Message], shown: list[Message]) -> list[str]:
    """Earlier texts to search for names, since a follow-up such as "And where does he work?" names nobody."""
    asked = [message.content for message in reversed(shown) if message.addressed]
    return [*(message.quote for message in new if message.quote), *asked[:FOLLOW_UPS]]
