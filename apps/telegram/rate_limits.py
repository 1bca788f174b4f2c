"""Telegram's rate limits, enforced per process. If several processes exceed them together, Telegram answers 429."""

import threading
import time
from collections import OrderedDict, deque
from collections.abc import Mapping
from dataclasses import dataclass

from apps.chats.channels import SlowDown

LONGEST_WINDOW = 60


@dataclass(frozen=True)
class Limit:
    sends: int
    seconds: float


PER_CHAT = Limit(3, 3)  # One a second, with the short burst that Telegram tolerates.
PER_GROUP = Limit(20, 60)
PER_BOT = Limit(30, 1)
SCHEDULED_PER_BOT = Limit(20, 1)  # The rest of PER_BOT is kept for replies.


class Pacer:
    def __init__(self) -> None:
        self._sends: OrderedDict[str, deque[float]] = OrderedDict()
        self._lock = threading.Lock()

    def try_now(self, limits: Mapping[str, Limit], now: float) -> float:
        """Count a send against every limit and return 0, or count nothing and return how long to wait."""
        with self._lock:
            while self._sends and next(iter(self._sends.values()))[-1] < now - LONGEST_WINDOW:
                self._sends.popitem(last=False)
            full = ((self._sends.get(key, deque()), limit) for key, limit in limits.items())
            waits = [sends[0] + limit.seconds - now for sends, limit in full if len(sends) == limit.sends]
            if (wait := max(waits, default=0)) > 0:
                return wait
            for key, limit in limits.items():
                self._sends.setdefault(key, deque(maxlen=limit.sends)).append(now)
                self._sends.move_to_end(key)
            return 0

    def wait(self, limits: Mapping[str, Limit], *, at_most: float) -> None:
        deadline = time.monotonic() + at_most
        while wait := self.try_now(limits, time.monotonic()):
            if time.monotonic() + wait > deadline:
                raise SlowDown(wait)
            time.sleep(wait)


pacer = Pacer()
