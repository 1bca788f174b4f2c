"""Telegram's rich messages, as the Bot API and exports give them."""

import textwrap
from typing import Any


def words_in(node: Any) -> str:
    """The words of a rich message, one block a line."""
    if isinstance(node, list):
        return "\n".join(filter(None, map(words_in, node)))
    if not isinstance(node, dict):
        return ""
    rows = node.get("cells")
    table = [" | ".join(map(_inline, row)) for row in rows if isinstance(row, list)] if isinstance(rows, list) else []
    inner = [words_in(node.get(key)) for key in ("blocks", "items")]
    around = [_inline(node.get(key)) for key in ("caption", "credit")]
    words = "\n".join(filter(None, [_inline(node.get("summary")), _inline(node), *table, *inner, *around]))
    return textwrap.indent(words, "> ") if node.get("type") in ("blockquote", "pullquote") else words


def _inline(node: Any) -> str:
    if isinstance(node, list):
        return "".join(map(_inline, node))
    if isinstance(node, dict):
        return _inline(node.get("text") or node.get("expression") or node.get("alternative_text"))
    return node if isinstance(node, str) else ""
