"""Cutting out the menus and footers that an earlier page already holds. This runs in the sandbox.

The first page that has one keeps it, since a footer often holds the opening hours.
"""

import hashlib
import re
from collections.abc import Collection

from selectolax.lexbor import LexborNode

from apps.core.text import one_line

SHORTEST = 12
SHORTEST_AT_AN_EDGE = 40
MOST_OF_A_PAGE = 200

_TAGS = {"nav", "header", "footer", "aside"}
_ROLES = {"navigation", "banner", "contentinfo", "complementary"}
_BOXES = {"div", "section", "ul", "ol", "table", "td", "center", "p", "form", *_TAGS}
_NAMED = re.compile(
    r"(?:^|\s)(?:(?:site|page|main|top|global|mobile|t)[-_]*)?"
    r"(?:header|footer|nav|navbar|navigation|menu|sidebar|cookie\S*)(?:\s|$)",
    re.IGNORECASE,
)


def cut_repeated(body: LexborNode, earlier: Collection[str]) -> list[str]:
    """Removes those whose digests are among the `earlier` ones, and returns the digests of those that stay."""
    kept, edges = [], _edges(body)
    waiting = [(child, False, False) for child in body.iter()]
    while waiting:
        node, in_menu, in_content = waiting.pop()
        if not node.is_element_node:
            continue
        role = node.attributes.get("role")
        in_content = in_content or node.tag in ("main", "article") or role == "main"
        in_menu = node.tag == "nav" or (not in_content and (in_menu or node.tag in _TAGS or role in _ROLES))
        if node.tag in _BOXES and len(text := _text(node)) >= SHORTEST:
            names = f"{node.attributes.get('id') or ''} {node.attributes.get('class') or ''}"
            is_around = not in_content and (node.mem_id in edges or _NAMED.search(names) or _is_links(node, text))
            if in_menu or is_around:
                if (digest := hashlib.sha256(text.encode()).hexdigest()[:12]) in earlier:
                    node.decompose()
                    continue
                kept.append(digest)
        waiting += ((child, in_menu, in_content) for child in node.iter())
    return list(dict.fromkeys(kept))[:MOST_OF_A_PAGE]


def _edges(body: LexborNode) -> set[int]:
    """The first and last boxes of the layout, where a site without telling names has its header and footer."""
    parts = [body]
    while len(parts) == 1:
        parts = [child for child in parts[0].iter() if child.is_element_node and _text(child)]
    boxes = (one for one in parts[:1] + parts[-1:] if one.tag in ("div", "table", "center"))
    return {one.mem_id for one in boxes if len(_text(one)) >= SHORTEST_AT_AN_EDGE and not one.css_first("h1, main")}


def _is_links(node: LexborNode, text: str) -> bool:
    links = node.css("a[href]")
    return len(links) >= 3 and sum(len(_text(link)) for link in links) > 0.7 * len(text)


def _text(node: LexborNode) -> str:
    return one_line(node.text(separator=" "))
