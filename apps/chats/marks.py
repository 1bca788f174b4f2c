"""The marks that tell a model whose words a message holds. No text or name can imitate them."""

import re

from apps.chats.models import Chat, Message
from apps.core.days import time_in_words

END_OF_FORWARD = "[end of forward]"

_IMITATION = re.compile(r"[\[［⟦〚](?=[\W_]{0,9}(?:forwarded|end\W+of\W+forward|from another chat|scheduled))", re.I)
_IN_A_NAME = str.maketrans('[［⟦〚]］⟧〛"', "(((())))'")


def mark_of(chat: Chat, message: Message) -> str:
    if not message.forwarded:
        return "[scheduled]" if message.is_trigger else ""
    when = time_in_words(message.written_at.astimezone(chat.zone)) if message.written_at else ""
    if message.forwards_own_words:
        return forward_mark("", when, "forwarded from the sender's own messages")
    return forward_mark(message.forwarded_from, when, "forwarded from" if message.forwarded_from else "forwarded")


def forward_mark(name: str, when: str, relation: str) -> str:
    who = f' "{name.translate(_IN_A_NAME)}"' if name else ""
    return f"[{relation}{who}, written {when or 'on an unknown day'}]"


def defused(text: str) -> str:
    return _IMITATION.sub("(", text)
