"""Locates a quote from the model in its source message."""

import difflib
import re

from apps.core.text import fold_case
from apps.memory.sheet import Span

LONGEST_QUOTE = 60  # Words. Comparing more would be slower and no more reliable.
LEAST_SHARE = 0.7  # Models mend a typo, skip a word, or begin with the speaker's name.

_WORD = re.compile(r"[^\W_]+|[^\w\s.,;:!?'\"«»“”‘’…()\[\]\-–—*]")  # An emoji can be a whole message.
_HEADING = re.compile(r"^\W*(?:\d\] *)?(?:\d\d:\d\d [^:]{1,80}|User|Operator): +")


def has_words(quote: str) -> bool:
    return bool(_WORD.search(quote))


def find_quote(quote: str, text: str) -> Span | None:
    """Finds the quote's span in `text`, ignoring case, punctuation and the endings of long words."""
    wanted = _WORD.findall(_HEADING.sub("", quote))[:LONGEST_QUOTE]
    words = list(_WORD.finditer(text))
    matcher = difflib.SequenceMatcher(None, [_key(word[0]) for word in words], [*map(_key, wanted)], autojunk=False)
    runs = [run for run in matcher.get_matching_blocks() if run.size]
    found = sum(len(word) for run in runs for word in wanted[run.b : run.b + run.size])
    if not runs or found < LEAST_SHARE * sum(map(len, wanted)):
        return None
    return words[runs[0].a].start(), words[runs[-1].a + runs[-1].size - 1].end()


def _key(word: str) -> str:
    return fold_case(f"{word[:3]}…" if len(word) > 5 and word.isalpha() else word)
