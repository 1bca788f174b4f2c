"""Text and Markdown."""

import re
from collections.abc import Iterator

import pyromark

from apps.core.decoding import decode
from apps.knowledge.formats.passages import Block, Row, Table, Totals

_PARAGRAPH_END = re.compile(r"\n{2,}")
_TABLE = re.compile(r"\n?[^\n]*\n[ |:]*-[ :-]*\|[ |:-]*\n")
# Without this option, the last line of front matter would parse as a heading.
_FRONT_MATTER = pyromark.Options.ENABLE_YAML_STYLE_METADATA_BLOCKS


def plain_blocks(content: bytes, totals: Totals, *, markdown: bool) -> Iterator[Block | Table]:
    source = "\n".join(line.rstrip() for line in decode(content).split("\n")).encode()
    position = 0
    for start, end, heading in (*(_headings(source) if markdown else ()), (len(source), len(source), Block(""))):
        for paragraph in _PARAGRAPH_END.split(source[position:start].decode()):
            position += len(paragraph.encode())
            totals.share_read = position / (len(source) or 1)
            yield _table(paragraph) if _TABLE.match(paragraph) else Block(paragraph)
        yield heading
        position = end


def _table(text: str) -> Table:
    headings, _, *rows = (line.strip("|").split("|") for line in text.strip("\n").split("\n"))
    return Table(headings, map(Row, rows))


def _headings(source: bytes) -> Iterator[tuple[int, int, Block]]:
    """Yield each Markdown heading with its start and end offsets in bytes."""
    words: list[str] = []
    for event, span in pyromark.events_with_range(source.decode(), options=_FRONT_MATTER):
        match event:
            case {"Start": {"Heading": _}}:
                words = []
            case {"Text": str(text)} | {"Code": str(text)}:
                words.append(text)
            case "SoftBreak":
                words.append(" ")
            case {"End": {"Heading": str(level)}}:
                yield span["start"], span["end"], Block("".join(words), level=int(level[1]))
