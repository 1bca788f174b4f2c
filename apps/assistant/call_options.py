"""What a caller asks of one turn: to heed its system messages, and to show the reply as it is written.

Both travel in the message's metadata, so they last through a restart and are erased with the message.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from apps.chats.drafts import publishing_draft, read_draft
from apps.chats.models import Message
from apps.llm.answers import Watcher

OPTIONS = "remembot_options"


def as_metadata(*, instructions: str, stream: bool) -> dict[str, Any]:
    return {OPTIONS: {"instructions": instructions, "stream": stream}} if instructions or stream else {}


def instructions_of(message: Message) -> str:
    return str(_options_of(message).get("instructions", ""))


def draft_for(message: Message) -> str:
    return read_draft(str(message.id))


def streaming_to(messages: Sequence[Message]) -> AbstractContextManager[Watcher | None]:
    """Publishes the draft under each message that asks for it, so that no caller reads another turn's."""
    names = [str(message.id) for message in messages if _options_of(message).get("stream")]
    return publishing_draft(names) if names else nullcontext()


def _options_of(message: Message) -> dict[str, Any]:
    options = (message.metadata or {}).get(OPTIONS)
    return options if isinstance(options, dict) else {}
