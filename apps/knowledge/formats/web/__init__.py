"""Reads the text that a browser shows of a web page. No script is run, and nothing is fetched."""

import re
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import urljoin

from selectolax.lexbor import LexborHTMLParser, LexborNode

from apps.core.text import one_line
from apps.knowledge.formats import marks
from apps.knowledge.formats.grids import MOST_COLUMNS, Cell, GridRow, blocks_of, flattened
from apps.knowledge.formats.numerals import numeral
from apps.knowledge.formats.passages import Block, Table
from apps.knowledge.formats.web.inline import field_text, formula, picture_text
from apps.knowledge.formats.web.looks import looks_of
from apps.knowledge.formats.web.saved import SavedPage, saved_page

_UNSEEN = {"script", "style", "template", "noframes", "title", "datalist", "rp", "rt"}
# The parser acts as a browser without scripts, and would move such text from the head into the body.
_NO_SCRIPT = re.compile(r"<noscript\b.*?</noscript>", re.IGNORECASE | re.DOTALL)
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "center", "dd", "details", "dialog", "div", "dl", "dt", "fieldset"),
    *("figcaption", "figure", "footer", "form", "header", "hr", "legend", "li", "main", "menu", "nav", "ol", "p"),
    *("pre", "section", "summary", "table", "ul", "h1", "h2", "h3", "h4", "h5", "h6"),
}
_MARKS = {"s": "struck", "strike": "struck", "del": "struck", "sup": "raised", "sub": "lowered", "super": "raised"}
_FORMS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_FORMS |= {f"{case}-{name}": f"{case}Letter" for case in ("lower", "upper") for name in ("alpha", "latin")}
_FORMS |= {"lower-roman": "lowerRoman", "upper-roman": "upperRoman"}


def web_blocks(content: bytes) -> list[Block | Table]:
    return page_blocks(saved_page(content))


def page_tree(html: str) -> LexborHTMLParser:
    return LexborHTMLParser(_NO_SCRIPT.sub("", html))


def page_blocks(page: SavedPage) -> list[Block | Table]:
    tree = page_tree(page.html)
    if tree.body is None:
        return []
    base, canonical = (tree.css_first(one) for one in ("base[href]", "link[rel=canonical]"))
    address = page.address or (canonical and canonical.attributes.get("href")) or ""
    address = _absolute(address, (base and base.attributes["href"]) or "")
    blocks = _Reader(looks_of(tree, page.style_sheets), address).read(tree.body)
    title = one_line(found.text()) if (found := tree.css_first("head > title")) else ""
    return [Block(title), *blocks] if blocks and title not in flattened(blocks[:50]) else blocks


