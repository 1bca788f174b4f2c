"""When memory would pass its cap, the model shortens it. Code never cuts a fact."""

import re
from dataclasses import replace
from datetime import date

from pydantic import BaseModel, ConfigDict

from apps.billing.metering import Caller
from apps.core.prompts import render_prompt
from apps.core.text import one_line
from apps.core.words import stems
from apps.llm.answers import list_schema, object_schema
from apps.llm.client import ask_for_json
from apps.llm.errors import Unusable
from apps.memory import sheet as sheets
from apps.memory.estimates import MARK, is_estimate
from apps.memory.proposals import Situation
from apps.memory.sheet import CAP, Changes, Line, Sheet

TARGET = CAP * 3 // 4  # Leaves room, so that the next message does not need another compaction.
TRIES = 2
LEAST_KEPT = 1 / 3

# A capitalised word that opens a sentence counts as a name only if it is the whole item.
_NUMBER_OR_NAME = re.compile(r"\d+|(?<=[^.!?]\s)[A-ZА-ЯЁ]\w{2,}|^[A-ZА-ЯЁ]\w{2,}(?=[,;]|$)")

_SCHEMA = object_schema(
    shortened=list_schema(
        object_schema(id={"type": "integer"}, absorbs=list_schema({"type": "integer"}), value={"type": "string"})
    )
)


class Shortened(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: int
    value: str
    absorbs: list[int] = []


class Compaction(BaseModel):
    shortened: list[Shortened]


def within_cap(caller: Caller, changes: Changes, situation: Situation) -> Changes:
    """Returns `changes` plus the shortenings that keep each affected day within the cap, or raises Unusable."""
    sheet, layout, today = situation.sheet, situation.layout, situation.day
    for day in sorted({today, *(slot.day for slot in changes if slot.day)}) if any(changes.values()) else ():
        after = sheets.changed(sheet, changes)
        if sheets.size_on(day, after, layout) > CAP:
            changes = changes | _shortened(caller, day, after, situation)
    return changes


def _shortened(caller: Caller, day: date, sheet: Sheet, situation: Situation) -> Changes:
    """Asks the model to shorten memory, and retries if a merge loses a note. A note lost twice stays unmerged."""
    layout = situation.layout
    lines = [line for line in sheets.filled(sheets.lines_on(day, sheet, layout)) if line.slot not in situation.pinned]
    material = "\n".join(
        f"[{n}] {sheets.as_text([line], layout)}".replace("\n", " ") for n, line in enumerate(lines, 1)
    )
    lost: list[int] = []
    for _ in range(TRIES):
        instructions = render_prompt(
            "compaction", size=sheets.size_on(day, sheet, layout), target=TARGET, lost=[*map(str, lost)]
        )
        answer = ask_for_json(caller, instructions=instructions, material=material, schema=_SCHEMA, shape=Compaction)
        changes, lost = compacted(sheet, lines, answer)
        if not lost:
            break
    if sheets.size_on(day, sheets.changed(sheet, changes), layout) > CAP:
        raise Unusable("memory_full")
    return changes


def compacted(sheet: Sheet, lines: list[Line], answer: Compaction) -> tuple[Changes, list[int]]:
    """Turns the answer into changes: a line may be reworded or absorb notes about the same person, but not vanish.

    Also returns the numbers of the lines that the answer claims to have merged, and left out.
    """
    waiting = dict(enumerate(lines, 1))
    changes: Changes = {}
    lost: list[int] = []
    for item in answer.shortened:
        line, value = waiting.pop(item.id, None), one_line(item.value)
        if line is None or not any(map(str.isalnum, value)):
            continue
        slot, fact = line.slot, sheet[line.slot]
        for number in item.absorbs:
            other = waiting.get(number)
            if not other or other.slot.field or (other.slot.subject, other.slot.day) != (slot.subject, slot.day):
                continue
            if not _is_kept(other, f"{line.shown_label} {value}"):
                lost.append(number)
                continue
            absorbed = sheet[waiting.pop(number).slot]
            said = max(filter(None, (fact.said, absorbed.said)), default=None)
            fact = replace(fact, sources=fact.sources | absorbed.sources, said=said)
            changes[other.slot] = None
        if is_estimate(fact.value) and not is_estimate(value):
            value = MARK + value
        changes[slot] = replace(fact, value=value)
    return changes, lost


def _is_kept(line: Line, merged: str) -> bool:
    """Whether the merged text keeps every number and name of the line, and enough of its other words."""
    words, own = stems(merged), stems(line.value)
    exact = stems(" ".join(_NUMBER_OR_NAME.findall(line.value)))
    return exact <= words and LEAST_KEPT * len(own) <= len(own & words)
