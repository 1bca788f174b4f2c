import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from apps.core.jobs.leases import RetryLater


@contextmanager
def one_of(places: threading.BoundedSemaphore) -> Iterator[None]:
    """For work that takes much memory. A job that finds no place waits in Postgres, and holds no thread."""
    if not places.acquire(blocking=False):
        raise RetryLater(1)
    try:
        yield
    finally:
        places.release()


class Slots:
    """A worker's threads. One workspace may take all but a fifth, so that a flood leaves room for the others."""

    def __init__(self, total: int) -> None:
        self._share = total - total // 5
        self._taken: Counter[UUID] = Counter()
        self._lock = threading.Lock()
        self.turned_away: set[UUID] = set()

    def take(self, workspace_id: UUID) -> bool:
        with self._lock:
            if self._taken[workspace_id] >= self._share:
                self.turned_away.add(workspace_id)
                return False
            self._taken[workspace_id] += 1
            return True

    def give_back(self, workspace_id: UUID) -> None:
        with self._lock:
            self._taken[workspace_id] -= 1
            if not self._taken[workspace_id]:
                del self._taken[workspace_id]
