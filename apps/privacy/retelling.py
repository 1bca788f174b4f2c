"""Finding the replies that retold an erased source. Nearly every reply was shown it, so their words decide."""

import re
from collections import Counter

from apps.chats.models import Message
from apps.core.words import stems
from apps.privacy.keywords import Keywords
from apps.privacy.requests import Erasure, is_telling

MOST_WORDS = 150_000  # In each of two vocabularies. Past that, the doubt goes against the reply.
SHORTEST_WORD = 3
GAP = "…"

_SENTENCE_END = re.compile(r"((?<=[.!?…])\s+|\n+)")


class Retellings:
    """Follows a dialog in order. A word is the source's from when it says it until another user does."""

    def __init__(self, erasure: Erasure, names: Keywords) -> None:
        self._erasure, self.names = erasure, names
        self._said_at: dict[str, int] = {}  # The source's words, each with the seq of its latest use.
        self.own_words: dict[str, int] = {}  # Those that nobody else has used, with the seq of their first use.
        self._common: set[str] = set()
        self._is_full = False

    def hear_the_source(self, seq: int, text: str) -> None:
        self._is_full |= len(self._said_at) >= MOST_WORDS
        for word in () if self._is_full else stems(text):
            if len(word) >= SHORTEST_WORD:
                self._said_at[word] = seq
                if word not in self._common:
                    self.own_words.setdefault(word, seq)

    def hear_another_user(self, text: str) -> None:
        for word in (words := stems(text)):
            self._said_at.pop(word, None)
            self.own_words.pop(word, None)
        self._add_common(words)

    def check(self, reply: Message, *, is_about_them: bool) -> None:
        """Marks a reply that retells the source to be withheld, and cuts out the sentences that plainly do."""
        erasure, parts = self._erasure, _SENTENCE_END.split(reply.text)
        sentences = [(stems(sentence), sentence) for sentence in parts[::2]]
        shared = [self._shared(words) for words, _ in sentences]
        parts[::2] = [
            GAP if is_telling(theirs, words) or self._states_it(sentence) else sentence
            for theirs, (words, sentence) in zip(shared, sentences, strict=True)
        ]
        if (text := "".join(parts)) != reply.text:
            Message.objects.filter(id=reply.id).update(text=text)
        if is_about_them or self._is_full or any(shared) or text != reply.text or self._states_it(reply.text):
            erasure.replies.add(reply.seq)
        elif reply.seq not in erasure.replies:
            self.hear_the_bot(reply.text)

    def hear_the_bot(self, text: str) -> None:
        self._add_common(stems(text))

    def _states_it(self, text: str) -> bool:
        return self.names.stated_in(text) or self._erasure.repeated_in(text)

    def _shared(self, words: frozenset[str]) -> frozenset[str]:
        """The source's words among these. One that others have used before counts only with another of its message."""
        theirs = {word: self._said_at[word] for word in words if word in self._said_at}
        together = Counter(theirs.values())
        return frozenset(word for word, seq in theirs.items() if together[seq] > 1 or word in self.own_words)

    def _add_common(self, words: frozenset[str]) -> None:
        if len(self._common) < MOST_WORDS:
            self._common |= words
