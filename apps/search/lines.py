"""Writing found messages out for a model, within a number of tokens."""

from collections.abc import Collection, Iterable

from apps.chats import dialog
from apps.chats.models import Chat, Message
from apps.core.text import estimate_tokens
from apps.search.excerpts import excerpt

LONGEST = 600  # Characters.
LEAST_TOKENS = 12  # A heading and a few words.


def recalled_line(chat: Chat, message: Message, terms: Collection[str], most: int = LONGEST) -> str:
    heading = f"{message.sent_at.astimezone(chat.zone):%a %Y-%m-%d %H:%M} {dialog.speaker_of(chat, message)}"
    return f"{heading}: {excerpt(dialog.words_of(message), terms, most)}"


def fitting(lines: Iterable[tuple[int, str]], tokens: int) -> dict[int, str]:
    """Each is a seq and its line, the best first. One that is too long leaves its room to those after it."""
    kept = {}
    for seq, line in lines:
        if (cost := estimate_tokens(line)) <= tokens:
            kept[seq] = line
            tokens -= cost
        if tokens < LEAST_TOKENS:
            break
    return kept
