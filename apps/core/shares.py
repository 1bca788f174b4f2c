"""Each workspace's share of something that all of them use.

A workspace may take another place only while it holds less than a multiple of the places that are still free. Alone,
it gets most of them. Each further busy workspace gets most of what is left, so a newcomer still finds a place.
"""

import threading
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager


class ShareUsedUp(Exception):
    """The workspace holds as many places as it may for now."""


class SharedPlaces:
    """A semaphore for one process. With `multiple=1`, a workspace that is alone gets half; with 4, four fifths."""

    def __init__(self, places: int, *, multiple: float = 1) -> None:
        self._places, self._multiple = places, multiple
        self._held: Counter[Hashable] = Counter()
        self._lock = threading.Lock()

    def held_by(self, workspace: Hashable) -> int:
        return self._held[workspace]

    @contextmanager
    def take(self, workspace: Hashable, *, promised: int = 0) -> Iterator[None]:
        """Holds a place for the block, or raises ShareUsedUp at once. `promised` free places are kept for others."""
        with self._lock:
            if self._held[workspace] >= self._multiple * (self._places - self._held.total() - promised):
                raise ShareUsedUp
            self._held[workspace] += 1
        try:
            yield
        finally:
            with self._lock:
                self._held -= Counter([workspace])
