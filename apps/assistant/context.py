"""What the model sees when it writes a reply."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from django.utils import timezone

from apps.assistant.call_options import instructions_of
from apps.assistant.date_markers import markers_for
from apps.assistant.diary import asked_of_the_diary, trace_of
from apps.assistant.extras import Extras
from apps.assistant.outside_tools import PERSONAL
from apps.assistant.retrieval import Retrieved, retrieve
from apps.assistant.rounds import Round, rounds_after
from apps.assistant.silence import Silence, silence_for
from apps.assistant.step import Step
from apps.assistant.window import is_worth_caching, steady_tail
from apps.bots.models import Bot
from apps.chats import dialog
from apps.chats.models import Chat, Message
from apps.chats.zones import zone_label
from apps.core.days import time_in_words
from apps.core.markers import escape_markers
from apps.core.prompts import render_prompt
from apps.core.text import shorten
from apps.llm.calls import Json
from apps.llm.client import with_images
from apps.llm.layout import STABLE
from apps.memory.diary import read_periods
from apps.memory.diary_report import report_on
from apps.memory.estimates import MARK
from apps.memory.models import Summary
from apps.memory.reply_text import dated_text
from apps.memory.store import Reading, progress_of, read_memory
from apps.memory.summaries import summary_of

MOST_MESSAGES = 200
MOST_HISTORY_TOKENS = 48_000
RESULTS_IN_WORDS = 48_000  # Characters.
LONGEST_ARGUMENTS = 300
_LEFT_OUT: dict[str, Any] = {"memory_version": None, "summary": None, "periods": []}


@dataclass(frozen=True)
class Consultation:
    expert: Bot
    question: str


@dataclass(frozen=True)
class Context:
    chat: Chat
    memory: Reading | None
    retrieved: Retrieved
    recap: str
    history: list[Message]  # Everything since the summary, except the messages being answered.
    new: list[Message]
    trace: dict[str, Any]
    images: Sequence[str] = ()  # Of the new messages, as data URLs.
    # Once tools are withdrawn, this turn's results go into the late system message as text.
    tools: Literal["", "offered", "withdrawn"] = ""
    earlier_rounds: dict[int, list[Round]] = field(default_factory=dict)  # Keyed by the seq of the question.
    rounds: list[Round] = field(default_factory=list)  # The rounds of the current turn.
    room_for_results: int = RESULTS_IN_WORDS
    consultation: Consultation | None = None
    diary: str = ""  # The diary for the periods that the new messages name.
    tags: Mapping[int, str] = field(default_factory=dict)  # The buttons and files of earlier replies, by seq.
    silence: Silence = Silence.NEVER

    @property
    def extras(self) -> Extras:
        return Extras(self.chat, self.retrieved.files)

    def prompt(self, history: Sequence[Message]) -> list[Json]:
        """Ordered from what never changes to what changes each turn, because providers cache a prompt's beginning."""
        merged: list[Json] = [{"role": "system", "content": self._instructions(), STABLE: True}]
        if self.recap:
            _append(merged, "assistant", self.recap)
        messages = dialog.in_order([*history, *self.new])
        markers = markers_for(self.chat, messages, self.chat.bot.language)
        for message in messages:
            content, marker = escape_markers(self._content(message)), markers.get(message.seq)
            if marker and message.role == Message.Role.USER:
                content = f"{marker}\n{content}"
            elif marker:  # A model that saw a marker on its own side would write one too.
                _append(merged, "user", marker)
            _append(merged, str(message.role), content)
            merged += _as_sent(self._rounds_after(message))
        if self.consultation:
            _append(merged, "user", f"[question for you] {escape_markers(self.consultation.question)}")
        *earlier, last = merged
        # A scheduled prompt is offered fewer tools, so no answer to it could read what it wrote to the cache.
        if is_worth_caching(messages) and not (self.tools == "offered" and self.new[-1].is_trigger):
            earlier = [one | {STABLE: True} if one["role"] == "user" else one for one in earlier]
        return [
            *earlier,
            {"role": "system", "content": self._for_this_turn()},
            last | {"content": with_images(last["content"], self.images)},
            *_as_sent(self.rounds if self.tools == "offered" else []),
        ]

    def tokens_in(self, messages: Sequence[Message]) -> int:
        return dialog.tokens_in(messages) + sum(one.tokens for m in messages for one in self._rounds_after(m))

    def latest_turns(self, tokens: int) -> list[Message]:
        """The end of the history that fits, cut only between turns, so that no reply loses its question or calls."""
        sizes = itertools.accumulate(self.tokens_in([message]) for message in reversed(self.history))
        left_out = sum(size > tokens for size in sizes)
        return steady_tail(self.history, left_out) if left_out else self.history

    def alone(self) -> "Context":
        """A minimal context: the new messages, the owner's prompt and rules, and the names of the tools that ran."""
        rules = Retrieved(rules=[rule for rule in self.retrieved.rules if not rule.chat_id])
        bare = replace(self.without_tools(), room_for_results=0, trace=self.trace | _LEFT_OUT)
        return replace(bare, memory=None, retrieved=rules, recap="", history=[], diary="")

    def lighter(self) -> "Context":
        """This context without passages, recalled messages and cards, for when it overflows even with no history."""
        return replace(self, retrieved=replace(self.retrieved, passages=[], tables=None, recalled=[], cards=None))

    def without_tools(self) -> "Context":
        return replace(self, tools="withdrawn") if self.tools else self

    def for_a_specialist(self, consultation: Consultation, retrieved: Retrieved) -> "Context":
        retrieved = replace(retrieved, files=None)  # A specialist's words go to the calling bot, not to the user.
        return replace(self, consultation=consultation, retrieved=retrieved, images=(), tools="", rounds=[], tags={})

    def _rounds_after(self, message: Message) -> list[Round]:
        return self.earlier_rounds.get(message.seq, []) if self.tools == "offered" else []

    @property
    def _bot(self) -> Bot:
        return self.consultation.expert if self.consultation else self.chat.bot

    def _instructions(self) -> str:
        return render_prompt(
            f"reply.{self._bot.language}",
            system_prompt=self._bot.system_prompt,
            has_memory=self.memory is not None,
            group=self.chat.is_group,
            handoff=self.chat.bot.handoff and not (self.consultation or self.chat.channel_type.is_temporary),
            tools=self.tools,
            answer_buttons=self._bot.answer_buttons,
            consulted=bool(self.consultation),
            **self.retrieved.rules_for_prompt(always=True),
        )

    def _for_this_turn(self) -> str:
        chat, bot, messages = self.chat, self._bot, [*self.history, *self.new]
        memory = self.memory and dated_text(self.memory, bot.language)
        return render_prompt(
            f"turn.{bot.language}",
            memory=memory,
            diary=self.diary,
            estimates=MARK in f"{memory}{self.diary}",
            operator=any(message.operator for message in messages),
            attachments=any(message.attachment for message in messages),
            forwards=any(message.forwarded for message in messages),
            callers_instructions="" if self.consultation else instructions_of(self.new[-1]),
            start_parameter=chat.start_parameter,
            triggers=any(message.is_trigger for message in messages),
            may_say_nothing=self.silence is not Silence.NEVER and not self.consultation,
            tools=self.tools,
            results=self._results_in_words() if self.tools == "withdrawn" else [],
            prefaces=[one.preface for one in self.rounds if one.preface and self.room_for_results],
            zone_is_a_guess=self.tools == "offered" and not chat.time_zone,
            now=f"{time_in_words(timezone.localtime(timezone=chat.zone), bot.language)} ({zone_label(chat.zone)})",
            **self.retrieved.for_prompt(chat),
        )

    def _results_in_words(self) -> list[str]:
        calls = [call for one in self.rounds for call in one.calls]
        if (room := self.room_for_results // max(len(calls), 1)) < LONGEST_ARGUMENTS:
            return [f"{shorten(call.name, 64)}: {'failed' if call.failed else 'done'}" for call in calls]
        return [shorten(f"{c.name} {shorten(c.arguments, LONGEST_ARGUMENTS)}\n{c.result}", room) for c in calls]

    def _content(self, message: Message) -> str:
        text = dialog.words_of(self.chat, message) + self.tags.get(message.seq, "")
        if message.role == Message.Role.USER and self.chat.is_group and (message.person or not message.is_trigger):
            text = f"{message.person.label if message.person else 'User'}: {text}"
        return "".join(f"> {line}\n" for line in message.quote.splitlines()) + text


def gather(step: Step, images: Sequence[str]) -> Context:
    chat, new, allowed = step.chat, step.new, step.allowed
    bot, thread, with_memory = chat.bot, new[-1].thread, allowed.memory
    summary = summary_of(chat, thread)
    start = summary.through_seq if summary else chat.dialog_start(thread)
    latest = _latest(chat, thread, after=start, before=new[-1].seq)
    history = _without_dead_triggers(dialog.in_order(message for message in latest if message not in new))
    if len(latest) == MOST_MESSAGES:
        history = steady_tail(history, 0)
    context = Context(chat, None, Retrieved(), _recap(chat, summary), history, new, {}, images)
    if step.has_tools and allowed.tools:
        context = _with_tools(context)
    elif step.has_tools:  # The plan has no tools, but the bot's prompt may rely on them, so the model is told.
        context = replace(context, tools="withdrawn")
    shown = context.latest_turns(MOST_HISTORY_TOKENS)
    older = bool(start) or chat.has_threads or len(latest) == MOST_MESSAGES or len(shown) < len(history)
    retrieved = retrieve(chat, new, shown, allowed, older=older) if with_memory else Retrieved()
    if retrieved.tables and context.tools != "offered":  # A table brings its own tool.
        context = _with_tools(context)

    # Read the version before the entries, so that a concurrent update cannot make the trace name too new a version.
    version = progress_of(chat).version if with_memory else None
    memory = read_memory(chat) if with_memory else None
    trace = {"prompt_version": bot.prompt_version, "memory_version": version, "summary": summary and str(summary.id)}
    if memory and (asked := asked_of_the_diary(memory, new, history)):
        context = replace(context, diary=report_on(asked, read_periods(chat, memory, asked.periods), bot.language))
        trace |= trace_of(asked)
    tags = Extras(chat, retrieved.files).tags_of(history)
    return replace(context, memory=memory, retrieved=retrieved, trace=trace, tags=tags, silence=silence_for(new[-1]))


def _with_tools(context: Context) -> Context:
    last = context.new[-1]
    rounds = rounds_after([*context.history, last])
    earlier = {seq: [one for one in some if one.row.said] for seq, some in rounds.items() if seq != last.seq}
    if context.chat.is_group or context.chat.channel_type.has_shared_sessions:
        # Otherwise anybody could ask the model for the rest of what an owner's server told about somebody else.
        for seq in {one.seq for one in context.history if one.person_id != last.person_id} & earlier.keys():
            earlier[seq] = [one for one in earlier[seq] if not any(PERSONAL in call.trace for call in one.calls)]
    return replace(context, tools="offered", rounds=rounds.get(last.seq, []), earlier_rounds=earlier)


def _recap(chat: Chat, summary: Summary | None) -> str:
    language = chat.bot.language
    if not (summary and (text := summary.text(language))):
        return ""
    through = summary.through_at and time_in_words(summary.through_at.astimezone(chat.zone), language)
    return render_prompt(f"recap.{language}", summary=text, through=through)


def _latest(chat: Chat, thread: str, *, after: int, before: int) -> list[Message]:
    recent = dialog.dialog_of(chat, triggers=True).defer("trace", "metadata", "part_ids")
    recent = recent.filter(dialog.positioned_after(after), dialog.positioned_before(before), thread=thread)
    if chat.is_group:  # Otherwise a capped member's questions would be answered whenever somebody else wrote.
        recent = recent.filter(over_cap=Message.Cap.WITHIN)
    return list(recent.order_by("-seq")[:MOST_MESSAGES])


def _without_dead_triggers(history: list[Message]) -> list[Message]:
    """Drop the triggers that got no reply, which the model would otherwise carry out at the user's next message."""
    answered = {message.answers_seq for message in history}
    return [message for message in history if not message.is_trigger or message.seq in answered]


def _as_sent(rounds: list[Round]) -> list[Json]:
    """The rounds as prompt messages. Date markers in tool results are defused, since a result can quote a user."""
    messages = (message for one in rounds for message in one.messages)
    return [one | {"content": escape_markers(one["content"])} if one["role"] == "tool" else one for one in messages]


def _append(merged: list[Json], role: str, content: str) -> None:
    """Add a message, merging or padding so that roles alternate, as some chat templates require."""
    if role == "user" and merged[-1]["role"] == "tool":
        merged.append({"role": "assistant", "content": "…"})
    if merged[-1]["role"] == role:
        merged[-1]["content"] += f"\n\n{content}"
    else:
        merged.append({"role": role, "content": content})