class _Reader:
    def __init__(self, looks: dict[int, dict[str, str]], address: str) -> None:
        self._looks, self._address = looks, address
        self._blocks: list[Block | Table] = []
        self._parts: list[tuple[str, str]] = []  # Of the paragraph being read, each with its mark.
        self._label = ""  # A list item's number, until its first words come.

    def read(self, node: LexborNode, mark: str = "") -> list[Block | Table]:
        self._children(node, mark)
        self._end_paragraph()
        return self._blocks

    def _inner(self, node: LexborNode, mark: str) -> list[Block | Table]:
        if self._look(node).get("visibility") == "hidden":
            return []
        return _Reader(self._looks, self._address).read(node, self._mark(node, mark))

    def _children(self, node: LexborNode, mark: str) -> None:
        labels = self._labels(node) if node.tag in ("ol", "ul") else {}
        is_row = self._look(node).get("display", "").endswith(("flex", "grid"))
        for child in node.iter(include_text=True):
            if child.is_text_node:
                self._parts.append((re.sub(r"[\s\u200b]+", " ", child.text()).replace("\xad", ""), mark))
            elif self._is_shown(child) and self._look(child).get("visibility") != "hidden":
                if child.mem_id in labels:
                    self._end_paragraph()
                    self._label += labels[child.mem_id]
                self._element(child, self._mark(child, mark))
                if child.mem_id in labels:
                    self._label = ""
                self._parts.append((" " * is_row, mark))

    def _element(self, node: LexborNode, mark: str) -> None:
        tag, display = node.tag or "", self._look(node).get("display", "")
        is_block = tag in _BLOCKS or display in ("block", "flex", "grid", "list-item")
        if is_block:
            self._end_paragraph()
        start = len(self._blocks), len(self._parts)
        match tag:
            case "br":
                self._parts.append(("\n", ""))
            case "table":
                caption = [one for child in self._shown(node, "caption") for one in self._inner(child, mark)]
                self._blocks += blocks_of(list(self._rows(node, self._mark(node, mark))), flattened(caption))
            case "h1" | "h2" | "h3" | "h4" | "h5" | "h6":
                self._add(Block(flattened(self._inner(node, mark)), level=int(tag[1])))
            case "pre" if not node.css_first("a, br, s, del, sup, [hidden], [style]"):
                self._add(Block(node.text()))
            case "math":
                self._parts.append((formula(node), mark))
            case "img" | "svg":
                self._parts.append((picture_text(node), ""))
            case "input" | "select":
                self._parts.append((f" {field_text(node)} ", ""))
            case "iframe" | "embed" | "object" | "video" | "audio" | "canvas":
                self._parts.append((f" {marks.OBJECT}{self._link('', node.attributes.get('src'))} ", ""))
            case _:
                self._children(node, mark)
        if tag == "a":
            text = "".join(text for text, _ in self._parts[start[1] if len(self._blocks) == start[0] else 0 :])
            self._parts.append((self._link(text, node.attributes.get("href")), ""))
        if is_block:
            self._end_paragraph()
        elif tag in ("button", "label") or display in ("inline-block", "table-cell"):
            self._parts.append((" ", mark))

    def _end_paragraph(self) -> None:
        lines, self._parts = marks.joined(self._parts).split("\n"), []
        self._add(Block("\n".join(filter(None, map(one_line, lines)))))

    def _add(self, block: Block) -> None:
        if block.text.strip():
            self._blocks.append(Block(self._label + block.text, level=block.level))
            self._label = ""

    def _rows(self, table: LexborNode, mark: str) -> Iterator[GridRow]:
        groups = sorted(self._shown(table, "thead", "tbody", "tfoot"), key=lambda one: one.tag == "tfoot")
        for group in groups:
            hanging: dict[int, tuple[Cell, int]] = {}  # By column: a cell from above, and the row that it ends before.
            rows = self._shown(group, "tr")
            for at, row in enumerate(rows):
                places = {column: cell for column, (cell, end) in hanging.items() if end > at}
                nodes, column = self._shown(row, "td", "th"), 0
                for node in nodes:
                    while column in places:
                        column += 1
                    cell, down = Cell(self._inner(node, self._mark(row, mark))), _number(node, "rowspan", 1)
                    for covered in range(column, column + min(max(_number(node, "colspan", 1), 1), MOST_COLUMNS)):
                        places[covered], hanging[covered] = cell, (cell, at + (down or len(rows)))
                cells = [places.get(column) or Cell() for column in range(max(places, default=-1) + 1)]
                yield GridRow(cells, is_heading=group.tag == "thead" or _is_heading(nodes))

    def _labels(self, node: LexborNode) -> dict[int, str]:
        """What stands before each item of a list."""
        items = self._shown(node, "li")
        if node.tag == "ul":
            return {item.mem_id: "- " for item in items}
        step = -1 if "reversed" in node.attributes else 1
        form = _FORMS.get(self._look(node).get("list-style-type") or node.attributes.get("type") or "", "decimal")
        count, labels = _number(node, "start", len(items) if step < 0 else 1) - step, {}
        for item in items:
            count = _number(item, "value", count + step)
            labels[item.mem_id] = f"{numeral(count, form)}. "
        return labels

    def _link(self, text: str, address: str | None) -> str:
        is_here = not address or address.startswith("#")
        return "" if is_here else marks.address_after(text, _absolute(self._address, address or ""))

    def _shown(self, node: LexborNode, *tags: str) -> list[LexborNode]:
        return [child for child in node.iter() if child.tag in tags and self._is_shown(child)]

    def _is_shown(self, node: LexborNode) -> bool:
        if not node.is_element_node or node.tag in _UNSEEN:
            return False
        is_closed = "hidden" in node.attrs or (node.tag == "dialog" and "open" not in node.attrs)
        return self._look(node).get("display", "none" if is_closed else "") != "none"

    def _mark(self, node: LexborNode, outer: str) -> str:
        look = self._look(node)
        if outer == "struck" or "line-through" in look.get("text-decoration", ""):
            return "struck"
        return _MARKS.get(node.tag or "") or _MARKS.get(look.get("vertical-align", ""), outer)

    def _look(self, node: LexborNode) -> dict[str, str]:
        return self._looks.get(node.mem_id, {})


def _is_heading(cells: list[LexborNode]) -> bool | None:
    """A row such as "Weight | 12 kg", with a heading only at its start, names no columns."""
    tags = [cell.tag for cell in cells if cell.text().strip()]
    if "td" not in tags:
        return bool(tags) or None
    return False if tags == ["th", "td"] else None


def _number(node: LexborNode, name: str, default: int) -> int:
    return int(found[0]) if (found := re.match(r"\s*-?[0-9]{1,6}", node.attributes.get(name) or "")) else default


def _absolute(base: str, address: str) -> str:
    with suppress(ValueError):
        return urljoin(base, address.strip())
    return address
