"""What a page's CSS hides, strikes out, raises or lowers, as it would on a wide screen."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import tinycss2
from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

_READ = {"display", "visibility", "text-decoration", "text-decoration-line", "vertical-align", "list-style-type"}
_OTHER_SCREENS = re.compile(r"print|max-width|width\s*<", re.IGNORECASE)
_INLINE = (1000, 0, 0)  # A style attribute outweighs any selector.


def looks_of(tree: LexborHTMLParser, style_sheets: list[str]) -> dict[int, dict[str, str]]:
    """The properties that matter to a reader, by the `mem_id` of their elements."""
    own = (one.text() for one in tree.css("style") if _applies(one.attributes.get("media") or ""))
    found: list[tuple[tuple[int, ...], str, str, list[LexborNode]]] = []
    for sheet in (*style_sheets, *own):
        for selector, declarations in _rules(tinycss2.parse_stylesheet(sheet, True, True)):
            with suppress(SelectolaxError):  # Browsers also skip a selector that they do not know.
                nodes = tree.css(selector)
                found += (((urgent, *_weight(selector)), name, value, nodes) for urgent, name, value in declarations)
    for node in tree.css("[style]"):
        declarations = _declarations(node.attributes["style"])
        found += (((urgent, *_INLINE), name, value, [node]) for urgent, name, value in declarations)
    looks: dict[int, dict[str, str]] = defaultdict(dict)
    for _, name, value, nodes in sorted(found, key=lambda one: one[0]):
        for node in nodes:
            looks[node.mem_id][name.removesuffix("-line")] = value
    return looks


def _rules(rules: list[Any]) -> Iterator[tuple[str, list[tuple[bool, str, str]]]]:
    for rule in rules:
        if rule.type == "at-rule" and rule.lower_at_keyword in ("media", "layer", "supports"):
            if rule.content and _applies(tinycss2.serialize(rule.prelude)):
                yield from _rules(tinycss2.parse_rule_list(rule.content, True, True))
        elif rule.type == "qualified-rule" and (declarations := _declarations(rule.content)):
            selectors = "".join("\n" if one == "," else one.serialize().replace("\n", " ") for one in rule.prelude)
            yield from ((selector.strip(), declarations) for selector in selectors.split("\n"))


def _declarations(source: Any) -> list[tuple[bool, str, str]]:
    return [
        (one.important, one.lower_name, tinycss2.serialize(one.value).strip().lower())
        for one in tinycss2.parse_blocks_contents(source or "")
        if one.type == "declaration" and one.lower_name in _READ
    ]


def _applies(media: str) -> bool:
    return any(not _OTHER_SCREENS.search(query) for query in media.split(","))


def _weight(selector: str) -> tuple[int, int, int]:
    return selector.count("#"), len(re.findall(r"[.\[:]", selector)), len(re.findall(r"(?:^|[\s>+~])\w", selector))
