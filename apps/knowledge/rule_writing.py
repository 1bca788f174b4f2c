"""Having the background model turn a remark into rules, and deciding which of them to keep."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from django.db import transaction
from pydantic import BaseModel

from apps.billing.metering import Caller
from apps.billing.models import Purpose
from apps.chats.dialog import speaker_of
from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message
from apps.core.prompts import render_prompt
from apps.core.text import one_line, shorten, without_tokens
from apps.knowledge.models import LONGEST_RULE, LONGEST_TITLE, Rule
from apps.knowledge.rule_requests import own_words
from apps.knowledge.rules import NoRoom, fetch_rules, replace_rules, rules_of, save_rule
from apps.llm.answers import list_schema, object_schema
from apps.llm.client import ask_for_json
from apps.llm.errors import BadAnswer
from apps.search.question import Question

COMPARED_RULES = 20
MOST_FROM_A_REMARK = 5
MOST_REPLACED = 3  # Replacing more is likelier to be the model's mistake than the user's intent.

_NUMBERS = list_schema({"type": "integer"})
_RULE = object_schema(
    title={"type": "string"}, text={"type": "string"}, always={"type": "boolean"}, repeats=_NUMBERS, replaces=_NUMBERS
)
_SCHEMA = object_schema(rules=list_schema(_RULE), asks_more={"type": "boolean"})


class Proposed(BaseModel):
    title: str
    text: str
    always: bool = False
    repeats: list[int] = []
    replaces: list[int] = []


class Answer(BaseModel):
    rules: list[Proposed]
    asks_more: bool = False


@dataclass(frozen=True)
class Draft:
    rule: Rule
    repeats: Rule | None
    contradicts: list[Rule]


@dataclass(frozen=True)
class Outcome:
    what: Literal["stored", "repeat", "protected", "owners", "full"]
    rule: Rule  # For a repeat, the existing rule.
    replaced: list[Rule] = field(default_factory=list)


def draft_rules(chat: Chat, remark: Message, question: Question) -> tuple[list[Draft], bool]:
    """The rules in the remark, and whether it also asks for something now. Raises ModelError."""
    known = fetch_rules(question, COMPARED_RULES)
    answer = ask_for_json(
        Caller(chat.workspace, chat.bot_id, chat.id, Purpose.RULES, question.allowed),
        instructions=render_prompt("rule", group=chat.is_group),
        material=render_prompt(
            "rule_material",
            rules=[one_line(f"{rule.title}: {rule.text}") for rule in known],
            speaker=chat.is_group and speaker_of(chat, remark),
            remark=own_words(remark.text),
        ),
        schema=_SCHEMA,
        shape=Answer,
    )
    if len(answer.rules) > MOST_FROM_A_REMARK:
        raise BadAnswer("The answer holds too many rules.")
    return [_draft(chat, remark, one, known) for one in answer.rules if one.text.strip()], answer.asks_more


def keep(chat: LockedChat, draft: Draft, *, may_change: Callable[[Rule], bool]) -> Outcome:
    """Store a drafted rule. A bot-wide rule that it contradicts is only suspended in this chat, not replaced."""
    rule = draft.rule
    if same := draft.repeats or rules_of(chat.bot, chat).filter(text__iexact=rule.text).first():
        return Outcome("repeat", same)
    for old in draft.contradicts:
        if not may_change(old):
            return Outcome("protected" if old.chat_id else "owners", rule)
    own = [old for old in draft.contradicts if old.chat_id]
    suspended = [old for old in draft.contradicts if not old.chat_id][:1]
    wanted = [*(old.id for old in suspended), *(old.overrides_id for old in own if old.overrides_id)]
    rule.overrides = Rule.objects.filter(id__in=wanted[:1]).first()
    try:
        with transaction.atomic():
            replace_rules([old.id for old in own], rule)  # Before saving, to free room under the limit.
            save_rule(rule)
    except NoRoom:
        return Outcome("full", rule)
    return Outcome("stored", rule, own + suspended)


def _draft(chat: Chat, remark: Message, proposed: Proposed, known: list[Rule]) -> Draft:
    text = without_tokens(one_line(proposed.text))
    repeats, replaces = (
        [known[number - 1] for number in dict.fromkeys(numbers) if 1 <= number <= len(known)]
        for numbers in (proposed.repeats, proposed.replaces)
    )
    if len(text) > LONGEST_RULE or len(replaces) > MOST_REPLACED:
        raise BadAnswer("A rule is too long, or replaces too many.")
    title = shorten(without_tokens(one_line(proposed.title)) or shorten(text, 40), LONGEST_TITLE)
    rule = Rule(workspace_id=chat.workspace_id, bot=chat.bot, chat=chat, source=remark, title=title, text=text)
    rule.always = proposed.always
    same = [old for old in known if one_line(old.text).casefold() == text.casefold()]
    return Draft(rule, next(iter(same or [old for old in repeats if old not in replaces]), None), replaces)
