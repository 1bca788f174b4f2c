"""A model's Markdown as Telegram messages: text with entities, split at natural breaks."""

import bisect
import itertools
import re
from dataclasses import dataclass, field
from typing import Any

from apps.core.markdown.layout import Span, lay_out

LONGEST_PART = 4096  # UTF-16 code units, which are also what entities are measured in.
MOST_ENTITIES = 100  # Telegram ignores a message's entities beyond this number.

_BREAKS = [re.compile(pattern) for pattern in (r"\n\s*\n", r"\n", r"[.!?…]\s", r"\s")]
_DETAILS = {"text_link": "url", "pre": "language"}

Entity = dict[str, Any]


@dataclass(frozen=True)
class Part:
    text: str
    entities: list[Entity] = field(default_factory=list)

    @property
    def plain(self) -> str:
        """The text to send if Telegram refuses the entities. It shows the addresses, and what is struck out."""
        units, start, pieces = self.text.encode("utf-16-le"), 0, []
        for offset, written in sorted(mark for entity in self.entities for mark in _written_out(entity)):
            pieces += [units[2 * start : 2 * offset].decode("utf-16-le"), written]
            start = offset
        return "".join(pieces) + units[2 * start :].decode("utf-16-le")


def render(markdown: str) -> list[Part]:
    formatted = lay_out(markdown)
    units = _offsets(formatted.text)
    entities = [
        {"offset": units[span.start], "length": units[span.end] - units[span.start]} | _kind_of(span, formatted.text)
        for span in formatted.spans
    ]
    return split(formatted.text, entities)


def split(text: str, entities: list[Entity] | None = None) -> list[Part]:
    ahead = sorted(entities or [], key=lambda entity: entity["offset"])
    units, parts, start = _offsets(text), [], 0
    while start < len(text):
        ahead = [entity for entity in ahead if entity["offset"] + entity["length"] > units[start]]
        end = _break_before(text, start, bisect.bisect_right(units, _limit(units[start], ahead)) - 1)
        # Telegram trims blank edges itself, and would then refuse an entity that ends beyond the text.
        first, last = end - len(text[start:end].lstrip("\n")), start + len(text[start:end].rstrip())
        if first < last:
            parts.append(Part(text[first:last], _clipped(ahead[:MOST_ENTITIES], units[first], units[last])))
        start = end
    return parts


def _kind_of(span: Span, text: str) -> Entity:
    if span.kind == "text_link" and span.detail == text[span.start : span.end]:
        return {"type": "url"}
    return {"type": span.kind} | ({_DETAILS[span.kind]: span.detail} if span.detail else {})


def _offsets(text: str) -> list[int]:
    return [0, *itertools.accumulate(2 if ord(character) > 0xFFFF else 1 for character in text)]


def _written_out(entity: Entity) -> list[tuple[int, str]]:
    start, end = entity["offset"], entity["offset"] + entity["length"]
    if entity["type"] == "strikethrough":
        return [(start, "~~"), (end, "~~")]
    return [(end, f" ({entity['url']})")] if "url" in entity else []


def _limit(start: int, ahead: list[Entity]) -> int:
    """The offset by which a part must end, so that Telegram shows all its entities and its plain form fits too."""
    limit = start + LONGEST_PART
    for number, entity in enumerate(ahead):
        if entity["offset"] >= limit:
            break
        limit -= sum(_offsets(written)[-1] for _, written in _written_out(entity))
        if number == MOST_ENTITIES or entity["offset"] >= limit:
            return max(int(entity["offset"]), start + 2)
    return max(limit, start + 2)


def _break_before(text: str, start: int, limit: int) -> int:
    if limit == len(text):
        return limit
    # An early break is better than one inside a long address.
    for pattern, earliest in [*((pattern, (start + limit) // 2) for pattern in _BREAKS), (_BREAKS[-1], start)]:
        if found := list(pattern.finditer(text, earliest, limit)):
            return found[-1].end()
    return limit


def _clipped(entities: list[Entity], start: int, end: int) -> list[Entity]:
    spans = (
        (entity, max(entity["offset"], start), min(entity["offset"] + entity["length"], end)) for entity in entities
    )
    return [entity | {"offset": left - start, "length": right - left} for entity, left, right in spans if left < right]
