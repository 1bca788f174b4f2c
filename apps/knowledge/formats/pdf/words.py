"""A page's words and their places. The page is turned so that most text runs from left to right, and y grows down."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from ctypes import byref, c_double, create_string_buffer
from dataclasses import dataclass
from typing import Any

from pypdfium2 import raw

from apps.knowledge.formats import marks
from apps.knowledge.formats.symbols import PRIVATE, as_drawn

SOFT_HYPHEN = "\xad"
WIDE_GAP = 0.25  # This and other distances are multiples of the font size.

_BROKEN_WORD = (0x02, 0xFFFE)  # How pdfium marks a hyphen at the end of a line.
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}


@dataclass(slots=True, eq=False)
class Box:
    left: float
    top: float
    right: float
    bottom: float

    def holds(self, other: "Box") -> bool:
        """Whether the other's centre is inside."""
        return self.left <= other.x <= self.right and self.top <= other.y <= self.bottom

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2


@dataclass(slots=True, eq=False)
class Word(Box):
    text: str
    size: float
    baseline: float
    is_spaced: bool = True  # From the word before it.
    is_upright: bool = True
    mark: str = ""
    after: str = ""  # A link's address or a comment.


@dataclass(frozen=True)
class Frame:
    """Turns PDF's coordinates into ours."""

    quarters: int

    def box(self, left: float, bottom: float, right: float, top: float) -> Box:
        for _ in range(self.quarters):
            left, bottom, right, top = bottom, -right, top, -left
        return Box(min(left, right), -max(top, bottom), max(left, right), -min(top, bottom))


def words_of(page: Any) -> tuple[list[Word], Frame]:
    """In the order in which they are drawn, which is nearly always the order of reading."""
    with closing(page.get_textpage()) as text_page:
        letters = text_page.raw
        drawn = [(*word, *_placing(letters, word[0])) for word in _spelled(letters)]
    directions = Counter(round(angle / 90) % 4 for *_, angle, _, _, _ in drawn)
    frame = Frame(max(directions, key=directions.__getitem__, default=0))
    paper, words = frame.box(*page.get_bbox()), []
    for _, text, edges, is_spaced, angle, size, x, y in drawn:
        box, is_upright = frame.box(*edges), abs((angle - 90 * frame.quarters + 180) % 360 - 180) < 10
        if paper.holds(box):
            baseline = frame.box(x, y, x, y).top
            words.append(Word(box.left, box.top, box.right, box.bottom, text, size, baseline, is_spaced, is_upright))
    return words, frame


def text_of(words: Iterable[Word]) -> str:
    """Words of one line."""
    parts: list[tuple[str, str]] = []
    before: Word | None = None
    for word in words:
        if before and (word.is_spaced or word.left - before.right > WIDE_GAP * word.size):
            parts.append((" ", word.mark if word.mark == before.mark else ""))
        parts += [(word.text, word.mark), (word.after, "")]
        before = word
    return marks.joined(parts)


def _spelled(letters: Any) -> Iterator[tuple[int, str, list[float], bool]]:
    """Each word's first index, text and edges, and whether a space precedes it. A change of size also ends a word."""
    box = raw.FS_RECTF()
    to_box, code_at, box_at = byref(box), raw.FPDFText_GetUnicode, raw.FPDFText_GetLooseCharBox
    first, text, edges, is_spaced, follows_space = 0, "", [0.0] * 4, True, True
    for index in range(raw.FPDFText_CountChars(letters)):
        code = code_at(letters, index)
        if code in (0x20, 0xA0, 0x09):
            follows_space = True
            continue
        if code in (0x0A, 0x0D):  # pdfium also puts these around a superscript, so the places decide.
            continue
        box_at(letters, index, to_box)
        left, bottom, right, top = box.left, box.bottom, box.right, box.top
        sign = chr(code) if 0x20 < code < 0xE000 else _rare_sign(letters, index, code)
        if text and not follows_space:
            runs_on = abs(bottom - edges[1]) < 0.01 and abs(top - edges[3]) < 0.01 and left - edges[2] < 1
            if (runs_on and left >= edges[0]) or 0xDC00 <= code < 0xE000:
                text, edges[2] = text + sign, max(edges[2], right)
                continue
        if text:
            yield first, text, edges, is_spaced
        first, text, edges, is_spaced, follows_space = index, sign, [left, bottom, right, top], follows_space, False
    if text:
        yield first, text, edges, is_spaced


def _rare_sign(letters: Any, index: int, code: int) -> str:
    if code in _BROKEN_WORD:
        return SOFT_HYPHEN
    if code in PRIVATE:
        raw.FPDFText_GetFontInfo(letters, index, name := create_string_buffer(256), 256, None)
        font = name.value.decode(errors="replace").lower().replace("wingdings2", "wingdings 2")
        known = (one for one in ("wingdings 2", "wingdings", "webdings", "symbol") if one in font)
        return as_drawn(chr(code), next(known, "symbol"))
    if code < 0x20 or code > 0x10FFFF or unicodedata.category(chr(code)) == "Co":
        return marks.SYMBOL
    return _LIGATURES.get(code, chr(code))


def _placing(letters: Any, index: int) -> tuple[float, float, float, float]:
    """A character's direction in degrees, its drawn font size, and its origin."""
    matrix, x, y = raw.FS_MATRIX(), c_double(), c_double()
    raw.FPDFText_GetMatrix(letters, index, matrix)
    raw.FPDFText_GetCharOrigin(letters, index, x, y)
    size = abs(raw.FPDFText_GetFontSize(letters, index)) * math.hypot(matrix.c, matrix.d)
    return math.degrees(math.atan2(matrix.b, matrix.a)), max(round(size, 1), 1), x.value, y.value
