"""Recognising a fact by its words, wherever it was copied or reworded."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from apps.core.text import fold_case
from apps.core.words import mostly_within, stems

FEW_SETS = 8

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
    """Sets of word stems. A text states a fact if it holds all the stems of one set."""

    sets: frozenset[frozenset[str]] = frozenset()

    @classmethod
    def of(cls, phrases: Iterable[str]) -> "Keywords":
        """One set for each phrase, except for a short bare number such as "2", which would match half of the chat."""
        found = map(stems, phrases)
        return cls(frozenset(words for words in found if any(len(word) > 2 or word.isalpha() for word in words)))

    @classmethod
    def from_values(cls, values: Collection[str]) -> "Keywords":
        """One set for each value and each piece of several words. A one-word piece, like a city, matches too much."""
        return cls.of([*values, *(piece for value in values for piece in pieces_of(value) if len(stems(piece)) > 1)])

    def __or__(self, other: "Keywords") -> "Keywords":
        return Keywords(self.sets | other.sets)

    def stated_in(self, text: str) -> bool:
        return bool(self.sets) and next(self.sets_in(text), None) is not None

    def sets_in(self, text: str) -> Iterator[frozenset[str]]:
        if len(self.sets) <= FEW_SETS:
            folded = fold_case(text)  # A stem starts as its word does, so most texts need no stemming.
            if not any(all(stem[:-2] in folded for stem in stem_set) for stem_set in self.sets):
                return
        words = stems(text)
        yield from (one for word in ("", *words) for one in self._by_longest_stem.get(word, ()) if one <= words)

    @cached_property
    def _by_longest_stem(self) -> dict[str, list[frozenset[str]]]:
        """An erased diary has thousands of values, which are too many to try on every message."""
        found = defaultdict(list)
        for stem_set in self.sets:
            found[max(stem_set, key=len, default="")].append(stem_set)
        return found

    def echoed_in(self, text: str) -> bool:
        """A looser test for the bot's replies, which reword what they repeat."""
        words = stems(text)
        return any(mostly_within(stem_set, words) for stem_set in self.sets)

    def pieces_in(self, label: str, value: str) -> list[str]:
        """The pieces of a value that match a keyword set: alone, with the label, or together with other pieces."""
        labelled, whole = stems(label), stems(f"{label} {value}")
        return [
            piece
            for piece in pieces_of(value)
            if (words := stems(piece))
            and any(
                stem_set & words and stem_set <= whole and (stem_set <= words | labelled or words <= stem_set)
                for stem_set in self.sets
            )
        ]
