"""Recognising a fact by its words, wherever it was copied or reworded."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from apps.core.text import fold_case
from apps.core.words import mostly_within, stems

_BETWEEN_PIECES = re.compile(r"((?:[;,]|(?<=[.!?]))\s+)")


def pieces_of(value: str) -> list[str]:
    """The items or sentences of a value: the smallest things that can be forgotten."""
    return [piece for piece in _BETWEEN_PIECES.split(value)[::2] if piece]


def without(value: str, unwanted: Iterable[str]) -> str:
    unwanted, parts = set(unwanted), ["", *_BETWEEN_PIECES.split(value)]
    kept = [(glue, piece) for glue, piece in zip(parts[::2], parts[1::2], strict=True) if piece not in unwanted]
    return "".join(glue * (index > 0) + piece for index, (glue, piece) in enumerate(kept)).strip()


@dataclass(frozen=True)
class Keywords:
    """Each clue is a set of word stems that together give a fact away."""

    sets: frozenset[frozenset[str]] = frozenset()

    @classmethod
    def of(cls, phrases: Iterable[str]) -> "Keywords":
        """A bare "2" gives nothing away, and would match half of the chat."""
        found = map(stems, phrases)
        return cls(frozenset(words for words in found if any(len(word) > 2 or word.isalpha() for word in words)))

    @classmethod
    def to_values(cls, values: Collection[str]) -> "Keywords":
        """A whole value, or a piece of several words. One word of many, as the city of an address, says too little."""
        return cls.of([*values, *(piece for value in values for piece in pieces_of(value) if len(stems(piece)) > 1)])

    def __or__(self, other: "Keywords") -> "Keywords":
        return Keywords(self.sets | other.sets)

    def stated_in(self, text: str) -> bool:
        folded = fold_case(text)  # A stem starts as its word does, so most texts need no stemming.
        if not any(all(stem[:-2] in folded for stem in clue) for clue in self.sets):
            return False
        words = stems(text)
        return any(clue <= words for clue in self.sets)

    def echoed_in(self, text: str) -> bool:
        """A looser test for the bot's replies, which reword what they repeat."""
        words = stems(text)
        return any(mostly_within(clue, words) for clue in self.sets)

    def pieces_in(self, label: str, value: str) -> list[str]:
        """The pieces of a labelled value that state a clue, alone, with the label or with each other."""
        labelled, whole = stems(label), stems(f"{label} {value}")
        return [
            piece
            for piece in pieces_of(value)
            if (words := stems(piece))
            and any(
                clue & words and clue <= whole and (clue <= words | labelled or words <= clue) for clue in self.sets
            )
        ]
