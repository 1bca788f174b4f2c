"""What went into a reply, from the ids in its trace."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

from django.db.models import QuerySet

from apps.assistant.diary import asked_in
from apps.assistant.models import ToolCall
from apps.assistant.rounds import Round, rounds_after
from apps.billing.models import Usage
from apps.bots.models import Bot, PromptVersion
from apps.cards.display import Line, whole_statements
from apps.cards.models import Claim
from apps.chats.dialog import in_order
from apps.chats.intake import NO_REPLY, UNNAMED
from apps.chats.models import Message
from apps.knowledge.models import Passage, Rule, RuleVersion
from apps.knowledge.rules import within_reach
from apps.memory.batches import day_of
from apps.memory.diary_report import report_on
from apps.memory.fields import labels_of, layout_of
from apps.memory.history import days_known_at, sheet_in
from apps.memory.models import Summary, Trait
from apps.memory.prompt import fold
from apps.memory.reply_text import dated_text
from apps.memory.sheet import Layout, Sheet, Slot
from apps.memory.store import Reading

REMARKS_WITHIN = 1000  # Messages.


@dataclass(frozen=True)
class Explanation:
    """What went into one reply, minus whatever has been forgotten or erased since."""

    trace: dict[str, Any]
    prompts: PromptVersion | None
    memory: Reading | None
    memory_text: str  # With dates, as the model read it.
    diary: str
    summary: Summary | None
    messages: list[Message]
    usage: Usage | None  # The sum of the turn's calls, under the name of the model that wrote the reply.
    seconds: float | None  # From the question to the stored reply.
    profile: list[Trait]
    rules: list[Rule]  # In the wording that they had at the time of the reply.
    passages: list[Passage]
    recalled: list[Message]
    cards: list[Line]  # In their current state.
    tool_calls: list[ToolCall]

    @property
    def model_seconds(self) -> float | None:
        return self.usage.milliseconds / 1000 if self.usage else None


def explain_reply(reply: Message) -> Explanation:
    """Rebuild what went into a model's reply. Notices and operators' messages have no trace."""
    chat, trace = reply.chat, reply.trace or {}
    prompts = PromptVersion.objects.filter(bot=chat.bot, number=trace.get("prompt_version") or 0).first()
    messages = in_order(Message.objects.filter(chat=chat, seq__in=trace.get("messages", [])).select_related("person"))
    question = next((message for message in messages if message.seq == reply.answers_seq), None)
    answered = itertools.takewhile(lambda message: message.role == Message.Role.USER, reversed(messages))
    asked, language = asked_in(trace, list(answered)), chat.bot.language
    memory = None
    if (version := trace.get("memory_version")) is not None:
        layout = Layout.of(prompts.memory_prompt, prompts.fields) if prompts else layout_of(chat.bot)
        days = days_known_at(chat, version, day_of(chat, reply), asked.periods if asked else ())
        sheet = sheet_in(layout, chat, version, days)
        sheet |= _notes_adopted_since(prompts, sheet) if prompts and layout.allows_notes else {}
        memory = Reading(day_of(chat, reply), layout, sheet, {}).with_names()
    rounds = rounds_after([question]).get(question.seq, []) if question and trace.get("tool_calls") else []
    calls = [call for one in rounds for call in one.calls]
    return Explanation(
        tool_calls=calls,
        cards=_statements_in([trace, *(call.trace for call in calls)]),
        trace=trace,
        prompts=prompts,
        memory=memory,
        memory_text=dated_text(memory, language) if memory else "",
        diary=report_on(asked, memory, language) if asked and memory else "",
        summary=Summary.objects.filter(chat=chat, id=trace["summary"]).first() if trace.get("summary") else None,
        messages=messages,
        usage=_usage_of(trace, rounds),
        seconds=max((reply.sent_at - question.sent_at).total_seconds(), 0) if question else None,
        profile=list(Trait.objects.filter(id__in=trace.get("profile", [])).select_related("source").order_by("key")),
        rules=_rules_as_then(reply, trace.get("rules", [])),
        passages=list(
            Passage.objects.filter(id__in=trace.get("passages", [])).select_related("document").order_by("position")
        ),
        recalled=in_order(
            Message.objects.filter(chat=chat, seq__in=trace.get("recalled", [])).select_related("person")
        ),
    )


def briefings_for(calls: list[ToolCall]) -> dict[str, Any]:
    """The specialists that the calls consulted, and the rules and passages given to them, keyed by id."""

    def ids(name: str) -> list[str]:
        return [one for call in calls for one in call.trace.get(name, ())]

    rows = [
        *Bot.objects.filter(id__in=[call.trace["specialist"] for call in calls if "specialist" in call.trace]),
        *Rule.objects.filter(id__in=ids("rules")),
        *Passage.objects.filter(id__in=ids("passages")).select_related("document"),
    ]
    return {str(row.pk): row for row in rows}


def rules_passed_over(reply: Message) -> QuerySet[Rule]:
    """The rules that were in force at the time of the reply but were not fetched for it."""
    then, chat = reply.sent_at, reply.chat
    rules = Rule.objects.filter(within_reach(chat.bot_id, chat.id), created_at__lte=then)
    rules = rules.exclude(replaced_at__lte=then).exclude(shared_at__gt=then)
    return rules.exclude(id__in=(reply.trace or {}).get("rules", [])).order_by("-created_at")


def remarks_before(reply: Message) -> QuerySet[Message]:
    """The chat's requests to remember something that made no rule, the latest first."""
    remarks = Message.objects.filter(chat=reply.chat, seq__lt=reply.seq, seq__gt=reply.seq - REMARKS_WITHIN)
    return (
        remarks.exclude(remark__in=("", "stored", "repeat", NO_REPLY, UNNAMED)).filter(withheld=False).order_by("-seq")
    )


