"""A reply in progress, kept in Redis for readers who poll. Without Redis there is none, and a reply comes whole."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from django.core.cache import cache
from redis import RedisError

from apps.llm.answers import Watcher

DRAFT_EVERY_SECONDS = 0.1
DRAFT_LIFE_SECONDS = 30


def read_draft(name: str) -> str:
    with suppress(RedisError):
        return str(cache.get(_key(name), ""))
    return ""


@contextmanager
def publishing_draft(names: Sequence[str]) -> Iterator[Watcher]:
    """Keeps the text of the model's latest attempt under each name, until the block ends."""
    keys, finished = [_key(name) for name in names], threading.Event()
    attempts: list[Callable[[], str]] = [str]

    def publish() -> None:
        with suppress(RedisError):
            while not finished.wait(DRAFT_EVERY_SECONDS):
                if text := attempts[-1]():
                    cache.set_many(dict.fromkeys(keys, text), DRAFT_LIFE_SECONDS)
            cache.delete_many(keys)

    (publishing := threading.Thread(target=publish, daemon=True)).start()
    try:
        yield attempts.append
    finally:
        finished.set()
        # Waits for the draft to be deleted, or a page could show it below the finished reply.
        publishing.join(DRAFT_EVERY_SECONDS)


def _key(name: str) -> str:
    return f"draft:{name}"
