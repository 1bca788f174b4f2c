"""A model's Markdown as Telegram messages: text with entities, split at natural breaks."""

import bisect
import itertools
import re
from dataclasses import dataclass, field
from typing import Any

import pyromark
import telegramify_markdown

LONGEST_PART = 4096  # UTF-16 code units, which are also what entities are measured in.
MOST_ENTITIES = 100  # Telegram ignores a message's entities beyond this number.

_BREAKS = [re.compile(pattern) for pattern in (r"\n\s*\n", r"\n", r"[.!?…]\s", r"\s")]
_WEB_LINK = re.compile(r"https?://\S+$|mailto:\S+$", re.IGNORECASE)

Entity = dict[str, Any]


@dataclass(frozen=True)
class Part:
    text: str
    entities: list[Entity] = field(default_factory=list)


def render(markdown: str) -> list[Part]:
    try:
        text, entities = telegramify_markdown.convert(_keep_literals(markdown))
    except (RecursionError, ValueError, LookupError):  # The library's LaTeX parser raises on some malformed input.
        return split(markdown)
    for entity in entities:
        if entity.url and entity.url.startswith("www."):
            entity.url = f"https://{entity.url}"
    kept = [entity.to_dict() for entity in entities if entity.url is None or _WEB_LINK.match(entity.url)]
    return split(text, kept) or split(markdown)


def split(text: str, entities: list[Entity] | None = None) -> list[Part]:
    entities = sorted(entities or [], key=lambda entity: entity["offset"])
    units = [0, *itertools.accumulate(2 if ord(character) > 0xFFFF else 1 for character in text)]
    parts, start = [], 0
    while start < len(text):
        limit = units[start] + LONGEST_PART
        ahead = [entity for entity in entities if entity["offset"] + entity["length"] > units[start]]
        if len(ahead) > MOST_ENTITIES:
            limit = min(limit, max(ahead[MOST_ENTITIES]["offset"], units[start] + 2))
        end = _break_before(text, start, bisect.bisect_right(units, limit) - 1)
        # Telegram trims blank edges itself, and would then refuse an entity that ends beyond the text.
        first, last = end - len(text[start:end].lstrip("\n")), start + len(text[start:end].rstrip())
        if first < last:
            parts.append(Part(text[first:last], _clipped(ahead, units[first], units[last])))
        start = end
    return parts


def _break_before(text: str, start: int, limit: int) -> int:
    if limit == len(text):
        return limit
    for pattern in _BREAKS:
        if found := list(pattern.finditer(text, (start + limit) // 2, limit)):
            return found[-1].end()
    return limit


def _clipped(entities: list[Entity], start: int, end: int) -> list[Entity]:
    spans = (
        (entity, max(entity["offset"], start), min(entity["offset"] + entity["length"], end)) for entity in entities
    )
    return [entity | {"offset": left - start, "length": right - left} for entity, left, right in spans if left < right]


def _keep_literals(markdown: str) -> str:
    """Escape what Markdown would swallow though the model meant it as text: `List<String>`, `2*3*4`, `a || b`."""
    if not re.search(r"[<*]| \|\| ", markdown):
        return markdown
    source, escapes, in_code = markdown.encode(), set(), False
    for event, span in pyromark.events_with_range(markdown):
        start, end = span["start"], span["end"]
        match event:
            case {"Html": _} | {"InlineHtml": _}:
                escapes |= {start + found.start() for found in re.finditer(b"<", source[start:end])}
            case {"Text": _} if not in_code:
                escapes |= {start + found.start() for found in re.finditer(rb"(?<= )\|\| ", source[start:end])}
            case {"Start": {"CodeBlock": _}} | {"End": "CodeBlock"}:
                in_code = "Start" in event
            case {"Start": "Emphasis"} if start and re.match(rb"[\w)]\*[\w(]", source[start - 1 : start + 2]):
                escapes |= {start, end - 1}
    edges = [0, *sorted(escapes), len(source)]
    return b"\\".join(source[left:right] for left, right in itertools.pairwise(edges)).decode()
