"""What a caller asks of one turn: to heed its system messages, and to show the reply as it is written.

Both travel in the message's metadata, so they last through a restart and are erased with the message.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from django.core.cache import cache
from redis import RedisError

from apps.chats.models import Message
from apps.llm.answers import Watcher

OPTIONS = "remembot_options"
DRAFT_EVERY_SECONDS = 0.1
DRAFT_LIFE_SECONDS = 30


def as_metadata(*, instructions: str, stream: bool) -> dict[str, Any]:
    return {OPTIONS: {"instructions": instructions, "stream": stream}} if instructions or stream else {}


def instructions_of(message: Message) -> str:
    return str(_options_of(message).get("instructions", ""))


def draft_for(message: Message) -> str:
    """The reply so far. It is empty while Redis is down, and the reply then comes in one piece."""
    with suppress(RedisError):
        return str(cache.get(_key(message), ""))
    return ""


@contextmanager
def streaming_to(messages: Sequence[Message]) -> Iterator[Watcher | None]:
    """Publishes the draft under each message that asks for it, so that no caller reads another turn's."""
    if not (keys := [_key(message) for message in messages if _options_of(message).get("stream")]):
        yield None
        return
    attempts: list[Callable[[], str]] = [str]
    finished = threading.Event()

    def publish() -> None:
        with suppress(RedisError):
            while not finished.wait(DRAFT_EVERY_SECONDS):
                cache.set_many(dict.fromkeys(keys, attempts[-1]()), DRAFT_LIFE_SECONDS)
            cache.delete_many(keys)

    threading.Thread(target=publish, daemon=True).start()
    try:
        yield attempts.append
    finally:
        finished.set()


def _options_of(message: Message) -> dict[str, Any]:
    options = (message.metadata or {}).get(OPTIONS)
    return options if isinstance(options, dict) else {}


def _key(message: Message) -> str:
    return f"draft-for:{message.id}"
