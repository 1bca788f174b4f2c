"""Reads a PDF. The format has only lines, so paragraphs are detected by gaps and headings by font size."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from ctypes import c_double
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pypdfium2
from pypdfium2 import raw

from apps.core.sandbox import Unreadable
from apps.knowledge.formats.passages import Block, Totals

HEADING_SIZE = 1.15  # A multiple of the body's font size.
PARAGRAPH_GAP = 1.6  # A multiple of the font size, between baselines.
SAMPLED_PAGES = 20

_LINE = re.compile(r"\S[^\r\n]*")
_WRAPPED = re.compile(r"\n(.)")
_BROKEN_WORD = re.compile("[\x02\ufffe]")  # How pdfium marks a hyphen at the end of a line.


@dataclass(frozen=True)
class Line:
    text: str
    size: float
    top: float
    bottom: float


def pdf_blocks(path: Path, totals: Totals, *, most_pages: int) -> Iterator[Block]:
    try:
        pdf = pypdfium2.PdfDocument(path)
    except pypdfium2.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise Unreadable("file_encrypted" if locked else "file_broken") from None
    totals.pages = len(pdf)
    if totals.pages > most_pages:
        raise Unreadable("file_too_long")
    sizes: Counter[float] = Counter()
    for index in range(0, totals.pages, totals.pages // SAMPLED_PAGES + 1):
        with closing(pdf[index]) as page:
            for line in _lines(page):
                sizes[line.size] += len(line.text)
    body = max(sizes, key=sizes.__getitem__, default=math.inf)
    for index in range(totals.pages):
        totals.share_read = index / totals.pages
        with closing(pdf[index]) as page:
            if not (lines := _lines(page)):
                totals.scanned_pages += raw.FPDFPage_CountObjects(page) > 0
        for paragraph in _paragraphs(lines):
            text, size = _WRAPPED.sub(_unwrapped, "\n".join(line.text for line in paragraph)), paragraph[0].size
            is_heading = size >= body * HEADING_SIZE and sum(map(str.isalpha, text)) > 2
            yield Block(text, index + 1, max(1000 - round(size), 1) if is_heading else 0)


def _unwrapped(found: re.Match[str]) -> str:
    """Join a line that starts in lower case to the one above. Any other line may be a row of a list or a table."""
    return f" {found[1]}" if found[1].islower() else found[0]


def _lines(page: Any) -> list[Line]:
    with closing(page.get_textpage()) as letters:
        text, lines, units, position = letters.get_text_range(), [], 0, 0
        for found in _LINE.finditer(text):
            # pdfium counts UTF-16 units.
            units += len(text[position : found.start()].encode("utf-16-le")) // 2
            position, words = found.start(), found[0].rstrip()
            first, last = (_letter(letters, units + at) for at in (0, len(words.encode("utf-16-le")) // 2 - 1))
            lines.append(Line(_BROKEN_WORD.sub("", words), min(first[0], last[0]), first[1], last[1]))
        return lines


def _letter(letters: Any, text_index: int) -> tuple[float, float]:
    """A character's drawn font size, and the height of its baseline on the page."""
    index = raw.FPDFText_GetCharIndexFromTextIndex(letters, text_index)
    matrix, x, y = raw.FS_MATRIX(), c_double(), c_double()
    raw.FPDFText_GetMatrix(letters, index, matrix)
    raw.FPDFText_GetCharOrigin(letters, index, x, y)
    return round(raw.FPDFText_GetFontSize(letters, index) * math.hypot(matrix.c, matrix.d), 1), y.value


def _paragraphs(lines: list[Line]) -> Iterator[list[Line]]:
    paragraph: list[Line] = []
    for line in lines:
        above = paragraph[-1] if paragraph else line
        resized = max(above.size, line.size) >= min(above.size, line.size) * HEADING_SIZE
        if paragraph and (resized or above.bottom - line.top > line.size * PARAGRAPH_GAP):
            yield paragraph
            paragraph = []
        paragraph.append(line)
    if paragraph:
        yield paragraph
