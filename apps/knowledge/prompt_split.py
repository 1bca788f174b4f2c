"""Moving the parts of a long system prompt that matter only now and then into rules.

The model only picks and names lines. The rules are the owner's own words, so a bad answer loses nothing.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from django.utils.translation import gettext as _
from pydantic import BaseModel

from apps.billing.entitlements import require_plus
from apps.billing.metering import Caller
from apps.billing.models import Purpose
from apps.bots.causes import explain
from apps.bots.models import Bot
from apps.core.errors import Refusal
from apps.core.prompts import render_prompt
from apps.core.shares import ShareUsedUp
from apps.core.text import one_line, shorten, without_tokens
from apps.core.web import shares
from apps.knowledge.models import LONGEST_RULE, LONGEST_TITLE
from apps.llm.answers import list_schema, object_schema
from apps.llm.client import ask_for_json
from apps.llm.errors import ModelError

LONG_PROMPT = 2000
LONG_LINE = 300  # A longer line is split into sentences.
SECONDS = 50

_SENTENCE_END = re.compile(r"(?<=[.!?…] )(?=[A-ZА-ЯЁ])")
_SCHEMA = object_schema(
    rules=list_schema(object_schema(title={"type": "string"}, lines=list_schema({"type": "integer"})))
)


class Pick(BaseModel):
    title: str
    lines: list[int]


class Picks(BaseModel):
    rules: list[Pick]


@dataclass(frozen=True)
class Part:
    title: str
    lines: list[int]
    text: str


def propose_split(*, bot: Bot) -> list[Part]:
    require_plus(bot.workspace)
    try:
        with shares.prompt_splits.take(bot.workspace_id):
            picks = ask_for_json(
                Caller(bot.workspace, bot.id, None, Purpose.RULES),
                instructions=render_prompt("split"),
                material="\n".join(f"[{n}] {line.strip()}" for n, line in enumerate(_lines(bot.system_prompt), 1)),
                schema=_SCHEMA,
                shape=Picks,
                seconds=SECONDS,
            )
    except ShareUsedUp:
        raise Refusal(_("Too many prompts are being split just now. Try again in a minute."), code="busy") from None
    except ModelError as error:
        raise Refusal(explain(error.cause), code=error.cause) from None
    return parts_of(bot.system_prompt, picks.rules)


def parts_of(prompt: str, picks: Sequence[Pick]) -> list[Part]:
    """Turn the model's picks into rules. No line is used twice, and the first stays so that the prompt is not empty."""
    lines, parts = _lines(prompt), []
    free = set(range(2, len(lines) + 1))
    for pick in picks:
        numbers = sorted(free.intersection(pick.lines))
        text = "".join(lines[number - 1] for number in numbers).strip()
        if 0 < len(text) <= LONGEST_RULE:
            title = without_tokens(one_line(pick.title)) or shorten(one_line(text), 40)
            parts.append(Part(shorten(title, LONGEST_TITLE), numbers, text))
            free -= set(numbers)
    return parts


def prompt_without(prompt: str, parts: Collection[Part]) -> str:
    moved = {number for part in parts for number in part.lines}
    left = ""
    for number, line in enumerate(_lines(prompt), 1):
        if number not in moved:
            left += line
        elif breaks := max(line.count("\n"), len(left) - len(left.rstrip("\n"))):  # Keep the paragraph break.
            left = left.rstrip() + "\n" * breaks
    return left.strip()


def _lines(prompt: str) -> list[str]:
    """Split the prompt into lines, each with its trailing white space, so that joining them restores it."""
    lines = re.findall(r"[^\n]+\n*", "\n".join(line.rstrip() for line in prompt.split("\n")))
    return [piece for line in lines for piece in (_SENTENCE_END.split(line) if len(line) > LONG_LINE else [line])]
