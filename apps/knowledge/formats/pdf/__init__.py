"""Reads a PDF page by page, and joins the parts of a table that runs over several."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pypdfium2
from pypdfium2 import raw

from apps.core.sandbox import Unreadable
from apps.knowledge.formats.grids import Cell, GridRow, blocks_of
from apps.knowledge.formats.passages import Block, Table, Totals
from apps.knowledge.formats.pdf.aligned import overlapped
from apps.knowledge.formats.pdf.pages import read_page
from apps.knowledge.formats.pdf.ruled import Grid
from apps.knowledge.formats.pdf.words import words_of

SAMPLED_PAGES = 20
LONGEST_MARGINS = 300  # In characters: the footer and header between two parts of a table.


def pdf_blocks(path: Path, totals: Totals, *, most_pages: int) -> Iterator[Block | Table]:
    try:
        pdf = pypdfium2.PdfDocument(path)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise Unreadable("file_encrypted" if locked else "file_broken") from None
    with closing(pdf):
        pdf.init_forms()
        totals.pages = len(pdf)
        if totals.pages > most_pages:
            raise Unreadable("file_too_long")
        yield from _with_whole_tables(_parts(pdf, totals))


def _parts(pdf: Any, totals: Totals) -> Iterator[Block | Grid]:
    sizes: Counter[float] = Counter()
    for index in range(0, totals.pages, totals.pages // SAMPLED_PAGES + 1):
        with closing(pdf[index]) as sample:
            for word in words_of(sample)[0]:
                sizes[word.size] += len(word.text)
    body_size = max(sizes, key=sizes.__getitem__, default=math.inf)
    for index in range(totals.pages):
        totals.share_read = index / totals.pages
        page = read_page(pdf, index, body_size)
        totals.scanned_pages += page.is_scanned
        yield from page.parts


def _with_whole_tables(parts: Iterator[Block | Grid]) -> Iterator[Block | Table]:
    table: Grid | None = None
    after: list[Block | Table] = []  # What has come since the table's last row.
    length = 0
    for part in parts:
        if isinstance(part, Block):
            after.append(part)
            length += LONGEST_MARGINS if part.level and table and part.page == table.rows[-1].page else len(part.text)
        elif table and length < LONGEST_MARGINS and (rows := _continuation(table, part, after)):
            table.rows += rows
            length = 0
        elif len(part.rows) == 1 and table and length < LONGEST_MARGINS:  # A footer or header of several parts.
            after += _as_text(part)
        else:
            yield from (*(_finished(table) if table else ()), *after)
            table, after, length = part, [], 0
        if not table or length >= LONGEST_MARGINS:
            yield from (*(_finished(table) if table else ()), *after)
            table, after, length = None, [], 0
    yield from (*(_finished(table) if table else ()), *after)


def _continuation(table: Grid, part: Grid, between: list[Block | Table]) -> list[GridRow]:
    """The part's rows under the table's columns, or none if it is another table."""
    page, last = part.rows[0].page, table.rows[-1]
    if page != (last.page or 0) + 1 or len(table.rows) == 1 == len(part.rows):
        return []
    if any(isinstance(one, Block) and one.level and one.page == page for one in between):
        return []
    if len(part.columns) == len(table.columns) and _texts(part.rows[0]) in map(_texts, table.rows[:3]):
        return part.rows  # Repeated headings settle it, wherever the columns stand.
    places = [overlapped(table.columns, left + 1, right - 1) for left, right in part.columns]
    if any(len(place) != 1 for place in places) or len({place[0] for place in places}) < len(places):
        return []
    if _has_figures(last) and not _has_figures(part.rows[0]) and any(map(_has_figures, part.rows[1:2])):
        return []
    rows = [dict(zip((place[0] for place in places), row.cells, strict=True)) for row in part.rows]
    return [GridRow([row.get(at) or Cell() for at in range(len(table.columns))], page) for row in rows]


def _finished(table: Grid) -> list[Block | Table]:
    return _as_text(table) if len(table.rows) == 1 else blocks_of(table.rows)


def _as_text(table: Grid) -> list[Block | Table]:
    row = table.rows[0]
    return [Block(" | ".join(cell.text for cell in dict.fromkeys(row.cells) if cell.text), row.page)]


def _texts(row: GridRow) -> list[str]:
    return [cell.text for cell in row.cells]


def _has_figures(row: GridRow) -> bool:
    return any(sign.isdigit() for text in _texts(row)[1:] for sign in text)
