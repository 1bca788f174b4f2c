"""One page as paragraphs and tables, in the order of reading."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from apps.knowledge.formats import marks
from apps.knowledge.formats.passages import Block
from apps.knowledge.formats.pdf.aligned import aligned_tables
from apps.knowledge.formats.pdf.annotations import add_annotations, take_annotations
from apps.knowledge.formats.pdf.drawings import Drawings, drawings_of, strike_out
from apps.knowledge.formats.pdf.flows import as_prose, flows_of
from apps.knowledge.formats.pdf.phrases import SAME_LINE, Phrase, phrases_of, unwrapped
from apps.knowledge.formats.pdf.ruled import Grid, ruled_tables, turned_text
from apps.knowledge.formats.pdf.words import Box, Word, words_of

HEADING_SIZE = 1.15  # A multiple of the body's font size.
PARAGRAPH_GAP = 1.6  # A multiple of the font size, between baselines.
SMALLEST_PICTURE = 0.03  # A share of the page. A smaller one is a logo or an icon.
WORDS_ON_A_SCAN = 10  # A scanner or a signature adds this many to a page that is a picture.


@dataclass
class Page:
    parts: list[Block | Grid]
    is_scanned: bool = False


def read_page(pdf: Any, index: int, body_size: float) -> Page:
    page, annotations = take_annotations(pdf, index)
    with closing(page):
        words, frame = words_of(page)
        drawings, paper = drawings_of(page, frame), frame.box(*page.get_bbox())
        is_blank = not words and next(page.get_objects(), None) is None
    if _is_undecodable(words):
        words = []
    is_covered = any(_area(picture) > _area(paper) / 2 for picture in drawings.pictures)
    is_scanned = not is_blank and len(words) <= (WORDS_ON_A_SCAN if is_covered else 0)
    strike_out(words, drawings.across)
    add_annotations(words, annotations, frame)
    parts = list(_parts(words, drawings, index + 1, body_size))
    # A picture with text over it is a background, or a scan that has been recognised.
    bare = (one for one in drawings.pictures if sum(map(one.holds, words)) <= WORDS_ON_A_SCAN)
    pictures = [Block(marks.PICTURE, index + 1) for one in bare if _area(one) > SMALLEST_PICTURE * _area(paper)]
    return Page(parts if is_scanned else [*parts, *pictures], is_scanned)


def _parts(words: list[Word], drawings: Drawings, page: int, body_size: float) -> Iterator[Block | Grid]:
    places = {word: at for at, word in enumerate(words)}
    ruled: dict[int, Grid] = {}  # By the place of its first word.
    for grid, taken in ruled_tables(words, drawings, page):
        if all(word in places for word in taken):
            ruled[min([places.pop(word) for word in taken])] = grid
    start = 0
    for end in [*sorted(ruled), len(words)]:
        free = [word for word in words[start:end] if word in places and word.is_upright]
        for flow in flows_of(phrases_of(free)):
            for is_text, group in groupby(_with_tables(flow, page), key=lambda one: isinstance(one, Phrase)):
                found: list[Any] = list(group)
                yield from _paragraphs(found, page, body_size) if is_text else found
        if end in ruled:
            yield ruled[end]
        start = end
    if turned := turned_text([word for word in words if word in places]):
        yield Block(turned, page)


def _with_tables(flow: list[Phrase], page: int) -> Iterator[Phrase | Grid]:
    replaced: dict[int, list[Phrase] | list[Grid]] = {}
    for grid, taken in aligned_tables(flow, page):
        replaced |= {phrase.order: [] for phrase in taken}
        replaced[min(phrase.order for phrase in taken)] = as_prose(taken, grid.columns) or [grid]
    for phrase in flow:
        yield from replaced.get(phrase.order, [phrase])


def _paragraphs(phrases: list[Phrase], page: int, body_size: float) -> Iterator[Block]:
    """The format has only lines, so paragraphs are told by gaps, and headings by font size."""
    lines: list[Phrase] = []
    for phrase in phrases:
        if lines and abs(phrase.baseline - lines[-1].baseline) < SAME_LINE * phrase.size:
            size = max(lines[-1], phrase, key=lambda one: len(one.text)).size
            lines[-1] = replace(lines[-1], text=f"{lines[-1].text} {phrase.text}", size=size)
        else:
            lines.append(phrase)
    paragraphs: list[list[Phrase]] = []
    for above, line in zip([None, *lines], lines, strict=False):
        is_resized = above and max(above.size, line.size) >= min(above.size, line.size) * HEADING_SIZE
        if not above or is_resized or line.baseline - above.baseline > line.size * PARAGRAPH_GAP:
            paragraphs.append([])
        paragraphs[-1].append(line)
    for paragraph in paragraphs:
        text, size = unwrapped(line.text for line in paragraph), paragraph[0].size
        is_heading = size >= body_size * HEADING_SIZE and sum(map(str.isalpha, text)) > 2
        yield Block(text, page, max(1000 - round(size), 1) if is_heading else 0)


def _is_undecodable(words: list[Word]) -> bool:
    """A font without a table of its letters gives only noise, which is of as little use as a scan."""
    return sum(marks.SYMBOL in word.text for word in words) > len(words) / 2


def _area(box: Box) -> float:
    return (box.right - box.left) * (box.bottom - box.top)
