"""A tool's result as text for the model."""

import json
from collections import Counter
from typing import Any

from apps.core.text import clean_text, one_line, shorten
from apps.llm.calls import Json

_LEFT_OUT = {"image": "image", "audio": "audio recording", "resource": "file"}


def in_words(result: Json) -> str:
    """`result` is a CallToolResult as the protocol writes it."""
    texts, left_out = [], Counter[str]()
    for block in result["content"]:
        if block["type"] == "resource_link":
            texts.append(f"Link: {shorten(one_line(block['name']), 200)} ({block['uri']})")
        elif (text := block.get("resource", block).get("text")) is not None:
            texts.append(text)
        else:
            left_out[_LEFT_OUT.get(block["type"], "attachment")] += 1
    if (structured := result.get("structuredContent")) is not None and not _repeats(structured, texts):
        texts.append(json.dumps(structured, ensure_ascii=False))
    if left_out:  # It goes first, since a long result is cut at its end.
        counts = ", ".join(f"{count} {kind}{'s' * (count > 1)}" for kind, count in left_out.items())
        texts.insert(0, f"[Left out of this result, and not shown to you or the user: {counts}.]")
    return clean_text("\n".join(texts)).strip()


def _repeats(structured: Any, texts: list[str]) -> bool:
    """Servers send a result twice, for older clients. The SDK's own wrap a value or a list as {"result": ...}."""
    values = [_parsed(text) for text in texts]
    wrapped = [structured["result"]] if isinstance(structured, dict) and list(structured) == ["result"] else []
    return any(one in (*texts, *values, texts, values) for one in (structured, *wrapped)) and bool(texts)


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
