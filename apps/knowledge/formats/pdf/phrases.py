"""Joining words into phrases, which are the parts of a line between wide gaps, and phrases into lines and text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from apps.knowledge.formats.pdf.words import SOFT_HYPHEN, Box, Word, text_of

COLUMN_GAP = 0.8  # This and other distances are multiples of the font size.
SAME_LINE = 0.6
SCRIPT_SHIFT = 0.08
SCRIPT_SIZE = 0.9
WIDEST_SPACE = 2.5  # In a justified line.

_LEADER = re.compile(r"(?: ?\.){5,} ?")  # The dots that lead from a name to its price or page.
_LINE_END = re.compile(f"({SOFT_HYPHEN}?)\n(.)")


@dataclass(slots=True, eq=False)
class Phrase(Box):
    text: str
    size: float
    baseline: float
    order: int  # Of drawing.


def phrases_of(words: list[Word]) -> list[Phrase]:
    phrases: list[Phrase] = []
    for line in _drawn_lines(words):
        for group in _split(line):
            main = max(group, key=lambda word: (word.size, len(word.text)))
            for word in group:
                shift = (main.baseline - word.baseline) / main.size
                if not word.mark and word.size < SCRIPT_SIZE * main.size and abs(shift) > SCRIPT_SHIFT:
                    word.mark = "raised" if shift > 0 else "lowered"
            size = max(group, key=lambda word: len(word.text) * (word.mark in ("", "struck"))).size
            edges = group[0].left, main.top, max(word.right for word in group), main.bottom
            phrases.append(Phrase(*edges, text_of(group), size, main.baseline, len(phrases)))
    return phrases


def lines_of(phrases: Iterable[Phrase]) -> list[list[Phrase]]:
    """From the top down, each from left to right."""
    lines: list[list[Phrase]] = []
    for phrase in sorted(phrases, key=lambda one: one.baseline):
        if lines and phrase.baseline - lines[-1][0].baseline < SAME_LINE / 2 * phrase.size:
            lines[-1].append(phrase)
        else:
            lines.append([phrase])
    return [sorted(line, key=lambda one: one.left) for line in lines]


def unwrapped(lines: Iterable[str]) -> str:
    """Join a line that starts in lower case to the one above. Any other line may be an item of a list."""

    def join(end: re.Match[str]) -> str:
        if end[1]:
            return end[2] if end[2].islower() else f"-{end[2]}"
        return f" {end[2]}" if end[2].islower() else end[0]

    return _LINE_END.sub(join, _LEADER.sub(" … ", "\n".join(lines))).replace(SOFT_HYPHEN, "-")


def wraps(above: Phrase, below: Phrase) -> bool:
    """Whether a sentence runs on from one line to the next."""
    is_under = 0 < below.baseline - above.baseline < 2.5 * below.size and below.left < above.right
    return is_under and above.text.count(" ") >= 2 and below.text[0].islower()


def _drawn_lines(words: list[Word]) -> list[list[Word]]:
    lines: list[list[Word]] = []
    for word in words:
        last = lines[-1][-1] if lines else None
        size = max(word.size, last.size) if last else 0
        if last and abs(word.baseline - last.baseline) < SAME_LINE * size and word.left > last.left - size:
            lines[-1].append(word)
        else:
            lines.append([word])
    return lines


def _split(line: list[Word]) -> list[list[Word]]:
    gaps = [(word.left - before.right) / max(word.size, before.size) for before, word in pairwise(line)]
    spaces = sorted(gap for gap in gaps if gap > 0.1)
    is_prose = len(spaces) > 1 and sum(word.text[0].islower() for word in line) > len(line) / 2
    # All spaces of a justified line are wide, and TeX widens the one after a full stop further.
    usual = spaces[(len(spaces) - 1) // 2] if is_prose else 0
    is_even = sum(abs(gap - usual) < 0.05 for gap in spaces) > len(spaces) / 2
    groups = [[line[0]]]
    for gap, word in zip(gaps, line[1:], strict=True):
        stretch = 3 if groups[-1][-1].text[-1] in ".,:;!?" else 1.2
        if gap > max(COLUMN_GAP, stretch * usual if is_even and usual < WIDEST_SPACE else 0):
            groups.append([])
        groups[-1].append(word)
    return groups
