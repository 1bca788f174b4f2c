"""Counting tries in Redis, so that every process sees the same count."""

import math

from apps.core.redis_client import shared_redis


def seconds_to_wait(key: str, *, most: int, seconds: int) -> int:
    """Counts one try, and returns the seconds to wait, or 0 if it is allowed. The window starts at the first try.

    Raises RedisError, so that each caller decides what an unknown count means.
    """
    key = f"remembot:tries:{key}"
    with shared_redis().pipeline() as together:
        together.set(key, 0, ex=seconds, nx=True)
        together.incr(key)
        together.pttl(key)
        _, count, milliseconds = together.execute()
    return max(math.ceil(milliseconds / 1000), 1) if count > most else 0


def too_often(key: str, *, most: int, seconds: int) -> bool:
    return bool(seconds_to_wait(key, most=most, seconds=seconds))
