"""The difference between two texts, by lines and then by words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

MOST_COMPARISONS = 1_000_000  # The matcher is quadratic, so a larger change is shown as one replaced block.


@dataclass(frozen=True)
class Piece:
    change: Literal["same", "removed", "added"]
    text: str


def diff(old: str, new: str) -> list[Piece]:
    """Splits the texts into pieces: "same" and "removed" ones make up `old`, and "same" and "added" ones `new`."""
    pieces: list[Piece] = []
    for before, after in _blocks(old.splitlines(keepends=True), new.splitlines(keepends=True)):
        words = [(before, after)] if before == after else _blocks(_words(before), _words(after))
        for gone, come in words:
            pieces += [Piece("same", gone)] if gone == come else [Piece("removed", gone), Piece("added", come)]
    return [piece for piece in pieces if piece.text]


def _words(text: str) -> list[str]:
    return re.findall(r"[^\S\n]*\w+|.", text, re.DOTALL)


def _blocks(old: Sequence[str], new: Sequence[str]) -> list[tuple[str, str]]:
    if len(old) * len(new) > MOST_COMPARISONS:
        return [("".join(old), "".join(new))]
    return [("".join(old[a:b]), "".join(new[c:d])) for _, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes()]
