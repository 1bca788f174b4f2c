"""Writing found messages out for a model, within a number of tokens."""

from collections.abc import Callable, Collection, Iterable

from apps.chats import dialog
from apps.chats.models import Chat, Message
from apps.core.text import estimate_tokens
from apps.search.excerpts import excerpt

LONGEST = 600  # Characters.
LEAST_TOKENS = 12  # A heading and a few words.


def recalled_line(chat: Chat, message: Message, terms: Collection[str], most: int = LONGEST) -> str:
    when = f"{local:%a %Y-%m-%d %H:%M}" if (local := chat.time_of(message)) else "(date unknown)"
    heading = f"{when} {dialog.speaker_of(chat, message)}"
    return f"{heading}: {dialog.words_of(chat, message, lambda words: excerpt(words, terms, most))}"


def fitting(seqs: Iterable[int], forms: Callable[[int], Iterable[str]], tokens: int) -> dict[int, str]:
    """Picks for each seq the first of its forms that fits the remaining tokens, and skips a seq if none does."""
    kept = {}
    for seq in seqs:
        if tokens < LEAST_TOKENS:
            break
        if line := next((form for form in forms(seq) if estimate_tokens(form) <= tokens), ""):
            kept[seq] = line
            tokens -= estimate_tokens(line)
    return kept
