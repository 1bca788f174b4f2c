"""Cleaning and parsing a model's answers, and building JSON schemas for them."""

import json
import re
from collections.abc import Callable, Collection
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from apps.core.text import clean_json, clean_text
from apps.llm.errors import BadAnswer

Shape = TypeVar("Shape", bound=BaseModel)

# Called when a model call starts, with a function that returns the answer so far, so the text is joined only on demand.
Watcher = Callable[[Callable[[], str]], None]

# OpenAI allows a schema 1,000 enum values and limits their length. These leave room for an enum that is used twice.
MOST_CHOICES, CHOICES_LENGTH = 200, 7000

_NAMES = "(?:think|thinking|thought|reasoning)"
# Code is matched first and kept, so that an answer about these tags stays whole.
_CODE_OR_REASONING = re.compile(
    rf"(```.*?```|`[^`\n]*`)|<{_NAMES}>.*?(?:</{_NAMES}>|\Z)|(</{_NAMES}>)", re.DOTALL | re.IGNORECASE
)
_UNFINISHED_TAG = re.compile(r"</?[a-z]{0,9}\Z|<\|[a-z]{0,9}\|?\Z|<\|channel\|>[^<]{0,99}\Z", re.IGNORECASE)
# The channels of gpt-oss, which some servers pass on as text, with or without their tokens.
_HAS_CHANNELS = re.compile(r"\Aanalysis[A-ZА-Я]|(?<![` ])<\|(?:start|channel|message)\|>")
_ANALYSIS = re.compile(
    r"(?:<\|channel\|>analysis<\|message\|>|\Aanalysis(?=[A-ZА-Я]))"
    r".*?(?=<\|(?:end|start|channel)\|>|assistant(?:final|commentary)|\Z)",
    re.DOTALL,
)
_CHANNEL_TOKENS = re.compile(
    r"<\|start\|>[a-z]*|<\|channel\|>[a-z]*|<\|(?:message|return|call|constrain)\|>|assistant(?:final|commentary)"
)


def visible_text(raw: str) -> str:
    """The text without its reasoning, even when that never closes or its opening tag was part of the prompt."""
    if _HAS_CHANNELS.search(raw):
        raw = _CHANNEL_TOKENS.sub("", _ANALYSIS.sub("", raw)).replace("<|end|>", "\n\n")
    kept, position = [], 0
    for found in _CODE_OR_REASONING.finditer(raw):
        kept += [raw[position : found.start()], found[1] or ""]
        position = found.end()
        if found[2]:
            kept.clear()
    return clean_text("".join(kept) + raw[position:]).strip()


def visible_so_far(raw: str) -> str:
    return visible_text(_UNFINISHED_TAG.sub("", raw))


def parse_answer(text: str, shape: type[Shape]) -> Shape:
    """Read the JSON object in `text`. Without a response format, models wrap it in a fence or a sentence."""
    try:
        value, _ = json.JSONDecoder(strict=False).raw_decode(text, text.index("{"))
        return shape.model_validate(clean_json(value))
    except ValidationError:
        raise BadAnswer("The JSON does not fit the schema.") from None
    except (ValueError, RecursionError):
        raise BadAnswer("The answer is not JSON.") from None


def object_schema(**properties: dict[str, Any]) -> dict[str, Any]:
    """An object schema for strict structured output: every property is required, and no others are allowed."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def choice_schema(choices: Collection[str]) -> dict[str, Any]:
    """One of these texts, which people wrote. It is any text if a strict schema could not list them."""
    written = "".join(choices)
    fits = 0 < len(choices) <= MOST_CHOICES and len(written) <= CHOICES_LENGTH
    needs_no_escapes = written.isprintable() and not {'"', "\\"} & set(written)
    return {"type": "string", "enum": list(choices)} if fits and needs_no_escapes else {"type": "string"}


def list_schema(items: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": items}
