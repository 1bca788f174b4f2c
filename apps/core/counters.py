"""Counters that all processes share. Each process counts in memory, and adds its counts to Redis every few seconds.

Counting therefore makes no network call. Prometheus treats an emptied Redis as a counter reset, which it handles.
"""

import atexit
import bisect
import functools
import json
import math
import os
import threading
import time
from collections import defaultdict
from dataclasses import dataclass

from django.conf import settings
from redis import RedisError

from apps.core.redis_client import shared_redis

KEY = "remembot:counters"
FLUSH_SECONDS = 5

Series = tuple[str, ...]  # A counter's name, then its labels' values.


@dataclass(frozen=True)
class Counter:
    """Label values must come from the code, never from a tenant, so that they are few and hold no user's text."""

    name: str
    meaning: str
    labels: tuple[str, ...]

    def add(self, *values: str) -> None:
        _add_unsent({(self.name, *values): 1})


@dataclass(frozen=True)
class Histogram:
    name: str
    meaning: str
    bounds: tuple[float, ...]

    def add(self, value: float) -> None:
        bound = self.bounds[bisect.bisect_left(self.bounds, value)]
        _add_unsent({(self.name, str(bound)): 1, (self.name, "sum"): value})


ERRORS = Counter("errors", "Errors in the log: crashed jobs and requests.", ("source", "cause"))
PROBLEMS = Counter("problems", "Failures that were reported to a bot's owner.", ("area", "cause"))
MODEL_CALLS = Counter("model_calls", "Calls to model providers.", ("purpose", "key", "outcome"))
TOKENS = Counter("tokens", "Tokens that model calls took.", ("purpose", "key", "direction"))
CACHE_TOKENS = Counter(
    "cache_tokens", "Input tokens that a provider read from its cache, or wrote to it.", ("purpose", "key", "direction")
)
COUNTERS = (ERRORS, PROBLEMS, MODEL_CALLS, TOKENS, CACHE_TOKENS)
REPLY_SECONDS = Histogram(
    "reply_seconds",
    "From a message's sending to its stored reply.",
    (0.5, 1, 2, 3, 5, 8, 15, 30, 60, 120, 300, 900, math.inf),
)

_unsent = defaultdict[Series, float](float)
_lock = threading.Lock()


def count_model_call(
    purpose: str, failure: str, tokens: dict[str, int], cache_tokens: dict[str, int], *, own_key: bool
) -> None:
    """Both kinds of tokens are given by direction."""
    call = (str(purpose), "own" if own_key else "operator")
    _add_unsent(
        {
            (MODEL_CALLS.name, *call, failure or "ok"): 1,
            **{(TOKENS.name, *call, direction): count for direction, count in tokens.items()},
            **{(CACHE_TOKENS.name, *call, direction): count for direction, count in cache_tokens.items()},
        }
    )


def flush() -> None:
    """Adds this process's counts to Redis. If Redis is down, they are kept for the next flush."""
    with _lock:
        amounts = dict(_unsent)
        _unsent.clear()
    if not (amounts and settings.REDIS_URL):
        return
    try:
        with shared_redis().pipeline() as together:
            for series, amount in amounts.items():
                together.hincrbyfloat(KEY, json.dumps(series), amount)
            together.execute()
    except RedisError:
        _add_unsent(amounts)


def totals() -> dict[Series, float]:
    """The totals of all processes. Raises RedisError."""
    flush()
    return {tuple(json.loads(name)): float(total) for name, total in shared_redis().hscan_iter(KEY)}


def _add_unsent(amounts: dict[Series, float]) -> None:
    with _lock:
        _start_flushing(os.getpid())
        for series, amount in amounts.items():
            _unsent[series] += amount


@functools.cache
def _start_flushing(process: int) -> None:
    """Starts the flushing thread once per process. A fork inherits its parent's counts, but not the thread."""

    def flush_forever() -> None:
        while True:
            time.sleep(FLUSH_SECONDS)
            flush()

    _unsent.clear()
    threading.Thread(target=flush_forever, name="counters", daemon=True).start()
    atexit.register(flush)
