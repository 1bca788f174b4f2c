"""Finding the replies that retold an erased source. Nearly every reply was shown it, so their words decide.

A withheld reply loses only its place in later prompts, so a hint is enough. A cut cannot be undone, and needs proof.
"""

import re
from collections import Counter

from apps.chats.models import Chat, Message
from apps.core.words import stems
from apps.privacy.requests import Erasure

MOST_WORDS = 150_000  # In each of two vocabularies. Past that, the doubt goes against the reply.
SHORTEST_WORD = 3
SHORTEST_COPY = 4  # In words. So many of one message, in a sentence with few others, are no coincidence.
GAP = "…"

_SENTENCE_END = re.compile(r"((?<=[.!?…])\s+|\n+)")
_WORD = re.compile(r"@?\w+")


class Retellings:
    """Follows a dialog in order. A word is the source's from when it says it until another user does."""

    def __init__(self, chat: Chat, erasure: Erasure) -> None:
        self._chat, self._erasure = chat, erasure
        self._said_at: dict[str, int] = {}  # The source's words, each with the seq of its latest use.
        self._is_full = False

    def hear_the_source(self, seq: int, text: str) -> None:
        self._is_full |= len(self._said_at) >= MOST_WORDS
        for word in () if self._is_full else stems(text):
            if len(word) >= SHORTEST_WORD:
                self._said_at[word] = seq
                if word not in self._erasure.common_words:
                    self._erasure.own_words.setdefault(word, seq)

    def hear_another_user(self, text: str) -> None:
        for word in (words := stems(text)):
            self._said_at.pop(word, None)
            self._erasure.own_words.pop(word, None)
        self._add_common(words)

    def hear_the_bot(self, text: str) -> None:
        self._add_common(stems(text))

    def check(self, reply: Message, *, is_about_them: bool) -> None:
        """Marks a reply that may retell the source to be withheld, and cuts out the sentences that plainly do."""
        erasure, parts = self._erasure, _SENTENCE_END.split(reply.text)
        sentences = parts[::2]
        words = [stems(one) for one in sentences]
        states_it = erasure.names.stated_in(reply.text) or erasure.repeated_in(reply.text)
        if is_about_them or states_it or self._is_full or any(map(self._hints, words)):
            erasure.replies.add(reply.seq)
            # One word of theirs, such as "Awesome!", is no proof unless it is all that the reply says.
            parts[::2] = [GAP if self._proves(one, least=min(len(sentences), 2)) else one for one in sentences]
            if (text := "".join(parts)) != reply.text:
                Message.objects.filter(chat=self._chat, seq=reply.seq).update(text=text)
        elif reply.seq not in erasure.replies:
            self._add_common(frozenset().union(*words))

    def _hints(self, words: frozenset[str]) -> bool:
        return not self._erasure.own_words.keys().isdisjoint(words) or self._most_of_one_message(words) > 1

    def _proves(self, sentence: str, *, least: int) -> bool:
        erasure, words = self._erasure, stems(sentence)
        # A member may be called Will or «Вера», so only what is written as a name counts.
        names = " ".join(word for word in _WORD.findall(sentence) if word[0].isupper() or word[0] == "@")
        is_a_copy = self._most_of_one_message(words) >= max(SHORTEST_COPY, len(words) / 2)
        is_theirs = erasure.revealed_in(sentence) or erasure.retold_in(sentence, least=least)
        return is_a_copy or is_theirs or erasure.names.stated_in(names)

    def _most_of_one_message(self, words: frozenset[str]) -> int:
        seqs = [self._said_at[word] for word in words if word in self._said_at]
        return max(Counter(seqs).values()) if len(seqs) > 1 else len(seqs)

    def _add_common(self, words: frozenset[str]) -> None:
        if len(self._erasure.common_words) < MOST_WORDS:
            self._erasure.common_words |= words
