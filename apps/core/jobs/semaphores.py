import threading
from collections.abc import Iterator
from contextlib import contextmanager

from apps.core.jobs.leases import RetryLater


@contextmanager
def acquire_slot(places: threading.BoundedSemaphore) -> Iterator[None]:
    """For work that takes much memory. A job that finds no place waits in Postgres, and holds no thread."""
    if not places.acquire(blocking=False):
        raise RetryLater(1)
    try:
        yield
    finally:
        places.release()
