"""Text and Markdown. Both stay as they are written, but for tables and Markdown's headings."""

import re
from collections.abc import Iterator

import pyromark

from apps.core.decoding import decode
from apps.knowledge.formats.marks import address_after
from apps.knowledge.formats.passages import Block, Row, Table, Totals
from apps.knowledge.formats.web import page_blocks
from apps.knowledge.formats.web.saved import SavedPage

_PARAGRAPH_END = re.compile(r"\n{2,}")
_HEADING = re.compile(r"^#{1,6} \S", re.MULTILINE)
_CELL_END = re.compile(r"(?<!\\)\|")
_TABLE_TAG = re.compile(rb"<(/?)table\b[^>]*>", re.IGNORECASE)
# Without the first option, the last line of front matter would parse as a heading.
_OPTIONS = pyromark.Options.ENABLE_YAML_STYLE_METADATA_BLOCKS | pyromark.Options.ENABLE_TABLES


def plain_blocks(content: bytes, totals: Totals, extension: str) -> Iterator[Block | Table]:
    text = "\n".join(line.rstrip() for line in decode(content).split("\n"))
    is_markdown = extension in (".md", ".markdown") or (extension != ".txt" and bool(_HEADING.search(text)))
    source, position = _with_addresses(text) if is_markdown else text.encode(), 0
    for start, end, blocks in (*_structure(source, is_markdown), (len(source), len(source), [])):
        if start < position:  # Inside an HTML table that has been read.
            continue
        for paragraph in _PARAGRAPH_END.split(source[position:start].decode()):
            position += len(paragraph.encode())
            totals.share_read = position / (len(source) or 1)
            yield Block(paragraph)
        yield from blocks
        position = end


def _with_addresses(text: str) -> bytes:
    """A link such as [here][1] gets its address in place, since its definition may end up in another passage."""
    source, parts, position = text.encode(), [], 0
    for event, span in pyromark.events_with_range(text, options=_OPTIONS) if "]:" in text else ():
        match event:
            case {"Start": {"Link": {"link_type": "Reference" | "Collapsed" | "Shortcut", "dest_url": str(address)}}}:
                parts += [source[position : span["end"]], address_after("", address).encode()]
                position = span["end"]
    return b"".join([*parts, source[position:]])


def _structure(source: bytes, is_markdown: bool) -> Iterator[tuple[int, int, list[Block | Table]]]:
    """Yield each heading and table with its start and end offsets in bytes."""
    words: list[str] = []
    addresses: list[str] = []
    rows: list[list[str]] = []
    has_structure = is_markdown or b"|" in source
    for event, span in pyromark.events_with_range(source.decode(), options=_OPTIONS) if has_structure else ():
        start, end = span["start"], span["end"]
        match event:
            case {"Start": {"Heading": _}}:
                words, addresses = [], []
            case {"Text": str(text)} | {"Code": str(text)}:
                words.append(text)
            case "SoftBreak":
                words.append(" ")
            case {"Start": {"Link": {"link_type": "Inline", "dest_url": str(address)}}}:
                addresses.append(address_after("", address))
            case {"End": {"Heading": str(level)}} if is_markdown:
                yield start, end, [Block("".join(words + addresses), level=int(level[1]))]
            case {"Start": "TableHead" | "TableRow"}:
                rows.append(_cells(source[start:end].decode()))
            case {"End": "Table"}:
                yield start, end, [Table(rows[0], [Row(row) for row in rows[1:]])]
                rows = []
            case {"Start": "HtmlBlock"} if is_markdown and (table := _html_table(source, start, end)):
                yield start, table, page_blocks(SavedPage(source[start:table].decode()))


def _cells(row: str) -> list[str]:
    """The parser's own cells would leave out those past the last heading."""
    inside = re.sub(r"^\||(?<!\\)\|$", "", row.strip())
    return [cell.replace("\\|", "|") for cell in _CELL_END.split(inside)]


def _html_table(source: bytes, start: int, end: int) -> int | None:
    """Where the table ends that opens in this block. An empty line inside it ends the block, but not the table."""
    depth = 0
    for tag in _TABLE_TAG.finditer(source, start) if _TABLE_TAG.search(source, start, end) else ():
        if not (depth := depth + (-1 if tag[1] else 1)):
            return max(tag.end(), end)
    return None
