"""Places for jobs that take much memory. A job that finds none waits in Postgres, and holds no thread."""

import itertools
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from uuid import UUID

from apps.core.jobs.leases import Lease, RetryLater
from apps.core.shares import SharedPlaces, ShareUsedUp

SECONDS_IN_LINE = 5  # A workspace that stops asking for this long loses its turn.
LONGEST_WAIT = 15


class NoSlot(RetryLater):
    pass


class Slots:
    """A workspace that is alone gets half of the places. Those that hold none get the freed ones in turn."""

    def __init__(self, places: int) -> None:
        self._places = SharedPlaces(places)
        self._line: dict[UUID, float] = {}  # When each waiting workspace last asked, in the order in which they came.
        self._lock = threading.Lock()

    @contextmanager
    def take(self, lease: Lease) -> Iterator[None]:
        workspace, now = lease.workspace_id, time.monotonic()
        with ExitStack() as stack:
            with self._lock:
                self._line = {one: asked for one, asked in self._line.items() if asked > now - SECONDS_IN_LINE}
                ahead = len(list(itertools.takewhile(lambda one: one != workspace, self._line)))
                try:
                    stack.enter_context(self._places.take(workspace, promised=ahead))
                except ShareUsedUp:
                    if self._places.held_by(workspace):  # It waits behind its own backlog, which may be long.
                        raise NoSlot(min(1 + lease.retrying_for / 10, LONGEST_WAIT)) from None
                    self._line[workspace] = now
                    raise NoSlot(1) from None
                self._line.pop(workspace, None)
            yield


readers = Slots(4)  # The sandboxes of documents and imports, each of which may take 1 GB.
