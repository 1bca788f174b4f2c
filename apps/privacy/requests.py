"""What the registered apps are told about a forgetting or an erasure, and add their findings to."""

import math
import re
from collections import Counter
from collections.abc import Collection, Hashable
from dataclasses import dataclass, field

from apps.core.words import stems
from apps.privacy.keywords import Keywords
from apps.privacy.reach import Reach, Seqs

_LONG_NUMBER = re.compile(r"\b\d{5,}\b")
_INNER_WORD = re.compile(r"(?<=[\w,] )\w+")
_FILE_WORDS = stems(
    "file document spreadsheet pdf docx md txt csv xlsx note reminder файл документ таблица заметка напоминание"
)


@dataclass(frozen=True)
class Candidate:
    """Something that "/forget WHAT" may refer to."""

    key: Hashable  # By which its app knows it again, such as a row's id.
    text: str
    label: str = ""
    fact: Hashable = None  # For a piece of a remembered fact: what all the pieces under its label share.
    by_words: bool = True  # The user's words can pick it. Otherwise only the model can.
    sources: Collection[int] = field(default=(), compare=False)  # The seqs of the messages that it was learned from.


@dataclass(frozen=True)
class Target:
    """What is to be forgotten."""

    asked: Keywords  # The user's own words.
    extra_keywords: Keywords = field(default_factory=Keywords)  # More words that identify the fact in the dialog.
    facts: frozenset[Hashable] = frozenset()  # Those that were named by their label, and so go whole.
    picked: frozenset[Hashable] = frozenset()  # The keys of candidates.
    checked_by_model: bool = False


@dataclass
class Erasure:
    reach: Reach
    seqs: Seqs = field(default_factory=Seqs)  # The messages that it deletes or withholds.
    replies: Seqs = field(default_factory=Seqs)  # Apps add the replies that repeat what they have removed.
    values: Keywords = field(default_factory=Keywords)  # Apps add the values of the facts that they have removed.
    names: Keywords = field(default_factory=Keywords)  # Of the member who is erased.
    numbers: set[str] = field(default_factory=set)
    # The stems that only the erased source brought into the chat, each with the seq at which it first did.
    own_words: dict[str, int] = field(default_factory=dict)
    common_words: set[str] = field(default_factory=set)  # The stems that others brought into the chat.
    changed_from: int | None = None  # What was made of the dialog from this seq on is out of date.

    def note_numbers(self, text: str) -> None:
        self.numbers.update(_LONG_NUMBER.findall(text))

    def repeated_in(self, text: str) -> bool:
        """Whether the text holds a removed value. A phone or account number reveals its fact in any sentence."""
        return self.values.stated_in(text) or not self.numbers.isdisjoint(_LONG_NUMBER.findall(text))

    def revealed_in(self, text: str) -> bool:
        """Like `repeated_in`, but a value that others have said too needs the name: Ann's "fish" is not Bob's."""
        if self.names.stated_in(text):
            return self.repeated_in(text)
        numbers = self.numbers.intersection(_LONG_NUMBER.findall(text))
        return any(not words <= self.common_words for words in (numbers, *self.values.sets_in(text)))

    def retold_in(self, text: str, made_at: float = math.inf, *, least: int = 1) -> bool:
        """Whether a text that was made at that seq rests on words that only the erased source had said by then.

        It does if one of them is a name or a code, or if they are half of the text and no fewer than `least`.
        """
        words = stems(text) if self.own_words else frozenset()
        theirs = {word for word in words if self.own_words.get(word, math.inf) < made_at + 1}
        if not (theirs := {word for word in theirs if not word.isdigit() or _LONG_NUMBER.match(word)}):
            return False
        names = stems(" ".join(word for word in _INNER_WORD.findall(text) if word[0].isupper()))
        is_peculiar = any(word in names or not word.isalpha() for word in theirs)
        return is_peculiar or len(theirs) >= max(least, len(words) / 2)


@dataclass(kw_only=True)
class Forgetting(Erasure):
    target: Target
    sources: Seqs = field(default_factory=Seqs)  # Apps add the messages that the removed things came from.
    removed: Counter[str] = field(default_factory=Counter)  # How many things of each kind, such as "rules".
    found: bool = False  # Set by an app that removes something and does not count it.

    @property
    def keywords(self) -> Keywords:
        return self.target.asked | self.target.extra_keywords | self.values

    def stated_in(self, text: str) -> bool:
        target = self.target
        return target.asked.stated_in(text) or target.extra_keywords.stated_in(text) or self.repeated_in(text)

    def named_in(self, title: str) -> bool:
        """Like `stated_in`, but "the lease document" also names "Lease.pdf"."""
        names = Keywords(frozenset(words - _FILE_WORDS or words for words in self.target.asked.sets))
        return self.stated_in(title) or names.stated_in(title)
