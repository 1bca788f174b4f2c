"""A page's straight lines, which rule tables and strike words out, and its pictures."""

from collections.abc import Iterator
from ctypes import c_float, c_int
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import Any

from pypdfium2 import PdfMatrix, raw

from apps.knowledge.formats.pdf.words import Box, Frame, Word

THICKEST_RULE = 3.0  # In points.
MOST_RULES = 5000  # A page with more holds a map or a plan.
MOST_SEGMENTS = 2000


@dataclass
class Drawings:
    across: list[Box] = field(default_factory=list)
    down: list[Box] = field(default_factory=list)
    pictures: list[Box] = field(default_factory=list)


def drawings_of(page: Any, frame: Frame) -> Drawings:
    found = Drawings()
    objects = (raw.FPDFPage_GetObject(page.raw, at) for at in range(raw.FPDFPage_CountObjects(page.raw)))
    for is_picture, edges in islice(_shapes(objects, PdfMatrix()), MOST_RULES):
        box = frame.box(*edges)
        width, height = box.right - box.left, box.bottom - box.top
        if height <= THICKEST_RULE < width:
            found.across.append(box)
        elif width <= THICKEST_RULE < height:
            found.down.append(box)
        elif is_picture:
            found.pictures.append(box)
    return found


def strike_out(words: list[Word], rules: list[Box]) -> None:
    """Mark the words that have a line through their middle, unless it runs on far past the text, as a rule does."""
    by_height: dict[int, list[Word]] = {}
    for word in words if rules else ():
        for y in range(round(word.baseline - 0.45 * word.size), round(word.baseline - 0.18 * word.size) + 1):
            by_height.setdefault(y, []).append(word)
    for rule in rules:
        crossed = [one for one in by_height.get(round(rule.y), ()) if one.is_upright and rule.left < one.x < rule.right]
        if crossed and sum(word.right - word.left for word in crossed) > 0.5 * (rule.right - rule.left):
            for word in crossed:
                word.mark = "struck"


def _shapes(objects: Iterator[Any], outer: Any) -> Iterator[tuple[bool, tuple[float, ...]]]:
    for one in objects:
        if (kind := raw.FPDFPageObj_GetType(one)) == raw.FPDF_PAGEOBJ_TEXT:
            continue
        raw.FPDFPageObj_GetMatrix(one, own := raw.FS_MATRIX())
        matrix = PdfMatrix.from_raw(own).multiply(outer)
        if kind == raw.FPDF_PAGEOBJ_FORM:
            inside = (raw.FPDFFormObj_GetObject(one, at) for at in range(raw.FPDFFormObj_CountObjects(one)))
            yield from _shapes(inside, matrix)
        elif kind == raw.FPDF_PAGEOBJ_IMAGE:
            yield True, matrix.on_rect(0, 0, 1, 1)
        elif kind == raw.FPDF_PAGEOBJ_PATH:
            yield from ((False, edges) for edges in _strokes(one, matrix))


def _strokes(path: Any, matrix: Any) -> Iterator[tuple[float, ...]]:
    """The sides of an outline, or the whole of a filled shape: most programs draw a rule as a thin rectangle."""
    is_filled, is_outlined, x, y = c_int(), c_int(), c_float(), c_float()
    raw.FPDFPath_GetDrawMode(path, is_filled, is_outlined)
    figures: list[list[tuple[float, float]]] = []
    for at in range(min(raw.FPDFPath_CountSegments(path), MOST_SEGMENTS)):
        segment = raw.FPDFPath_GetPathSegment(path, at)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if not figures or raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_MOVETO:
            figures.append([])
        figures[-1].append(matrix.on_point(x.value, y.value))
    for points in figures:
        if is_outlined.value:
            yield from ((*start, *end) for start, end in pairwise(points))
        elif is_filled.value:
            xs, ys = zip(*points, strict=True)
            yield min(xs), min(ys), max(xs), max(ys)
