"""The prompt of a memory update."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from apps.chats.dialog import dialog_of, in_order, positioned_before, speaker_of, words_of
from apps.chats.models import Chat, Message
from apps.core.days import day_in_words
from apps.core.prompts import render_prompt
from apps.core.text import one_line
from apps.memory.batches import ADDRESSED_OR_OPERATOR, Batch
from apps.memory.estimates import asks_for_estimates
from apps.memory.models import Trait
from apps.memory.profile import lines_of
from apps.memory.proposals import schema_for
from apps.memory.sheet import EMPTY, Layout, Line, Slot, daily_lines_on
from apps.memory.store import Reading
from apps.search.periods import periods_in

CONTEXT_MESSAGES = 4
CONTEXT_CHARACTERS = 400
ENDING_CHARACTERS = 120
MOST_DAYS_ASKED_FOR = 7
NAMED_WITHIN = 180  # Days. A date that seems older than this more likely means a future day.


@dataclass(frozen=True)
class UpdatePrompt:
    instructions: str
    opening: str  # In the user's message: with it among the instructions, a small model answered Russian in English.
    material: str
    schema: dict[str, Any]
    shown: frozenset[Slot]


def build_update_prompt(
    chat: Chat,
    batch: Batch,
    reading: Reading,
    *,
    before: list[Message],
    profile: list[Trait] | None,
    days: set[date],
    conditions: Sequence[str] = (),
) -> UpdatePrompt:
    """`days` are shown whole, besides the recent ones. Without a `profile`, the model is not asked to keep one."""
    layout, lines = reading.layout, reading.lines
    asked_for = {day: daily_lines_on(day, reading.sheet, layout) for day in sorted(days)[-MOST_DAYS_ASKED_FOR:]}
    earlier = dict(sorted((reading.earlier_days | asked_for).items()))
    instructions = render_prompt(
        "memory_update",
        several=len(batch.messages) > 1,
        notes=layout.allows_notes,
        days=layout.has_days,
        sums=layout.has_sums,
        group=chat.is_group,
        edit=batch.correction,
        late=batch.skip,
        profile=profile is not None,
        conditions=bool(conditions),
        estimates=asks_for_estimates(layout.prompt),
        operator=any(message.operator for message in batch.messages),
        forwards=any(message.forwarded for message in batch.messages),
        photos=any(message.description for message in batch.messages),
    )
    material = render_prompt(
        "memory_material",
        today=chat.time_of(batch.messages[-1]) and day_in_words(batch.day),
        summed=[column.label for column in layout.columns if column.daily and column.summed],
        measured=[column.label for column in layout.columns if column.daily and not column.summed],
        entries=[_entry(line, reading) for line in lines],
        earlier=[
            (day_in_words(day), (batch.day - day).days, [_entry(line, reading) for line in day_lines])
            for day, day_lines in earlier.items()
        ],
        profile=lines_of(
            chat, profile or [], lambda trait, day: f"{trait.label}{_since(day, batch.day)}: {trait.value}"
        ),
        context=_context(chat, before, batch),
        messages=[_new_message(chat, message, batch) for message in batch.messages],
    )
    schema = schema_for(
        layout, _labels(layout, lines), len(batch.messages), profile=profile is not None, conditions=len(conditions)
    )
    shown = frozenset(line.slot for group in (lines, *earlier.values()) for line in group)
    opening = render_prompt("memory_opening", memory_prompt=layout.prompt, conditions=conditions)
    return UpdatePrompt(instructions, opening, material, schema, shown)


def days_named_in(chat: Chat, batch: Batch) -> set[date]:
    """The days before yesterday that the batch names. The prompt shows how long ago each was, as models miscount."""
    days = set[date]()
    for message in batch.messages:
        written = message.written_at.astimezone(chat.zone).date() if message.written_at else batch.day
        days |= {written, *(one.first for one in periods_in(message.text, written) if one.first == one.last)}
    return {day for day in days if 1 < (batch.day - day).days <= NAMED_WITHIN}


def said_before(chat: Chat, batch: Batch) -> list[Message]:
    """What was said just before, so that a bare "twice" can be understood."""
    first, last = batch.messages[0], batch.messages[-1]
    earlier = dialog_of(chat).filter(positioned_before(last.seq), thread=last.thread)
    earlier = earlier.exclude(ADDRESSED_OR_OPERATOR, seq__gte=first.seq)
    return in_order(earlier.order_by("-seq")[: CONTEXT_MESSAGES + len(batch.messages) - 1])


def _context(chat: Chat, before: list[Message], batch: Batch) -> list[str]:
    """Of a reply that has had its answer already, only the end is shown, where the bot asks its question."""
    lines = []
    for number, message in enumerate(before):
        text = words_of(chat, message, _shortened)
        is_answered = message.role == Message.Role.ASSISTANT and any(later.addressed for later in before[number:])
        if is_answered and len(text) > ENDING_CHARACTERS:
            text = f"… {text[-ENDING_CHARACTERS:]}"
        lines.append(f"{_heading(chat, message, batch)}: {text}")
    return lines


def _labels(layout: Layout, lines: list[Line]) -> list[str]:
    return list(dict.fromkeys([*(column.label for column in layout.columns), *(line.label for line in lines)]))


def _entry(line: Line, reading: Reading) -> str:
    about = f"[{reading.layout.names[line.slot.subject]}] " if line.slot.subject else ""
    fact = None if line.slot.day else reading.sheet.get(line.slot)
    remark = _since(fact.said if fact else None, reading.day)
    if line.slot in reading.pinned:
        remark = " (pinned by the owner; never change it)"
    return f"{about}{line.label}{remark}: {line.value or EMPTY}"


def _since(day: date | None, today: date) -> str:
    """A member's edit, or a fact from another chat, can be younger than the messages that are being caught up on."""
    return "" if day is None else f" (since {day})" if day <= today else " (newer than the messages)"


def _new_message(chat: Chat, message: Message, batch: Batch) -> str:
    heading, text = _heading(chat, message, batch), words_of(chat, message, one_line)
    if message.quote:
        heading += f' (replying to "{_shortened(message.quote)}")'
    if batch.correction:
        heading += f' (edited; it used to say "{one_line(batch.correction.old_text)}")'
    return f"{heading}: {text}"


def _heading(chat: Chat, message: Message, batch: Batch) -> str:
    local = chat.time_of(message)
    when = local.strftime("%H:%M" if local.date() == batch.day else "%Y-%m-%d %H:%M") if local else ""
    return f"{when} {speaker_of(chat, message)}".strip()


def _shortened(text: str) -> str:
    text = one_line(text)
    if len(text) <= CONTEXT_CHARACTERS:
        return text
    half = CONTEXT_CHARACTERS // 2  # The end is kept too: that is where the bot asks its question.
    return f"{text[:half]} … {text[-half:]}"
