"""Packing a document's paragraphs into passages that never span a heading or a page."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from apps.core.text import clean_text, one_line, shorten, without_tokens

LONGEST = 1200  # In characters: about 300 tokens, which even a small embedding model reads whole.
LONGEST_HEADING = 200

_BREAKS = [re.compile(pattern) for pattern in (r"\n", r"[.!?…]\s", r"\s")]


@dataclass(frozen=True)
class Block:
    text: str
    page: int | None = None
    level: int = 0  # A heading's level, from 1; 0 for other text.
    header: str = ""  # For a table row: the names of the columns.


@dataclass(frozen=True)
class Piece:
    heading: str
    page: int | None
    text: str
    header: str = ""


@dataclass
class Totals:
    """Filled in by a reader as it goes."""

    pages: int = 0
    scanned_pages: int = 0
    has_pictures: bool = False
    share_read: float = 0


def passages_from(blocks: Iterable[Block]) -> Iterator[Piece]:
    current: Piece | None = None
    for piece in _pieces(blocks):
        opening = Piece(piece.heading, piece.page, f"{piece.header}\n{piece.text}".lstrip("\n"))
        if current is None:
            current = opening
        elif (current.heading, current.page) == (piece.heading, piece.page) and len(
            current.text + piece.text
        ) < LONGEST:
            current = Piece(piece.heading, piece.page, f"{current.text}\n{piece.text}")
        else:
            yield current
            current = opening
    if current:
        yield current


def _pieces(blocks: Iterable[Block]) -> Iterator[Piece]:
    path: list[Block] = []
    bare = False  # The last heading has nothing under it yet.
    for block in blocks:
        if not (text := without_tokens(clean_text(block.text)).strip()):
            continue
        if block.level and len(text) <= LONGEST_HEADING:
            if bare and block.level <= path[-1].level:  # A heading with nothing under it is just large text.
                yield Piece(_heading(path[:-1]), path[-1].page, path[-1].text)
            path = [*(above for above in path if above.level < block.level), Block(text, block.page, block.level)]
            bare = True
        else:
            header = without_tokens(clean_text(block.header)) if len(block.header) <= LONGEST_HEADING else ""
            yield from (Piece(_heading(path), block.page, part, header) for part in _cut(text))
            bare = False
    if bare:
        yield Piece(_heading(path[:-1]), path[-1].page, path[-1].text)


def _heading(path: list[Block]) -> str:
    return shorten(" › ".join(one_line(block.text) for block in path), 3 * LONGEST_HEADING)


def _cut(text: str) -> Iterator[str]:
    start = 0
    while len(text) - start > LONGEST:
        ends = ([*pattern.finditer(text, start + LONGEST // 2, start + LONGEST)] for pattern in _BREAKS)
        end = next((found[-1].end() for found in ends if found), start + LONGEST)
        if part := text[start:end].strip():
            yield part
        start = end
    yield text[start:].strip()