def _statements_in(traces: list[dict[str, Any]]) -> list[Line]:
    ids = [one for trace in traces for one in trace.get("cards", ())]
    claims = sorted(Claim.objects.filter(id__in=ids), key=lambda claim: ids.index(str(claim.id)))
    return whole_statements(claims) if claims else []


def usage_behind(reply: Message) -> Usage | None:
    """What the reply's model calls took together, with those of its tools."""
    trace, asked = reply.trace or {}, Message.objects.filter(chat=reply.chat_id, seq=reply.answers_seq or 0)
    rounds = rounds_after(list(asked)).get(reply.answers_seq or 0, []) if trace.get("tool_calls") else []
    return _usage_of(trace, rounds)


def _usage_of(trace: dict[str, Any], rounds: list[Round]) -> Usage | None:
    last, of_tools = trace.get("usage") or 0, (call.trace.get("usage") or 0 for one in rounds for call in one.calls)
    calls = Usage.objects.in_bulk([last, *(one.row.usage_id for one in rounds), *of_tools])
    if total := calls.pop(last, None):
        for call in calls.values():
            total.input_tokens += call.input_tokens
            total.cached_tokens += call.cached_tokens
            total.output_tokens += call.output_tokens
            total.milliseconds += call.milliseconds
            total.cost = None if total.cost is None or call.cost is None else total.cost + call.cost
    return total


def _rules_as_then(reply: Message, ids: list[str]) -> list[Rule]:
    rules = Rule.objects.select_related("source").in_bulk(ids)
    for rule_version in RuleVersion.objects.filter(rule__in=rules, until__gt=reply.sent_at).order_by("-until"):
        rules[rule_version.rule_id].title, rules[rule_version.rule_id].text = rule_version.title, rule_version.text
    return sorted(rules.values(), key=lambda rule: ids.index(str(rule.id)))


def _notes_adopted_since(prompts: PromptVersion, sheet: Sheet) -> Sheet:
    """Turn values back into notes if their field was added after this prompt version and adopted the note."""
    earlier = PromptVersion.objects.filter(bot=prompts.bot_id, number__lte=prompts.number)
    existed = {field["id"] for fields in earlier.values_list("fields", flat=True) for field in fields}
    labels = labels_of(prompts.bot)
    return {
        Slot(None, fold(labels[slot.field]), slot.subject): replace(fact, label=labels[slot.field])
        for slot, fact in sheet.items()
        if slot.field and str(slot.field) not in existed
    }
