"""The one parser of a model's Markdown. It removes only what is surely markup: all else stays as it was written.

So HTML, footnotes and reference links with their definitions are text.
"""

import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from apps.core.markdown.formulas import formula, formula_block
from apps.core.markdown.latex import as_text
from apps.core.markdown.literals import COMPARISON, NUMBER_SIGN, literal, unless
from apps.core.markdown.tables import table

LONGEST_ADDRESS = 2000

_DOMAIN = r"(?:[^\W_][\w-]*+\.)+[^\W_][\w-]*+"
_SPOILER = re.compile(r"(?<![\w|])\|\|(?=\S)([^|\n]++)(?<=\S)\|\|(?![\w|])")
_LANGUAGE = re.compile(r"[A-Za-z][A-Za-z0-9+#_-]{0,19}")
_NUMBER = re.compile(r"[$€£]?\d")
_BOXES = {"[ ] ": "☐ ", "[x] ": "☑ ", "[X] ": "☑ "}


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Whether it is an address of any kind, unlike the brackets of `a[i](x)`. See `web_address` for safety."""
        return bool(re.match(r"[A-Za-z][\w+.-]+:|[\w.~-]*/.|[\w.-]+\.[^\W\d]{2}", url))

    def normalizeLink(self, url: str) -> str:
        return url

    def normalizeLinkText(self, link: str) -> str:
        return link


def parse(markdown: str) -> list[Token]:
    """A flat list of tokens. Every link leads to the web, and a list item's `markup` is the marker to show."""
    blocks = _PARSER.parse(markdown)
    _choose_markers(blocks)
    tokens: list[Token] = []
    for block in blocks:
        if block.type == "inline":
            in_a_cell = tokens[-1].type == "td_open"
            inside = list(_with_addresses(_without_images(block.children or [])))
            for token in inside:
                if in_a_cell and token.type == "text":  # A cell has no other way to break a line.
                    token.content = re.sub(r" ?<br ?/?> ?", "; ", token.content)
            tokens += inside
        else:
            tokens += _code(block) if block.type in ("fence", "code_block") else [block]
    return tokens


def web_address(address: str) -> str:
    """The address as a link's target, or "" unless both a browser and Telegram would take it as one."""
    address = f"https://{address}" if address.startswith("www.") else address
    try:
        parts = urlsplit(address)
        is_web = parts.scheme in ("http", "https") and parts.port != 0 and re.fullmatch(_DOMAIN, parts.hostname or "")
    except ValueError:
        return ""
    is_plain = len(address) <= LONGEST_ADDRESS and address.isprintable() and " " not in address
    return address if is_web and is_plain else ""


def _text(content: str) -> Token:
    return Token("text", "", 0, content=content)


def _code(block: Token) -> list[Token]:
    code, info = block.content.rstrip().lstrip("\n"), block.info.strip()
    if info == "math" and code:
        return [Token("paragraph_open", "p", 1), _text(as_text(code)), Token("paragraph_close", "p", -1)]
    if not (code and _LANGUAGE.fullmatch(info)):
        code, info = f"{info}\n{code}".strip("\n"), ""
    return [Token("code_block", "pre", 0, content=code, info=info)]


def _without_images(tokens: list[Token]) -> Iterator[Token]:
    for token in tokens:
        if token.type == "image":
            yield Token("link_open", "a", 1, attrs={"href": token.attrs["src"], "title": token.attrs.get("title", "")})
            yield from _without_images(token.children or [])
            yield Token("link_close", "a", -1)
        else:
            yield _text(token.content) if token.type == "text_special" else token


def _with_addresses(tokens: Iterator[Token]) -> Iterator[Token]:
    """Writes out each link's title, and its address where that cannot be a link or is inside another."""
    opened: list[tuple[Token, str, list[str]]] = []
    for token in tokens:
        if token.type == "link_open":
            target = "" if any(one[1] for one in opened) else web_address(str(token.attrs["href"]))
            opened.append((token, target, []))
            yield from [Token("link_open", "a", 1, attrs={"href": target})] if target else []
        elif token.type == "link_close":
            link, target, words = opened.pop()
            address, label = str(link.attrs["href"]), "".join(words).strip()
            yield from [] if label else [_text(address)]
            yield from [token] if target else []
            shown = re.sub(r"\A(?:mailto|tel):", "", address)
            notes = [link.attrs.get("title"), "" if target or label in ("", address, shown) else shown]
            yield from (_text(f" ({note})") for note in notes if note)
        else:
            for _, _, words in opened:
                words.append(token.content)
            # Telegram cannot put code inside a link.
            yield _text(token.content) if opened and token.type == "code_inline" else token


def _choose_markers(blocks: list[Token]) -> None:
    """A bullet stays as written where it may be a sign: before a number, or in a list of pros and cons."""
    has_pluses = any(block.type == "bullet_list_open" and block.markup == "+" for block in blocks)
    lists: list[list[tuple[Token, str]]] = []
    for number, block in enumerate(blocks):
        if block.type.endswith("_list_open"):
            lists.append([])
        elif block.type == "list_item_open":
            words = blocks[number + 2].children if blocks[number + 1].type == "paragraph_open" else None
            first = words[0] if words and words[0].type == "text" else _text("")
            first.content = _BOXES.get(first.content[:4], first.content[:4]) + first.content[4:]
            lists[-1].append((block, first.content))
        elif block.type.endswith("_list_close"):
            items = lists.pop()
            numeric = any(_NUMBER.match(words) for _, words in items)
            is_sign = (has_pluses or numeric) if block.markup != "*" else (numeric and len(items) == 1)
            for item, _ in items:
                item.markup = item.info + item.markup if item.info or is_sign else "•"


def _spoiler(state: StateInline, silent: bool) -> bool:
    found = _SPOILER.match(state.src, state.pos, state.posMax)
    if not found or not re.search(r"[^\W\d]{3}|\A\d+\Z", found[1]):  # ||v|| is the length of a vector.
        return False
    if not silent:
        outer, (state.pos, state.posMax) = state.posMax, found.span(1)
        state.push("spoiler_open", "span", 1)
        state.md.inline.tokenize(state)
        state.push("spoiler_close", "span", -1)
        state.posMax = outer
    state.pos = found.end()
    return True


def _build() -> MarkdownIt:
    parser = _Parser("commonmark", {"html": False}).enable(["strikethrough", "table"])
    parser.disable(["reference", "lheading", "newline"])
    blocks, breaks = parser.block.ruler, ["paragraph", "blockquote"]
    blocks.at("table", table, {"alt": ["paragraph"]})
    blocks.at("blockquote", unless(COMPARISON, rules_block.blockquote), {"alt": [*breaks, "list"]})
    blocks.at("heading", unless(NUMBER_SIGN, rules_block.heading), {"alt": breaks})
    blocks.at("list", unless(None, rules_block.list_block), {"alt": breaks})
    blocks.before("table", "formula", formula_block, {"alt": breaks})
    for rule in (formula, literal, _spoiler):
        parser.inline.ruler.before("escape", rule.__name__, rule)
    parser.inline.add_terminator_char("|")
    return parser


_PARSER = _build()
