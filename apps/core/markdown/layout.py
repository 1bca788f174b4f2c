"""Markdown laid out for a narrow chat: plain text, and the spans of it that are formatted."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile, zip_longest

from markdown_it.token import Token

from apps.core.markdown.parser import parse

PHONE_WIDTH = 32  # Characters of fixed width.
RULE = "———"

_KINDS = {"strong": "bold", "heading": "bold", "em": "italic", "s": "strikethrough", "link": "text_link"}
_KINDS |= {"spoiler": "spoiler", "blockquote": "blockquote"}


@dataclass(frozen=True)
class Span:
    kind: str  # As Telegram names its entities.
    start: int
    end: int
    detail: str = ""  # A link's address, or the language of a block of code.


@dataclass
class Formatted:
    """Spans nest, and never inside one of their own kind."""

    text: str = ""
    spans: list[Span] = field(default_factory=list)

    def marked(self, kind: str, detail: str = "") -> "Formatted":
        inner = [span for span in self.spans if span.kind != kind]
        return Formatted(self.text, [Span(kind, 0, len(self.text), detail), *inner]) if self.text.strip() else self


def lay_out(markdown: str) -> Formatted:
    laid_out = _flow(iter(parse(markdown)))
    return laid_out if laid_out.text.strip() else Formatted(markdown)


def _flow(tokens: Iterator[Token]) -> Formatted:
    pieces: list[Formatted] = []
    opened: list[tuple[str, int, str]] = []  # Each span's kind, or "" inside its own kind; its first piece; its detail.
    kinds: set[str] = set()
    gap, depth = "", 0
    for token in tokens:
        name, piece = token.type.removesuffix("_open").removesuffix("_close"), None
        if name in _KINDS and token.nesting > 0:
            pieces.append(Formatted(gap))
            gap, kind = "", _KINDS[name]
            opened.append(("" if kind in kinds else kind, len(pieces), str(token.attrs.get("href", ""))))
            kinds.add(kind)
        elif name in _KINDS:
            kind, first, detail = opened.pop()
            if kind:
                pieces[first:] = [_joined(pieces[first:]).marked(kind, detail)]
                kinds.remove(kind)
        elif name.endswith("_list"):
            depth += token.nesting
        elif token.type == "list_item_open":
            piece = Formatted(f"{'   ' * (depth - 1) if gap else ''}{token.markup} ")
        elif token.type == "table_open":
            piece = _table(list(_rows(tokens)))
        elif token.type in ("code_block", "code_inline"):
            piece = Formatted(token.content).marked("pre" if token.type == "code_block" else "code", token.info)
        elif token.type in ("text", "hr", "hardbreak"):
            piece = Formatted({"hr": RULE, "hardbreak": "\n"}.get(token.type, token.content))
        if piece:
            pieces += [Formatted(gap), piece]
            gap = ""
        if token.type in ("code_block", "hr", "table_open") or (token.block and token.nesting < 0):
            gap = _gap_after(token, gap, depth)
    return _joined(pieces)


def _gap_after(block: Token, gap: str, depth: int) -> str:
    if not depth or (block.type == "paragraph_close" and not block.hidden):
        return "\n\n"
    return gap or "\n"


def _rows(tokens: Iterator[Token]) -> Iterator[list[Formatted]]:
    row: list[Formatted] = []
    for token in takewhile(lambda token: token.type != "table_close", tokens):
        if token.type == "td_open":
            row.append(_flow(takewhile(lambda token: token.type != "td_close", tokens)))
        elif token.type == "tr_close":
            yield row
            row = []


def _table(rows: list[list[Formatted]]) -> Formatted:
    """A grid if it fits a phone, else each cell after its heading. Plain rows, if those would be twice as long."""
    head, *body = rows
    lines = [_joined(row, " | ") for row in rows]
    plain = _joined([lines[0].marked("bold"), *lines[1:]], "\n")
    most = 2 * len(plain.text) + 100
    widths = [1] * max(map(len, rows))
    for row in rows:
        widths[: len(row)] = [max(width, len(cell.text)) for width, cell in zip(widths, row, strict=False)]
    width = sum(widths) + 3 * (len(widths) - 1)
    if width <= PHONE_WIDTH and width * len(rows) <= most and all(one.kind in ("bold", "code") for one in plain.spans):
        grid = (" | ".join(cell.text.ljust(size) for cell, size in zip(row, widths, strict=False)) for row in rows)
        return Formatted("\n".join(line.rstrip() for line in grid)).marked("pre")
    # An address in a heading would be repeated with it.
    headings = sum(len(cell.text) + sum(len(span.detail) for span in cell.spans) + 1 for cell in head)
    is_wide = len(head) > 2 and any(len(line.text) > PHONE_WIDTH for line in lines[1:])
    if is_wide and len(plain.text) + headings * (len(body) - 1) <= most:
        return _joined((_record(head, row) for row in body), "\n\n")
    return plain


def _record(head: list[Formatted], row: list[Formatted]) -> Formatted:
    pairs = zip_longest(head, row, fillvalue=Formatted())
    first, *rest = (_joined([name, cell], ": ") if name.text else cell for name, cell in pairs)
    return _joined([first.marked("bold"), *rest], "\n")


def _joined(pieces: Iterable[Formatted], glue: str = "") -> Formatted:
    texts, spans, length = [], [], 0
    for piece in pieces:
        spans += [replace(span, start=span.start + length, end=span.end + length) for span in piece.spans]
        texts.append(piece.text)
        length += len(piece.text) + len(glue)
    return Formatted(glue.join(texts), spans)
