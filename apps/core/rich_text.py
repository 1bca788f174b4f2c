"""The words of Telegram's rich messages. The Bot API, exports and Telethon each name their parts differently."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import Any

from apps.core.formatting import Node, nodes, with_marks
from apps.core.shared_things import in_words

MOST_COLUMNS = 20  # Telegram's limit.

_WORDS = ("text", "texts", "expression", "source", "formula", "alternative_text", "alt")
_ABOVE = ("title", "summary", "author", "description")
_WITHIN = ("block", "blocks", "cover", "articles", "buttons", "channel")
_QUOTES = ("blockquote", "blockquoteblocks", "pullquote", "quote", "embedpost")
_MEDIA = {kind: kind for kind in ("photo", "video", "animation", "audio", "document", "embed", "unsupported")}
_MEDIA |= {"voicenote": "voice", "file": "document", "map": "location", "inputmap": "location"}


def words_in(node: Any) -> str:
    """One block a line. Media is named, so that a message that holds nothing else is not taken for an empty one."""
    if isinstance(node, list):
        return "\n".join(filter(None, map(words_in, node)))
    if not isinstance(node, dict):
        return ""
    kind, caption = _kind_of(node), node.get("caption")
    lines = [
        f"[{_MEDIA[kind]}] {_place(node)}".strip() if kind in _MEDIA else "",
        *(_inline(node.get(key)) for key in _ABOVE),
        _inline(node),
        *_table(node),
        *(words_in(node.get(key)) for key in _WITHIN),
        *(_list(node) if kind.endswith("list") else [words_in(node.get("items"))]),
        _inline(caption),
        *(_inline(one.get("credit")) for one in nodes([caption, node])),
        "…" if node.get("part") else "",
    ]
    words = "\n".join(filter(None, lines))
    return textwrap.indent(words, "> ") if kind in _QUOTES else words


def _kind_of(node: Node) -> str:
    """Telethon's "PageBlockEmbedPost" and an export's "embed_post" are both "embedpost"."""
    name = str(node.get("_") or node.get("type")).replace("PageBlock", "").removeprefix("Text")
    return name.lower().replace("_", "")


def _inline(node: Any) -> str:
    if isinstance(node, list):
        return "".join(map(_inline, node))
    if not isinstance(node, dict):
        return node if isinstance(node, str) else ""
    words = with_marks(node, _inline(next(filter(None, map(node.get, _WORDS)), "")))
    return f"^{words}" if words and _kind_of(node) == "superscript" else words  # Or 10³ would become 103.


def _place(node: Node) -> str:
    point = next(iter(nodes([node.get("location"), node.get("geo")])), node)
    return in_words("location", {"latitude": point.get("lat"), "longitude": point.get("long")} | point)


def _number(node: Node, key: str, default: int) -> int:
    try:
        return int(node[key])
    except (KeyError, TypeError, ValueError, OverflowError):
        return default


def _list(node: Node) -> Iterator[str]:
    """The Bot API gives each item's label. Elsewhere the numbers may have to be counted."""
    items, step = nodes(node.get("items")), -1 if node.get("reversed") else 1
    is_ordered = _kind_of(node) == "orderedlist" or node.get("kind") == "ordered"
    number = _number(node, "start", len(items) if step < 0 else 1)
    for item in items:
        number = _number(item, "value", number)
        counted = f"{_inline(item.get('num')).rstrip('.') or number}." if is_ordered else "•"
        label = f"{_inline(item.get('label')) or counted} {_checkbox(item)}".strip()
        words = words_in(item).replace("\n", "\n  ")
        # A quotation is told from the sender's own words only at the start of a line.
        yield f"{label}\n  {words}" if words.startswith(">") else f"{label} {words}"
        number += step


def _checkbox(item: Node) -> str:
    if item.get("is_checked") or item.get("checked") or item.get("task_state") == "checked":
        return "[x]"
    return "[ ]" if item.get("has_checkbox") or item.get("checkbox") or item.get("task_state") == "unchecked" else ""


def _table(node: Node) -> Iterator[str]:
    """A merged cell leaves empty ones in the places that it covers, so that each value stays in its column."""
    rows = node.get("cells") or [row.get("cells") for row in nodes(node.get("rows"))]
    covered_until = Counter[int]()  # By column, the first row that no cell from above covers.
    for number, row in enumerate(rows if isinstance(rows, list) else []):
        texts: list[str] = []
        for cell in row if isinstance(row, list) else []:
            while covered_until[len(texts)] > number:
                texts.append("")
            spans = cell if isinstance(cell, dict) else {}
            width = max(1, min(_number(spans, "colspan", 1), MOST_COLUMNS - len(texts)))
            for text in [" ".join(_inline(cell).splitlines()), *[""] * (width - 1)]:
                if len(texts) < MOST_COLUMNS:
                    covered_until[len(texts)] = number + _number(spans, "rowspan", 1)
                texts.append(text)
        yield " | ".join(texts)
