"""What every reader yields."""

from enum import StrEnum
from typing import Any, NamedTuple

from apps.core.text import clean_text, one_line, without_tokens

LONGEST_NAME = 255
UNNUMBERED = "?"  # Prefixes a sender's name where the file has no id for them.


class Kind(StrEnum):
    CHATS = "chats"
    SESSIONS = "sessions"
    KNOWLEDGE = "knowledge"


class Said(NamedTuple):
    """A message. A row of a vector table is one too, with its heading as `name` and its page as `id`."""

    id: str
    at: float | None
    text: str
    sender: str = ""
    name: str = ""
    username: str = ""
    attachment: str = ""
    forwarded: bool = False
    reply_to: str = ""
    by_the_bot: bool = False
    row: int = 0  # Its number in a table.
    metadata: str | None = None  # As JSON.
    origin_id: str = ""  # Of whoever first sent a forwarded message.
    origin_name: str = ""
    origin_at: float | None = None


class Row(NamedTuple):
    """A table row, which may belong to any session."""

    kind: Kind
    session: str
    rank: int | None
    said: Said


class Heading(NamedTuple):
    """Names the chat of the messages before it, since a file that was saved again may have its keys in any order."""

    id: str
    name: str
    type: str


class Exporter(NamedTuple):
    id: str


Record = Said | Row | Heading | Exporter


def as_name(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():  # Some tools write every number as a float.
        value = int(value)
    return without_tokens(one_line(clean_text("" if value is None else str(value))))[:LONGEST_NAME]


def as_text(text: str) -> str:
    return without_tokens(clean_text(text)).strip()


def as_id(value: Any) -> str:
    """Normalise a message id. Raises ValueError or TypeError."""
    if abs(number := int(value)) >= 2**63:
        raise ValueError
    return str(number)
