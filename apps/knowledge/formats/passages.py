"""Packing a document's paragraphs and tables into passages that never span a heading or a page."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from apps.core.text import clean_text, one_line, shorten, without_tokens

LONGEST = 1200  # In characters: about 300 tokens, which even a small embedding model reads whole.
LONGEST_HEADING = 200
LONGEST_HEADER = 400  # The line of a table's headings. With a longer one, each value is labelled instead.

_BREAKS = [re.compile(pattern) for pattern in (r"\n", r"[.!?…]\s", r"\s")]


@dataclass(frozen=True)
class Block:
    text: str
    page: int | None = None
    level: int = 0  # A heading's level, from 1; 0 for other text.


@dataclass(frozen=True)
class Row:
    cells: Sequence[str]  # One for each column. A merged cell's text stands in every cell that it covers.
    page: int | None = None


@dataclass(frozen=True)
class Table:
    headings: Sequence[str]  # Empty if the columns have no names.
    rows: Iterable[Row]  # Read once, so it may be a generator.
    title: str = ""  # A caption or a sheet's name.
    page: int | None = None


@dataclass(frozen=True)
class TableRow:
    """A row as it is stored, with its table."""

    table: int  # The table's number in the document, from 0.
    title: str  # With the headings of the sections above it.
    headings: Sequence[str]
    cells: Sequence[str]
    page: int | None


@dataclass(frozen=True)
class Piece:
    heading: str
    page: int | None
    text: str
    header: str = ""  # The line that must stand above the text, in whichever passage holds it.


@dataclass
class Totals:
    """Filled in by a reader as it goes."""

    pages: int = 0
    scanned_pages: int = 0
    share_read: float = 0
    omitted: Counter[str] = field(default_factory=Counter)  # What was left out, by kind.


def passages_from(blocks: Iterable[Block | Table]) -> Iterator[Piece]:
    return (one for one in passages_and_rows(blocks) if isinstance(one, Piece))


def passages_and_rows(blocks: Iterable[Block | Table]) -> Iterator[Piece | TableRow]:
    current: Piece | None = None
    for piece in _pieces(blocks):
        if isinstance(piece, TableRow):
            yield piece
            continue
        opening = f"{piece.header}\n{piece.text}".lstrip("\n")
        if current and (current.heading, current.page) == (piece.heading, piece.page):
            # An empty line ends a table, so that what follows is not read as its row.
            added = piece.text if piece.header == current.header else "\n" * bool(current.header) + opening
            if len(current.text + added) < LONGEST:
                current = replace(piece, text=f"{current.text}\n{added}")
                continue
        if current:
            yield current
        current = replace(piece, text=opening)
    if current:
        yield current


def _pieces(blocks: Iterable[Block | Table]) -> Iterator[Piece | TableRow]:
    path: list[Block] = []
    bare = False  # The last heading has nothing under it yet.
    tables = 0
    for block in blocks:
        if isinstance(block, Table):
            for piece in _kept_whole(_table_pieces(block, tables, path)):
                bare = False
                yield piece
            tables += 1
        elif not (text := _tidy(block.text)):
            continue
        elif block.level and len(text) <= LONGEST_HEADING:
            if bare and block.level <= path[-1].level:  # A heading with nothing under it is just large text.
                yield Piece(_heading(path[:-1]), path[-1].page, path[-1].text)
            path = [*(above for above in path if above.level < block.level), Block(text, block.page, block.level)]
            bare = True
        else:
            yield from (Piece(_heading(path), block.page, part) for part in _cut(text, LONGEST))
            bare = False
    if bare:
        yield Piece(_heading(path[:-1]), path[-1].page, path[-1].text)


def _kept_whole(parts: Iterator[Piece | TableRow]) -> Iterator[Piece | TableRow]:
    """Joins a table's rows into pieces of a passage's size, so that a table that fits in one is never split."""
    held: Piece | None = None
    for part in parts:
        if isinstance(part, TableRow):
            yield part
        elif held is None:
            held = part
        elif (part.page, part.header) == (held.page, held.header) and len(
            held.header + held.text + part.text
        ) + 1 < LONGEST:
            held = replace(held, text=f"{held.text}\n{part.text}")
        else:
            yield held
            held = part
    if held:
        yield held


def _table_pieces(table: Table, number: int, path: list[Block]) -> Iterator[Piece | TableRow]:
    title = _tidy(table.title)
    is_short = len(title) <= LONGEST_HEADING
    heading = _heading([*path, Block(title)] if title and is_short else path)
    if not is_short:
        yield from (Piece(heading, table.page, part) for part in _cut(title, LONGEST))
    headings = [_cell(text) for text in table.headings]
    header, has_rows = _line(headings) if any(headings) else "", False
    for row in table.rows:
        if not any(cells := [_cell(text) for text in row.cells]):
            continue
        cells, has_rows = cells + [""] * (len(headings) - len(cells)), True
        yield TableRow(number, heading, headings, cells, row.page)
        if len(header) <= LONGEST_HEADER and len(header) + len(line := _line(cells)) < LONGEST:
            yield Piece(heading, row.page, line, header)
        else:
            yield from (Piece(heading, row.page, part) for part in _labelled(headings, cells))
    if not has_rows and (header or title):
        yield from (Piece(heading, table.page, part) for part in _cut(header or title, LONGEST))
    elif len(header) > LONGEST_HEADER and (long := [text for text in headings if len(text) > LONGEST_HEADING]):
        yield from (Piece(heading, table.page, part) for part in _cut(_line(long), LONGEST))


def _labelled(headings: list[str], cells: list[str]) -> Iterator[str]:
    """A row that is too wide or long for a passage, in parts that each start with the row's first value."""
    values = [
        f"{shorten(name, LONGEST_HEADING)}: {part}" if name else part
        for name, text in zip_longest(headings, cells, fillvalue="")
        if text
        for part in _cut(text, LONGEST - 2 * LONGEST_HEADING - 10)
    ]
    current = values[0]
    for value in values[1:]:
        if len(current) + len(value) + 3 > LONGEST:
            yield current
            current = shorten(values[0], LONGEST_HEADING)
        current += f" | {value}"
    yield current


def _line(cells: Sequence[str]) -> str:
    return " | ".join(text.replace("|", "\\|") for text in cells).strip()


def _cell(text: str) -> str:
    """On one line. A semicolon keeps a cell's lines apart, or "10" above "200" would read as one number."""
    *lines, last = [one_line(line) for line in _tidy(text).split("\n") if line.strip()] or [""]
    return " ".join([*(line if line[-1] in ".,;:!?" else f"{line};" for line in lines), last])


def _tidy(text: str) -> str:
    return without_tokens(clean_text(text)).strip()


def _heading(path: list[Block]) -> str:
    return shorten(" › ".join(one_line(block.text) for block in path), 3 * LONGEST_HEADING)


def _cut(text: str, longest: int) -> Iterator[str]:
    start = 0
    while len(text) - start > longest:
        ends = ([*pattern.finditer(text, start + longest // 2, start + longest)] for pattern in _BREAKS)
        end = next((found[-1].end() for found in ends if found), start + longest)
        if part := text[start:end].strip():
            yield part
        start = end
    yield text[start:].strip()
